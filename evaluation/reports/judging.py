"""Labelling and scoring an evaluation's texts. Each batch is saved, and is not judged again unless it changes."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from evaluation.reports.errors import comparisons_in
from evaluation.reports.models import Evaluation, Judgement, Section
from evaluation.reports.scorers.scorer import Scorer, unwrapped
from inference.models import Draft
from inference.responses import Response
from jobs.running import RunningJob
from storage.batching import batches
from studies.findings.store import site_vocabulary
from studies.labelers import Labeler
from studies.labelers.interface import ReportLabels
from studies.labelers.rules import read_report
from studies.models import Report

STUDIES_PER_BATCH = 100
NORMAL_REPORT = Response(
    "The heart size and mediastinal contours are within normal limits. The lungs are clear. There is no focal "
    "consolidation, pleural effusion or pneumothorax. No acute bony abnormality.",
    "No acute cardiopulmonary abnormality.",
)
"""The floor of the text metrics: what it scores takes no look at any image."""

Place = tuple[int, int | None, str]
"""A study, a model and a section. Without a model, labelers read the report and scorers the normal report."""
Texts = tuple[str, ...]
Outcome = dict[str, Any] | None


@dataclass(frozen=True)
class Judge:
    name: str
    version: str
    cases: Callable[[Evaluation, list[int]], Iterator[tuple[Place, Texts]]]
    judge: Callable[[list[Texts]], Sequence[Outcome]]


def label_texts(job: RunningJob, evaluation: Evaluation, labeler: Labeler) -> int:
    """Labels every section of the drafts and reports. Returns how many texts the labeler could not read."""

    def label(cases: list[Texts]) -> list[Outcome]:
        texts = [text for (text,) in cases]
        return [_outcome(text, read) if read else None for text, read in zip(texts, labeler.label(texts), strict=True)]

    judge = Judge(labeler.name, f"{labeler.version}, with comparisons", _single_texts, label)
    return _run(job, evaluation, judge, f"Labelling with {labeler.name}")


def _outcome(text: str, read: ReportLabels) -> dict[str, Any]:
    """Only the rules can tell what a comparison is about."""
    compared = comparisons_in(text, read if read.statements else read_report(text, vocabulary=site_vocabulary()))
    outcome = {"labels": read.labels, "subtypes": [each.slug for each in read.subtypes], "compared": list(compared)}
    return outcome | {"unread": True} if read.unread else outcome


def _counts(outcome: Outcome, is_report: bool) -> bool:
    """A report in another language is no reference. A draft in one counts as stating nothing, or it would get off."""
    return outcome is not None and not (is_report and "unread" in outcome)


def score_texts(job: RunningJob, evaluation: Evaluation, scorer: Scorer) -> None:
    def score(cases: list[Texts]) -> Sequence[Outcome]:
        return scorer.score([draft for draft, _ in cases], [report for _, report in cases])

    _run(job, evaluation, Judge(scorer.name, scorer.version, _text_pairs, score), f"Scoring with {scorer.name}")


def _run(job: RunningJob, evaluation: Evaluation, judge: Judge, activity: str) -> int:
    studies, unread = list(evaluation.studies.order_by("pk").values_list("pk", flat=True)), 0
    for batch in batches(job.track(activity, studies, len(studies)), STUDIES_PER_BATCH):
        unread += _judge_batch(evaluation, judge, batch)
    return unread


def _judge_batch(evaluation: Evaluation, judge: Judge, studies: list[int]) -> int:
    cases = {(*place, _digest(judge, texts)): texts for place, texts in judge.cases(evaluation, studies)}
    rows = Judgement.objects.filter(study__in=studies, evaluation=evaluation, judge=judge.name)
    stored = {tuple(key): pk for pk, *key in rows.values_list("pk", "study", "model", "section", "digest")}
    missing = {key: texts for key, texts in cases.items() if key not in stored}
    distinct = list(dict.fromkeys(missing.values()))
    results = dict(zip(distinct, judge.judge(distinct), strict=True)) if distinct else {}
    new = [
        Judgement(
            evaluation=evaluation,
            study_id=study,
            model_id=model,
            section=section,
            judge=judge.name,
            digest=digest,
            result=results[texts],
        )
        for (study, model, section, digest), texts in missing.items()
        if _counts(results[texts], is_report=model is None)
    ]
    with transaction.atomic():
        Judgement.objects.filter(pk__in=[pk for key, pk in stored.items() if key not in cases]).delete()
        Judgement.objects.bulk_create(new)
    return len(missing) - len(new)


def _single_texts(evaluation: Evaluation, studies: list[int]) -> Iterator[tuple[Place, Texts]]:
    """A labeler reads the whole text with its headings, as it does for a dataset's label sets."""
    for report in Report.objects.filter(study__in=studies):
        for section, text in _sections(report, report.text).items():
            yield (report.study_id, None, section), (text,)
    for draft in _drafts(evaluation, studies):
        for section, text in _sections(draft, Response(draft.findings, draft.impression).report).items():
            yield (draft.study_id, draft.model_id, section), (text,)


def _text_pairs(evaluation: Evaluation, studies: list[int]) -> Iterator[tuple[Place, Texts]]:
    """A scorer reads no headings, which would match for free. A draft that is missing is an empty one."""
    drafts = {(draft.study_id, draft.model_id): _sections(draft) for draft in _drafts(evaluation, studies)}
    models = list(evaluation.candidates.values_list("model", flat=True))
    for report in Report.objects.filter(study__in=studies):
        written = {model: drafts.get((report.study_id, model), {}) for model in models}
        for model, sections in (*written.items(), (None, _sections(NORMAL_REPORT))):
            for section, text in _sections(report).items():
                yield (report.study_id, model, section), (unwrapped(sections.get(section, "")), unwrapped(text))


def _drafts(evaluation: Evaluation, studies: list[int]) -> list[Draft]:
    return list(Draft.objects.current().filter(study__in=studies, model__in=evaluation.candidates.values("model")))


def _sections(source: Report | Draft | Response, whole: str = "") -> dict[str, str]:
    """Those that are not empty."""
    texts = (whole or f"{source.findings} {source.impression}", source.findings, source.impression)
    return {section: text.strip() for section, text in zip(Section.values, texts, strict=True) if text.strip()}


def _digest(judge: Judge, texts: Texts) -> str:
    return hashlib.sha256(json.dumps([judge.version, texts]).encode()).hexdigest()[:16]
