"""Patients who were erased, remembered only well enough to keep them out of later imports."""

from collections.abc import Iterable

from studies.datasets.models import Dataset, Withdrawal
from studies.datasets.pseudonyms import alias_digest

EVERY_DATASET = ""
WITHDRAWN = "Its patient has withdrawn, and was erased."


def withdraw(patient_key: str, dataset_name: str) -> None:
    Withdrawal.objects.get_or_create(digest=alias_digest(patient_key), dataset_name=dataset_name)


def readmit(patient_keys: Iterable[str], dataset_names: Iterable[str] | None) -> int:
    """Without names, from wherever the patient withdrew. Returns how many withdrawals that ended."""
    withdrawals = Withdrawal.objects.filter(digest__in=list(map(alias_digest, patient_keys)))
    if dataset_names is not None:
        withdrawals = withdrawals.filter(dataset_name__in=dataset_names)
    return withdrawals.delete()[0]


def withdrawn_among(patient_keys: Iterable[str], dataset: Dataset) -> set[str]:
    keys = {alias_digest(key): key for key in patient_keys}
    withdrawals = Withdrawal.objects.filter(digest__in=keys, dataset_name__in=(EVERY_DATASET, dataset.name))
    return {keys[digest] for digest in withdrawals.values_list("digest", flat=True)}
