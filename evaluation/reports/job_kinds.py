from collections.abc import Mapping, Sequence
from typing import Any

from django.utils import timezone

from errors import UserError
from evaluation.reports.choices import ChoicesForm
from evaluation.reports.evaluations import open_evaluation, studies_to_evaluate
from evaluation.reports.judging import label_texts, score_texts
from evaluation.reports.leakage import examine_for_leakage, refuse_leakage
from evaluation.reports.models import Evaluation
from evaluation.reports.scorers.scorer import LEARNED_SCORERS, ScorerUnavailable
from inference.job_kinds import write_drafts
from inference.models import ReportModel
from jobs.kinds import job_kind
from jobs.models import Plan, Queue, Result
from jobs.running import RunningJob
from studies.findings import TARGET_FINDINGS
from studies.findings.store import site_vocabulary
from studies.labelers import check_labeler, labeler_named
from studies.models import Dataset

NOT_RUN = "It was not run. Evaluate again with the learned scorers on; no draft is written twice."


def plan_evaluation(
    dataset: Dataset,
    models: Sequence[ReportModel],
    split: str = "test",
    limit: int | None = None,
    *,
    labelers: Sequence[str] = ("rules",),
    findings: Sequence[str] = TARGET_FINDINGS,
    learned_scorers: bool = False,
    allow_leakage: bool = False,
    choices: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
) -> Plan:
    """The first model is the baseline. Preferences are computed for `findings`; `choices` are ChoicesForm's."""
    models = list(dict.fromkeys(models))
    if not models or not labelers:
        raise UserError("Choose at least one model and one labeler.")
    for name in labelers:
        check_labeler(name)
    if limit is not None and limit < 1:
        raise UserError("The limit must be at least 1. Leave it out to use the whole split.")
    studies = studies_to_evaluate(dataset, models, split, limit)
    if not allow_leakage:
        refuse_leakage(models, dataset, studies)
    return evaluate.plan(
        f"Evaluate {', '.join(model.name for model in models)}",
        dataset_id=dataset.pk,
        model_ids=[model.pk for model in models],
        split=split,
        limit=limit,
        labelers=list(dict.fromkeys(labelers)),
        findings=site_vocabulary().checked(findings),
        learned_scorers=learned_scorers,
        allow_leakage=allow_leakage,
        choices=dict(choices or {}),
        notes=list(notes),
    )


@job_kind("evaluate")
def evaluate(
    job: RunningJob,
    dataset_id: int,
    model_ids: list[int],
    split: str,
    limit: int | None,
    labelers: list[str],
    findings: list[str],
    learned_scorers: bool,
    allow_leakage: bool,
    choices: dict[str, str],
    notes: list[str],
) -> Result:
    from evaluation.reports.scorers.overlap import Overlap

    dataset, models = Dataset.objects.get(pk=dataset_id), [ReportModel.objects.get(pk=pk) for pk in model_ids]
    readers = [labeler_named(name) for name in labelers]  # One that is missing fails before any draft is written.
    examine_for_leakage(job, models, dataset)
    if not allow_leakage:
        refuse_leakage(models, dataset, studies_to_evaluate(dataset, models, split, limit))
    asked: dict[str, Any] = {"dataset_id": dataset_id, "split": split, "limit": limit, "findings": findings}
    for guided in (False, True):  # A guided model's drafts are made from its language model's.
        writing = [model for model in models if model.backbone and model.is_guided == guided]
        job.stages([write_drafts.plan(f"Drafts of {model}", model_id=model.pk, **asked) for model in writing])

    evaluation = open_evaluation(dataset, models, split, limit)
    for labeler in readers:
        if unread := label_texts(job, evaluation, labeler):
            remedy = "Evaluate again to retry them." if labeler.name == "llm" else "Other languages need `llm`."
            job.note(f"The labeler {labeler.name} could not read {unread:,} texts. {remedy}")
        evaluation.labelers[labeler.name] = labeler.version
        evaluation.findings_read[labeler.name] = list(labeler.findings)
    score_texts(job, evaluation, Overlap())
    if learned_scorers:
        evaluation.missing_scorers = job.stage(score_with_models.plan("Learned scorers", evaluation_id=evaluation.pk))
    elif not evaluation.finished:
        evaluation.missing_scorers = dict.fromkeys(LEARNED_SCORERS, NOT_RUN)

    for note in notes:
        job.note(note)
    evaluation.choices, evaluation.notes = choices, list(job.row.notes)
    return _conclude(job, evaluation)


@job_kind("score_with_models", Queue.GPU)
def score_with_models(job: RunningJob, evaluation_id: int) -> Result:
    """Returns, for each scorer that is unavailable, how to get it."""
    from evaluation.reports.learned_scorers import LOADERS

    evaluation, missing = Evaluation.objects.get(pk=evaluation_id), {}
    for name in LEARNED_SCORERS:
        job.progress(f"Loading {name}")
        try:
            scorer = LOADERS[name]()
        except ScorerUnavailable as error:
            missing[name] = str(error)
        else:
            score_texts(job, evaluation, scorer)
    return missing


def _conclude(job: RunningJob, evaluation: Evaluation) -> Result:
    from evaluation.reports.caveats import caveats, coverage
    from evaluation.reports.evidence import Evidence
    from evaluation.reports.results import Results

    job.progress("Resampling")
    choices = ChoicesForm(evaluation, evaluation.choices).choices()
    results = Results(Evidence(evaluation, choices))
    evaluation.summary, evaluation.finished = results.summary(), timezone.now()
    evaluation.save()
    for note in caveats(results.evidence):
        job.note(note)
    return {
        "evaluation": evaluation.pk,
        "url": evaluation.get_absolute_url(),
        "summary": evaluation.summary,
        "studies": len(results.evidence),
        "coverage": coverage(results.evidence),
        "reference": choices.reference.name if choices.reference else "reports",
        "labeler": choices.labeler,
        "section": choices.section,
        "policy": vars(choices.policy),
        "unavailable": evaluation.missing_scorers,
        **results.as_json(),
    }
