"""What clinicians make of overreads, and what that yields."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Case, QuerySet, When
from django.utils import timezone

from accounts.models import User
from errors import UserError
from evaluation.estimates import Estimate, wilson_interval
from reporting.feedback.publishing import new_label_set
from reporting.live_overread.models import VERDICTS, Overread, OverreadState
from studies.access import open_studies
from studies.caching import count_by
from studies.findings import Label
from studies.labels.store import put_rows
from studies.models import Dataset, LabelSetKind, Source, StudyLabels
from studies.reports.versions import author_digest


def overreads_for(user: User) -> QuerySet[Overread]:
    return Overread.objects.filter(study__in=open_studies(user))


def waiting_for(user: User) -> QuerySet[Overread]:
    """The urgent ones first, then those of their own reports, then their peers'."""
    is_own = Case(When(author=author_digest(user.username), then=True), default=False)
    waiting = overreads_for(user).filter(state=OverreadState.WAITING)
    return waiting.annotate(is_own=is_own).order_by("-urgent", "-is_own", "pk")


@transaction.atomic
def give_verdict(overread: Overread, reader: User, verdict: str) -> None:
    """It becomes a label made with the model in view, which never gives a hidden rate and never trains unasked."""
    if verdict not in VERDICTS:
        raise UserError("Choose a verdict.")
    study = overread.study
    dataset = Dataset.objects.select_for_update(no_key=True).get(pk=study.dataset_id)
    waiting = Overread.objects.filter(pk=overread.pk, state=OverreadState.WAITING)
    if not waiting.update(state=verdict, reader=reader, decided=timezone.now()):
        raise UserError("That overread was settled meanwhile.")
    label_set = dataset.label_sets.filter(kind=LabelSetKind.OVERREAD).first()
    label_set = label_set or new_label_set(dataset, "overread-verdicts", Source.IMAGE, LabelSetKind.OVERREAD)
    given = Overread.objects.filter(study=study, state__in=VERDICTS).values_list("finding", "state")
    labels = {finding: Label.ABSENT if state == OverreadState.DISAGREED else Label.PRESENT for finding, state in given}
    put_rows(label_set, [StudyLabels(study=study, labels=labels)])


@dataclass(frozen=True)
class FindingYield:
    finding: str
    counts: Counter[str]

    @property
    def agreed(self) -> Estimate:
        return wilson_interval(self.counts[OverreadState.AGREED], sum(self.counts[each] for each in VERDICTS))


def yields_of(dataset: Dataset, user: User) -> list[FindingYield]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for (finding, state), count in count_by(
        overreads_for(user).filter(study__dataset=dataset), "finding", "state"
    ).items():
        counts[finding][state] = count
    return [FindingYield(finding, own) for finding, own in sorted(counts.items())]
