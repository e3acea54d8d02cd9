"""Putting the top of an overread list to radiologists."""

from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet

from accounts.models import User
from annotation.campaigns.models import Case
from annotation.overread.models import OverreadList
from annotation.reader_study.design import DrawnCases, ReaderStudyDesign, set_up
from annotation.reader_study.models import Purpose, ReaderStudy
from annotation.reader_study.sampling import EligibleStudy, StratumSize
from errors import UserError
from studies.findings import TARGET_FINDINGS
from studies.models import Dataset

CASES = 50
MOST_CASES = 10_000
STRATUM = "top of the overread list"


def chosen_list(dataset: Dataset, number: int | None) -> OverreadList:
    """By default the latest."""
    lists = dataset.overread_lists.exclude(finished=None)
    if found := (lists if number is None else lists.filter(pk=number)).first():
        return found
    known = ", ".join(f"{each.pk} ({each})" for each in lists.select_related("model", "detector")[:20])
    remedy = f"Choose from {known}." if known else "Make one with `overread`."
    raise UserError(f"{dataset} has no {'such ' * bool(known)}overread list. {remedy}")


def cases_sent(dataset: Dataset) -> QuerySet[Case]:
    return Case.objects.filter(campaign__dataset=dataset, campaign__readerstudy__purpose=Purpose.OVERREAD)


def send_top(
    overread_list: OverreadList,
    size: int,
    readers: Iterable[User] = (),
    adjudicators: Iterable[User] = (),
    **design: Any,
) -> ReaderStudy:
    """Readers rate all target findings, in an order of their own, and are told nothing of why a case was chosen."""
    if not 1 <= size <= MOST_CASES:
        raise UserError(f"Send between 1 and {MOST_CASES:,} cases.")
    if not (top := _top(overread_list, size)):
        raise UserError("Every report on this list has been sent to radiologists already.")
    chosen = ReaderStudyDesign(
        overread_list.dataset,
        findings=list(dict.fromkeys([*TARGET_FINDINGS, *overread_list.findings])),
        purpose=Purpose.OVERREAD,
        **design,
    )
    sample = DrawnCases({STRATUM: StratumSize(len(top), top)}, [], set(), overread_list.report_labels, {})
    return set_up(chosen, readers, adjudicators, sample=sample)


def _top(overread_list: OverreadList, size: int) -> list[EligibleStudy]:
    """One study a patient, as in any reader study, and none that was sent before or has changed since it was ranked."""
    unsent = (
        overread_list.ranked()
        .filter(outdated=False)
        .exclude(study__in=cases_sent(overread_list.dataset).values("study"))
    )
    by_patient: dict[int, EligibleStudy] = {}
    for study, patient in unsent.values_list("study", "study__patient").iterator():
        if len(by_patient) == size:
            break
        by_patient.setdefault(patient, EligibleStudy(study, patient, STRATUM))
    return list(by_patient.values())
