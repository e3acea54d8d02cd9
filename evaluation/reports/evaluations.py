"""Which studies an evaluation covers, its row, and whether it still holds."""

from collections.abc import Collection, Sequence

from django.db import transaction

from errors import UserError
from evaluation.reports.leakage import leaked_patients
from evaluation.reports.models import EvaluatedStudy, Evaluation
from inference.drafts import some_of, studies_to_draft
from inference.models import ReportModel
from studies.caching import cached_for_each
from studies.datasets.models import Dataset, StudyQuerySet
from studies.derived import flag_outdated, study_digest
from studies.labelers import labeler_named


def default_models(dataset: Dataset) -> list[ReportModel]:
    """The newest model of the dataset, after the one that it started from."""
    newest = dataset.models.first()
    if newest is None:
        raise UserError(f"{dataset} has no model yet. Name one, train one, or import its drafts.")
    return newest.ancestry()[-2:]


def studies_to_evaluate(
    dataset: Dataset, models: Sequence[ReportModel], split: str, limit: int | None
) -> StudyQuerySet:
    """Drafts that were made elsewhere need no image."""
    needs_images = any(model.backbone for model in models)
    studies = (
        studies_to_draft(dataset, split, limit) if needs_images else some_of(dataset.studies.in_split(split), limit)
    )
    if not studies.exists():
        lacking = "frontal image" if needs_images else "study"
        raise UserError(f"{dataset} has no {lacking} in the split “{split}”. Choose another split, or import some.")
    for model in models:
        if not model.backbone and not model.drafts.current().filter(study__in=studies).exists():
            raise UserError(
                f"{model} has no draft for these studies of {dataset} (split “{split}”). "
                "Choose the split “all”, or add drafts with `import_drafts`."
            )
    return studies


def open_evaluation(dataset: Dataset, models: Sequence[ReportModel], split: str, limit: int | None) -> Evaluation:
    """The same models on the same split are one evaluation, which keeps its judgements and gains new ones."""
    studies = studies_to_evaluate(dataset, models, split, limit)
    sources = dict(studies.values_list("pk", study_digest("")))
    leaks = {model: leaked_patients(model, dataset, studies) for model in models}
    with transaction.atomic():
        evaluation = _existing(dataset, models, split, limit) or dataset.evaluations.create(split=split, limit=limit)
        for model, patients in leaks.items():
            evaluation.candidates.update_or_create(model=model, defaults={"leaked_patients": patients})
        links = EvaluatedStudy.objects.filter(evaluation=evaluation)
        if sources != dict(links.values_list("study", "source_digest")):
            evaluation.labelers, evaluation.finished = {}, None  # What was judged no longer covers it.
            evaluation.save()
            links.delete()
            new = (EvaluatedStudy(evaluation=evaluation, study_id=pk, source_digest=own) for pk, own in sources.items())
            EvaluatedStudy.objects.bulk_create(new, batch_size=5000)
            flag_outdated(links)
    return evaluation


def outdate_drafts(model: ReportModel, study_ids: Collection[int]) -> None:
    """For the evaluations that have judged other drafts of these studies by the model, or found none."""
    links = EvaluatedStudy.objects.filter(evaluation__candidates__model=model, study__in=study_ids)
    links.update(source_digest="another draft", outdated=True)


def why_outdated(evaluations: Sequence[Evaluation]) -> list[str]:
    """For each, a sentence. It is empty while the figures hold."""
    outdated = EvaluatedStudy.objects.filter(outdated=True)
    counts = cached_for_each("outdated studies", evaluations, lambda each: outdated.filter(evaluation=each).count())
    rules = labeler_named("rules").version

    def reason(evaluation: Evaluation) -> str:
        if changed := counts[evaluation.pk]:
            cause = f"the report, image or draft of {changed:,} of its studies has changed"
        elif evaluation.labelers.get("rules", rules) != rules:
            cause = "another version of the rules read its texts"
        else:
            return ""
        return f"The evaluation is out of date: {cause}. Evaluate again."

    return list(map(reason, evaluations))


def _existing(dataset: Dataset, models: Sequence[ReportModel], split: str, limit: int | None) -> Evaluation | None:
    alike = dataset.evaluations.filter(split=split, limit=limit).prefetch_related("candidates")
    wanted = [model.pk for model in models]
    return next((each for each in alike if [one.model_id for one in each.candidates.all()] == wanted), None)
