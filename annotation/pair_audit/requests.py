"""Setting up a pair audit. The defaults are those of the PU-DPO paper's Appendix D."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from accounts.models import User
from annotation.campaigns.membership import check_settings, open_campaign, unused_name
from annotation.campaigns.models import Campaign, Case, Kind
from annotation.campaigns.requests import CampaignRequest, readers_per_case_option
from errors import UserError
from studies.findings.store import site_vocabulary, statable_choices
from studies.requests import OnDataset
from training.models import PairSet
from training.pairs.models import Stratum
from training.requests import PAIR_SETS
from usecases.forms import launch_page
from usecases.requests import option


@dataclass(frozen=True)
class AuditCell:
    finding: str
    stratum: str
    available: int
    drawn: list[Case]


@launch_page(
    "pair-audit", "Radiologists", 20, "Set up a pair audit", button="Open the audit",
    main=("dataset", "name", "findings", "readers", "instructions"), preview="pair_audit/preview.html",
)  # fmt: skip
class AuditRequest(OnDataset, CampaignRequest):
    """Have radiologists check a sample of preference pairs before a model learns from them."""

    pair_set: PairSet = option(default=None, rows=PAIR_SETS, empty="The dataset's latest")
    findings: Sequence[str] = option(default=("pleural_effusion", "cardiomegaly"), choices=statable_choices)
    labeled_tp: int = option(default=10, least=0, label="Per finding: pairs whose report states the target")
    tn: int = option(default=10, least=0, label="Per finding: pairs whose report denies it")
    unlabeled: int = option(default=15, least=0, label="Per finding: pairs whose report does neither")
    readers_per_case: int | None = readers_per_case_option(1)
    simulated: bool = False

    def validate(self, user: User | None) -> Self:
        if not (pair_set := self.pair_set or self.dataset.pair_sets.filter(complete=True).first()):
            raise UserError(f"{self.dataset} has no pairs yet. Make some from the admin, or by training on it.")
        return replace(self, pair_set=pair_set)

    def draw(self) -> list[AuditCell]:
        sizes = {
            stratum.value: getattr(self, stratum) for stratum in (Stratum.LABELED_TP, Stratum.TN, Stratum.UNLABELED)
        }
        pools = defaultdict(list)
        for pk, study, subtype, stratum in (
            self.pair_set.pairs.filter(outdated=False).order_by("pk").values_list("pk", "study", "subtype", "stratum")
        ):
            pools[subtype.partition("/")[0], stratum].append((pk, study))
        cells = []
        for finding in dict.fromkeys(site_vocabulary().subtype(finding).finding for finding in self.findings):
            for stratum, size in sizes.items():
                pool = pools[finding, stratum]
                drawn = random.Random(f"{self.seed}/{finding}/{stratum}").sample(pool, min(size, len(pool)))
                cases = [Case(pair_id=pair, study_id=study, stratum=stratum) for pair, study in drawn]
                cells.append(AuditCell(finding, stratum, len(pool), cases))
        if not any(cell.drawn for cell in cells):
            present = ", ".join(sorted({finding for (finding, _), pool in pools.items() if pool})) or "none"
            raise UserError(f"That samples nothing from {self.pair_set}. The findings that it has pairs of: {present}.")
        return cells

    def preview(self, user: User) -> dict[str, Any]:
        cells = self.draw()
        return {"pair_set": self.pair_set, "cells": cells, "case_count": sum(len(cell.drawn) for cell in cells)}

    def describe_sample(self) -> dict[str, Any]:
        return {
            "strata": [
                {"finding": cell.finding, "stratum": cell.stratum, "pairs": cell.available, "cases": len(cell.drawn)}
                for cell in self.draw()
            ]
        }

    def open(self) -> Campaign:
        name = self.name.strip() or unused_name("audit")
        audit = Campaign(
            kind=Kind.PAIR_AUDIT, name=name, dataset=self.dataset, simulated=self.simulated, **self.shared_fields()
        )
        check_settings(audit)
        return open_campaign(audit, [case for cell in self.draw() for case in cell.drawn], self.readers)
