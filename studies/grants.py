"""Giving people datasets. `studies.access` reads what is written here."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction

from accounts.log import Action, record
from accounts.models import User
from errors import UserError
from studies.access import datasets_for
from studies.models import Dataset, Grant


@transaction.atomic
def grant(user: User, dataset: Dataset, *, by: User | None = None) -> None:
    given, is_new = Grant.objects.get_or_create(user=user, dataset=dataset)
    if is_new or not given.whole:
        Grant.objects.filter(pk=given.pk).update(whole=True)
        record(by, Action.CHANGED, f"Gave {user} the dataset", dataset=dataset)


@transaction.atomic
def revoke(user: User, dataset: Dataset, *, by: User | None = None) -> None:
    """Takes a reader's cases away too."""
    deleted, _ = Grant.objects.filter(user=user, dataset=dataset).delete()
    if deleted:
        record(by, Action.CHANGED, f"Took the dataset from {user}", dataset=dataset)


def admit_reader(user: User, dataset: Dataset, *, by: User | None = None) -> None:
    """Opens nothing yet: `grant_images` adds each case as it is assigned."""
    _, is_new = Grant.objects.get_or_create(user=user, dataset=dataset, defaults={"whole": False})
    if is_new:
        record(by, Action.CHANGED, f"Gave {user} the cases that they are to read", dataset=dataset)


def grant_images(user: User, dataset: Dataset, study_ids: Iterable[int]) -> None:
    """Does nothing for a reader from whom the dataset was taken."""
    if given := Grant.objects.filter(user=user, dataset=dataset).first():
        given.studies.add(*study_ids)


@transaction.atomic
def own_dataset(user: User, name: str, **fields: Any) -> Dataset:
    """The user's dataset of this name. If nobody has one, it is made, and is theirs."""
    dataset, is_new = Dataset.objects.get_or_create(name=name, defaults=fields)
    if is_new:
        grant(user, dataset, by=user)
    require_free_or_own(user, name)
    return dataset


def require_free_or_own(user: User, name: str) -> None:
    if Dataset.objects.filter(name=name).exclude(pk__in=datasets_for(user)).exists():
        raise UserError(f"You have no access to the dataset {name!r}. An administrator can give it to you.")
