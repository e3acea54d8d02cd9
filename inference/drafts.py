from collections.abc import Sequence
from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models.functions import MD5

from inference.guidance.guide import Guide
from inference.inputs import EXTRA_INPUTS
from inference.models import ReportModel, sources_of, store_drafts, store_preferences
from inference.registry import load
from inference.responses import Response
from inference.sampling import GREEDY
from inference.study_inputs import each_input, flag_changed_inputs
from jobs.running import RunningJob
from storage.batching import batches
from studies.datasets.models import Dataset, StudyQuerySet
from studies.images.screening import readable_studies

if TYPE_CHECKING:
    from inference.generator import Answer

STUDIES_PER_QUERY = 500


def some_of(studies: StudyQuerySet, limit: int | None) -> StudyQuerySet:
    """At most this many, chosen without regard to their content, and the same ones every time."""
    return studies.filter(pk__in=studies.order_by(MD5("key")).values("pk")[:limit]) if limit else studies


def studies_to_draft(dataset: Dataset, split: str, limit: int | None = None) -> StudyQuerySet:
    return some_of(dataset.studies.in_split(split).with_frontal(), limit)


def draft_studies(
    job: RunningJob, model: ReportModel, studies: StudyQuerySet, findings: Sequence[str], drafts: bool
) -> int:
    """Stores the drafts and preferences that the model lacks for the present images, each as soon as it is finished.

    Returns how many of the studies have them: one whose image cannot be read is named in a note.
    """
    flag_changed_inputs(model, studies.values_list("pk", flat=True))
    if model.is_guided:
        return _draft_guided(job, Guide(model), studies, findings, drafts)
    findings = findings if model.has_weights else ()
    drafted = set(model.drafts.current().filter(study__in=studies).values_list("study", flat=True))
    scored = dict(model.preferences.current().filter(study__in=studies).values_list("study", "scores"))
    pending: dict[tuple[bool, bool], list[int]] = {}
    study_ids = readable_studies(job, list(studies.values_list("pk", flat=True)))
    for pk in study_ids:
        lacks = (drafts and pk not in drafted, not set(findings) <= scored.get(pk, {}).keys())
        if any(lacks):
            pending.setdefault(lacks, []).append(pk)
    if not pending:
        return len(study_ids)
    activity = "Writing drafts" if drafts else "Scoring preferences"
    done, total = 0, sum(map(len, pending.values()))
    job.progress("Loading the model")
    with load(model) as generator:
        job.progress(activity, done, total)
        for (lacks_draft, lacks_preference), ids in pending.items():
            sampling, to_score = GREEDY if lacks_draft else None, findings if lacks_preference else ()
            for answers in generator.answer(each_input(model.inputs, ids), sampling, to_score):
                store_answers(model, answers)
                done += len(answers)
                job.progress(activity, done, total)
    return len(study_ids)


def _draft_guided(job: RunningJob, guide: Guide, studies: StudyQuerySet, findings: Sequence[str], drafts: bool) -> int:
    """The language model's own drafts are kept, so other operating points need no model to be loaded."""
    guide.detect(job, studies)
    count = draft_studies(job, guide.model.language_model, studies, guide.preferences_needed(findings), drafts)
    study_ids = list(studies.values_list("pk", flat=True))
    for batch in batches(job.track("Guiding drafts", study_ids, len(study_ids)), STUDIES_PER_QUERY):
        guide.store(batch, drafts)
    return count


@transaction.atomic
def store_answers(model: ReportModel, answers: Sequence["Answer"]) -> None:
    """What the model has for the same input already stays as it is: evaluations and signed reports may rest on it."""
    stored = model.preferences.filter(study__in=[answer.input.study_id for answer in answers])
    scored = {(each.study_id, each.image_digest, each.extra_digest): each.scores for each in stored}
    drafts, preferences = [], []
    for answer in answers:
        shown, sources = answer.input, sources_of(answer.input)
        seen = {name: getattr(each, "digest", True) for name in EXTRA_INPUTS if (each := getattr(shown, name))}
        drafts += [
            (sources | {"seen": seen, "prior_id": shown.prior_id}, Response.parse(each)) for each in answer.texts
        ]
        if answer.preferences:
            preferences.append((sources, answer.preferences | scored.get(tuple(sources.values()), {})))
    store_drafts(model, drafts)
    store_preferences(model, preferences)
