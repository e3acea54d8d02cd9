from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from accounts.models import User
from evaluation.references.fusion import METHODS, Fusion, adjudication_of, save_fusion
from studies.models import LabelSet
from studies.requests import LABEL_SETS, OnDataset
from usecases.requests import option


class FusionRequest(OnDataset):
    """Fuse label sets into a new one."""

    sets: Sequence[LabelSet] = option(flag="SET", rows=LABEL_SETS)
    method: str = option(choices=METHODS)
    name: str = option("Of the new label set.")
    adjudication: LabelSet | None = option(
        "The fusion is scored against it, and the neural one learns from it.", default=None, rows=LABEL_SETS
    )

    def validate(self, user: User | None) -> Self:
        needs_one = self.method == "neural" and not self.adjudication
        return replace(self, adjudication=adjudication_of(self.sets)) if needs_one else self

    def carry_out(self, user: User | None) -> tuple[Fusion, LabelSet]:
        fusion = Fusion(list(self.sets), self.adjudication)
        return fusion, save_fusion(fusion, self.method, self.name)
