"""Models that draft beside the active one, unseen, and how their drafts compare with what was signed."""

from dataclasses import dataclass

import numpy as np
from django.db.models import QuerySet

from accounts.models import User
from evaluation.bootstrap import Resamples, interval, ratio
from evaluation.estimates import Estimate
from evaluation.reports.errors import Claims, mark
from inference.models import Draft, Shadow
from inference.responses import Response
from reporting.review.models import SignedReport
from studies.access import open_studies
from studies.datasets.models import StudyQuerySet
from studies.findings.store import site_vocabulary

MOST_SCORED = 500


@dataclass(frozen=True)
class ShadowScore:
    """Significant errors a report, on the latest signed studies."""

    shadow: Shadow
    studies: int
    errors: Estimate | None = None
    less_shown: Estimate | None = None
    """Less those of the drafts that the clinicians were shown, where there was one."""


def undrafted(shadow: Shadow) -> StudyQuerySet:
    """The studies that have reached the worklist since it started."""
    studies = shadow.dataset.studies.all().with_frontal().filter(review__arrived__gte=shadow.started)
    return studies.exclude(pk__in=shadow.model.drafts.current().values("study"))


def score_of(shadow: Shadow, user: User | None) -> ShadowScore:
    drafts: QuerySet[Draft] = shadow.model.drafts.current().filter(study__dataset=shadow.dataset)
    signed = SignedReport.objects.filter(study__in=drafts.values("study")).exclude(study__signed_text=None)
    signed = signed.filter(study__in=open_studies(user)) if user else signed
    reports = list(signed.select_related("study__signed_text").order_by("-pk")[:MOST_SCORED])
    if not reports:
        return ShadowScore(shadow, 0)
    own = {each.study_id: each for each in drafts.filter(study__in=[each.study_id for each in reports])}
    vocabulary, rows = site_vocabulary(), []
    for report in reports:
        truth, draft = Claims.of(report.study.signed_text.text, vocabulary), own[report.study_id]
        texts = (Response(draft.findings, draft.impression), Response(report.draft_findings, report.draft_impression))
        marks = (mark(Claims.of(each.report, vocabulary), truth, vocabulary.slugs, vocabulary) for each in texts)
        rows.append([each.significant_errors for each in marks])
    errors, had_draft = np.array(rows), np.array([bool(each.draft_id) for each in reports])
    resamples = Resamples(np.array([each.study.patient_id for each in reports]))
    return ShadowScore(
        shadow,
        len(reports),
        interval(resamples.mean(errors[:, 0])),
        interval(ratio(resamples.totals((errors[:, 0] - errors[:, 1]) * had_draft), resamples.totals(had_draft))),
    )
