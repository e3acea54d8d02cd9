"""A structured report or an HL7 message names its study itself, so it may come before the images, and wait for them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from storage.batching import batches
from studies.datasets.lookup import studies_by_digest
from studies.datasets.pseudonyms import date_shift
from studies.derived import announce_changes
from studies.importing.joining import Joins, lock
from studies.importing.models import Import
from studies.importing.records import Contribution, Skipped
from studies.models import Alias, Study, WaitingReport
from studies.patients.person import Difference
from studies.patients.registry import Registry
from studies.patients.withdrawals import WITHDRAWN

BATCH = 200
WAITS = "A structured report, but no imported study has its UID or accession number. It is kept until one arrives."
NAMES_NO_STUDY = "A structured report with neither a study UID nor an accession number."
SEVERAL = "A structured report, but several studies have its accession number, and none its study UID."
OWN_UID = (Difference.STUDY_UID,)
"""A reporting system that knows only the accession number makes up a study UID."""


@transaction.atomic
def offer_structured(run: Import, reports: Sequence[Contribution], remarks: Counter[str]) -> list[Skipped]:
    dataset, claims = run.dataset, [report.claim for report in reports]
    lock(dataset)
    by_uid = studies_by_digest(dataset, Alias.Kind.UID, [claim.study_uid for claim in claims])
    by_number = studies_by_digest(dataset, Alias.Kind.ACCESSION, [one for claim in claims for one in claim.accession])
    studies = Study.objects.in_bulk([pk for pks in (*by_uid.values(), *by_number.values()) for pk in pks])
    registry = Registry(dataset, claims, studies.values())
    joins, skipped, waiting = Joins(registry, run, remarks), [], []
    for report in reports:
        claim = report.claim
        pks = by_uid.get(claim.study_uid) or sorted({pk for one in claim.accession for pk in by_number.get(one, [])})
        named = [studies[pk] for pk in pks]
        named = [study for study in named if set(registry.differences(claim, study)) <= set(OWN_UID)] or named
        if registry.is_withdrawn(claim):
            skipped.append(Skipped(report.origin, WITHDRAWN))
        elif len(named) == 1:
            joins.offer(named[0], report, ignoring=OWN_UID)
        elif named or not (claim.study_uid or claim.accession):
            skipped.append(Skipped(report.origin, SEVERAL if named else NAMES_NO_STUDY))
        else:
            digest, numbers = (
                report.digest(),
                {"study_uid": claim.study_uid, "accession": (claim.accession or [""])[-1]},
            )
            held = report.cleaned(registry.known_of(claim)).as_json(date_shift(digest))
            waiting.append(
                WaitingReport(dataset=dataset, digest=digest, handle=claim.person.handle, held=held, **numbers)
            )
            skipped.append(Skipped(report.origin, WAITS))
    WaitingReport.objects.bulk_create(waiting, ignore_conflicts=True)
    skipped += joins.save()
    announce_changes(list(studies))  # An order changes no report, but the indication and the priority.
    return skipped


def join_waiting(run: Import, remarks: Counter[str]) -> Iterator[None]:
    """Those whose study has arrived by now."""
    own = Q(kind=Alias.Kind.UID, digest=OuterRef("study_uid")) | Q(
        kind=Alias.Kind.ACCESSION, digest=OuterRef("accession")
    )
    arrived = run.dataset.waiting_reports.filter(Exists(Alias.objects.filter(own, study__dataset=run.dataset)))
    for pks in batches(list(arrived.order_by("pk").values_list("pk", flat=True)), BATCH):
        with transaction.atomic():
            rows = list(WaitingReport.objects.filter(pk__in=pks))
            reports = [
                Contribution.from_json(f"earlier report {one.pk}", one.held, date_shift(one.digest)) for one in rows
            ]
            undecided = {one.path for one in offer_structured(run, reports, remarks) if one.reason in (SEVERAL, WAITS)}
            joined = [row.pk for row, report in zip(rows, reports, strict=True) if report.origin not in undecided]
            WaitingReport.objects.filter(pk__in=joined).delete()
        yield
