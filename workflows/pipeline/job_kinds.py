"""The whole loop, with the defaults for this hardware."""

from evaluation.reports.job_kinds import plan_evaluation
from inference.models import ReportModel
from inference.registry import bare_model, has_gpu
from jobs.errors import UserError
from jobs.kinds import Plan, Result, job_kind
from jobs.running import RunningJob
from studies.derived import sources_digest
from studies.labelers import labeler_named
from studies.labels.job_kinds import plan_labelling
from studies.models import Dataset
from studies.splits import Split
from training.methods import Method
from training.presets import CPU_SFT
from training.runs.job_kinds import plan_training
from training.runs.orders import make_order, require_trainable
from workflows.demo.job_kinds import NAME, plan_demo

TEST_STUDIES_ON_A_CPU = 600


def plan_pipeline(
    dataset: Dataset,
    backbone: str | None = None,
    steps: int | None = None,
    test_studies: int | None = None,
    seed: int = 0,
) -> Plan:
    require_trainable(dataset)
    if not dataset.studies.all().with_frontal().in_split(Split.TEST).exists():
        raise UserError(f"{dataset} has no test study with a frontal image to judge models on. Import more studies.")
    if test_studies is not None and test_studies < 1:
        raise UserError("The number of test studies must be at least 1. Leave it out for the default.")
    start, overrides = bare_model(backbone), {"seed": seed} | ({} if steps is None else {"steps": steps})
    make_order(dataset, Method.SFT, start=start, overrides=overrides)  # Refuses bad settings before any job exists.
    return pipeline.plan(
        f"Pipeline on {dataset}",
        dataset_id=dataset.pk,
        start_id=start.pk,
        overrides=overrides,
        test_studies=test_studies or (None if has_gpu() else TEST_STUDIES_ON_A_CPU),
        sources=_sources_of(dataset),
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
) -> Result:
    """`sources` makes a pipeline on a dataset that has changed another job than the one that is done or unfinished.

    Jobs that an older release queued have `reports` in its place.
    """
    dataset = Dataset.objects.get(pk=dataset_id)

    def train(method: Method, start: ReportModel) -> ReportModel:
        order = make_order(dataset, method, start=start, overrides=overrides)
        return ReportModel.objects.named(job.stage(plan_training(order))["model"])

    own_notes = []  # The models carry the others to the comparison.
    if test_studies and not has_gpu():
        own_notes.append(
            f"The defaults for a CPU train briefly, on condensed reports of at most {CPU_SFT.studies:,} studies, and "
            f"judge on at most {test_studies:,} test studies."
        )
        job.note(own_notes[0])
    if sources and sources != _sources_of(dataset):
        own_notes.append(
            "Reports, images or the labeler's rules changed after this pipeline was launched. Stages that had "
            "finished by then rest on the old ones; a new pipeline would not."
        )
        job.note(own_notes[-1])
    job.stage(plan_labelling(dataset))
    sft = train(Method.SFT, ReportModel.objects.get(pk=start_id))
    pu_dpo = train(Method.PU_DPO, sft)
    judged = job.stage(plan_evaluation(dataset, [sft, pu_dpo], Split.TEST, test_studies, notes=own_notes))
    return judged | {"models": {"sft": sft.name, "pu-dpo": pu_dpo.name}}


def _sources_of(dataset: Dataset) -> str:
    return f"{sources_digest(dataset.studies.all().with_frontal().with_report())[:16]} {labeler_named('rules').version}"


@job_kind("try_demo")
def try_demo(job: RunningJob) -> Result:
    job.stage(plan_demo())
    dataset = Dataset.objects.named(NAME)
    job.link(dataset.get_absolute_url())
    return job.stage(plan_pipeline(dataset))
