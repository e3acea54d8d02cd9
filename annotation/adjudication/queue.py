"""The cases on which the readers of a reader study disagree."""

from collections.abc import Sequence

from django.db.models import QuerySet

from annotation.campaigns.membership import share_out
from annotation.campaigns.models import Assignment, Campaign, Case
from annotation.campaigns.questions import Answers
from annotation.reader_study.models import ReaderStudy
from annotation.reader_study.rubric import disputed
from annotation.reader_study.tally import Tally


def update_queue(reader_study: ReaderStudy, cases: QuerySet[Case], tallies: Sequence[Tally]) -> None:
    """A case joins once all its readers have submitted it, and leaves if they come to agree before it is decided."""
    adjudication = Campaign.objects.filter(parent=reader_study).first()
    if adjudication is None or adjudication.closed:
        return
    queued = {case.study_id: case for case in adjudication.cases.filter(study__in=cases.values("study"))}
    new = []
    for item in tallies:
        findings = disputed(list(item.opinions.values()), reader_study.findings)
        if case := queued.get(item.case.study_id):
            _ask_again(case, findings)
        elif findings and not item.awaited:
            new.append(Case(campaign=adjudication, study_id=item.case.study_id, disputed=findings))
    if new:
        Case.objects.bulk_create(new, batch_size=1000)
        share_out(adjudication)


def decisions_on(reader_study: ReaderStudy, cases: QuerySet[Case]) -> dict[int, Answers]:
    """The latest for each study."""
    decided = Assignment.objects.filter(
        case__campaign__parent=reader_study, case__study__in=cases.values("study"), reading__skipped=False
    )
    return dict(decided.order_by("reading").values_list("case__study", "reading__answers"))


def _ask_again(case: Case, findings: list[str]) -> None:
    if set(findings) == set(case.disputed):
        return
    if case.assignments.exclude(reading=None).exists():
        # A decision is kept even where it is no longer needed; a new dispute sends the case back.
        if added := [finding for finding in findings if finding not in case.disputed]:
            case.disputed += added
            case.save(update_fields=["disputed"])
            case.assignments.update(done=False)
    elif findings:
        case.disputed = findings
        case.save(update_fields=["disputed"])
    else:
        case.delete()
