"""What requests about datasets have in common."""

from typing import Self

from accounts.models import User
from errors import UserError
from studies.access import datasets_for, is_blinded_in
from studies.datasets.models import SPLIT_CHOICES
from studies.grants import own_dataset, require_free_or_own
from studies.models import Dataset, LabelSet, Source
from usecases.requests import JobRequest, Request, Rows, option

DATASETS = Rows(datasets_for, lambda _, name: Dataset.objects.named(name))
LABEL_SETS = Rows(lambda user: LabelSet.objects.filter(dataset__in=datasets_for(user)), LabelSet.objects.named, "pk")
REPORT_LABELS = LABEL_SETS.where(source=Source.REPORT)
SPLITS = {**dict(SPLIT_CHOICES), "all": "All"}


class OnDataset(Request):
    dataset: Dataset = option(rows=DATASETS)

    def authorise_preview(self, user: User) -> None:
        """Previews count labels over the whole dataset, and a small count can give a single study's away."""
        if is_blinded_in(user, self.dataset.name):
            raise UserError(f"You are a blinded reader of {self.dataset}, so previews open once you lock your answers.")


class IntoDataset(JobRequest):
    """It makes a dataset, or adds to one of the user's."""

    dataset: str = option("A new name, or an existing dataset to add to.")

    def checked(self, user: User | None = None) -> Self:
        if user:
            require_free_or_own(user, self.dataset.strip())
        return super().checked(user)

    def filed_under(self, user: User | None) -> str:
        return own_dataset(user, self.dataset).name if user else self.dataset
