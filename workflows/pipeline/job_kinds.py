"""The whole loop, with the defaults for this hardware."""

import re

from errors import UserError
from evaluation.reports.job_kinds import plan_evaluation
from inference.detectors.models import Detector
from inference.models import ReportModel
from inference.registry import bare_model, free_name, has_gpu, writes_reports
from jobs.kinds import JobKind, job_kind
from jobs.models import Plan, Result
from jobs.running import RunningJob
from studies.derived import sources_digest
from studies.labelers import labeler_named
from studies.labels.job_kinds import plan_labelling
from studies.models import Dataset, LabelSet
from studies.splits import Split
from training.detectors.config import located
from training.detectors.job_kinds import plan_detector, train_detector
from training.guidance.job_kinds import guide, plan_guidance
from training.methods import TrainingMethod
from training.presets import CPU_SFT
from training.runs.job_kinds import plan_training
from training.runs.orders import make_order, require_trainable
from workflows.demo.job_kinds import NAME, plan_demo
from workflows.demo.worklist import fill_worklist

TEST_STUDIES_ON_A_CPU = 600


def plan_pipeline(
    dataset: Dataset,
    backbone: str | None = None,
    steps: int | None = None,
    test_studies: int | None = None,
    seed: int = 0,
    encoder: str | None = None,
) -> Plan:
    require_trainable(dataset)
    if not dataset.studies.all().with_frontal().in_split(Split.TEST).exists():
        raise UserError(f"{dataset} has no test study with a frontal image to judge models on. Import more studies.")
    if test_studies is not None and test_studies < 1:
        raise UserError("The number of test studies must be at least 1. Leave it out for the default.")
    start, overrides = bare_model(backbone), {"seed": seed} | ({} if steps is None else {"steps": steps})
    make_order(
        dataset, TrainingMethod.SFT, start=start, overrides=overrides
    )  # Refuses bad settings before any job exists.
    return pipeline.plan(
        f"Pipeline on {dataset}",
        dataset_id=dataset.pk,
        start_id=start.pk,
        overrides=overrides,
        test_studies=test_studies or (None if has_gpu() else TEST_STUDIES_ON_A_CPU),
        sources=_sources_of(dataset),
        encoder=located(encoder) if encoder else None,
    )


@job_kind("pipeline")
def pipeline(
    job: RunningJob,
    dataset_id: int,
    start_id: int,
    overrides: dict[str, int],
    test_studies: int | None,
    sources: str = "",
    reports: int = 0,
    encoder: str | None = None,
) -> Result:
    """`sources` makes a pipeline on a dataset that has changed another job than the one that is done or unfinished.

    Jobs that an older release queued have `reports` in its place.
    """
    dataset = Dataset.objects.get(pk=dataset_id)
    bare = ReportModel.objects.get(pk=start_id)

    def training(method: TrainingMethod, start: ReportModel) -> Plan:
        return plan_training(make_order(dataset, method, start=start, overrides=overrides))

    own_notes = []  # The models carry the others to the comparison.
    if test_studies and not has_gpu():
        own_notes.append(
            f"The defaults for a CPU train the language model briefly, on at most {CPU_SFT.studies:,} reports, and "
            f"judge on at most {test_studies:,} test studies."
        )
    if sources and sources != _sources_of(dataset):
        own_notes.append(
            "Reports, images or the labeler's rules changed after this pipeline was launched. Stages that had "
            "finished by then rest on the old ones; a new pipeline would not."
        )
    for note in own_notes:
        job.note(note)
    labels = LabelSet.objects.get(pk=job.stage(plan_labelling(dataset))["label_set"])
    detecting = _plan_detector(job, labels, encoder, overrides["seed"])
    tuned, *detected = job.stages([training(TrainingMethod.SFT, bare), *filter(None, [detecting])])
    sft, detector = _model(tuned), Detector.objects.named(detected[0]["detector"]) if detected else None
    if detector is None:
        own_notes.append("Too few reports state a finding to train a detector, so guidance is by preference.")
    start = bare if writes_reports(bare.backbone) else sft  # As in the paper, whose SFT makes such a backbone worse.
    # One after the other, since they share their pairs.
    dpo, pu_dpo = (_model(job.stage(training(method, start))) for method in (TrainingMethod.DPO, TrainingMethod.PU_DPO))
    guiding = _planned_before(job, guide) or plan_guidance(
        free_name(_name(dataset, "guided")), pu_dpo, dataset, detector
    )
    guided = _model(job.stage(guiding))
    compared = [start, bare, sft, dpo, pu_dpo, guided]  # The first is the baseline.
    judged = job.stage(plan_evaluation(dataset, compared, Split.TEST, test_studies, notes=own_notes))
    if dataset.synthetic:
        fill_worklist(job, dataset, guided)
    models = {"backbone": bare, "sft": sft, "dpo": dpo, "pu-dpo": pu_dpo, "guided": guided}
    return judged | {
        "models": {role: each.name for role, each in models.items()},
        "detector": detector and detector.name,
    }


def _model(result: Result) -> ReportModel:
    return ReportModel.objects.named(result["model"])


def _plan_detector(job: RunningJob, labels: LabelSet, encoder: str | None, seed: int) -> Plan | None:
    from training.detectors.examples import can_learn_from

    if (earlier := _planned_before(job, train_detector)) or not can_learn_from(labels):
        return earlier
    name = free_name(_name(labels.dataset, "detector"), Detector.objects.all())
    return plan_detector(name, [labels.dataset], encoder, seed=seed)


def _planned_before(job: RunningJob, kind: JobKind) -> Plan | None:
    """A name that was free on the first pass is taken on the next."""
    stage = job.row.stages.filter(kind=kind.name).first()
    return kind.plan(stage.title, **stage.arguments) if stage else None


def _name(dataset: Dataset, role: str) -> str:
    stem = re.sub(r"[^\w .@+-]", "-", dataset.name).lstrip(" .@+-")[:80]
    return f"{stem}-{role}" if stem else role


def _sources_of(dataset: Dataset) -> str:
    return f"{sources_digest(dataset.studies.all().with_frontal().with_report())[:16]} {labeler_named('rules').version}"


@job_kind("try_demo")
def try_demo(job: RunningJob) -> Result:
    job.stage(plan_demo())
    dataset = Dataset.objects.named(NAME)
    job.link(dataset.get_absolute_url())
    return job.stage(plan_pipeline(dataset))
