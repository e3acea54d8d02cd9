"""The whole loop, with the defaults for this hardware."""

import re
from dataclasses import field, replace
from typing import Any, Self

from accounts.models import User
from errors import UserError
from evaluation.reports.requests import EvaluationRequest
from inference.detectors.models import Detector
from inference.models import ReportModel
from inference.registry import bare_model, free_name, has_gpu, writes_reports
from jobs.models import Plan, Result
from jobs.running import RunningJob
from storage.disk_cache import cache_key
from studies.access import datasets_for
from studies.derived import sources_digest
from studies.labelers import labeler_named
from studies.labels.requests import LabellingRequest
from studies.models import Dataset, LabelSet
from studies.requests import OnDataset
from studies.splits import Split
from training.detectors.config import ENCODER, located
from training.detectors.requests import DetectorRequest
from training.guidance.requests import GuidanceRequest
from training.methods import TrainingMethod
from training.presets import CPU_SFT
from training.readings import readings_of
from training.runs.requests import TrainingRequest
from usecases.forms import launch_page
from usecases.requests import JobRequest, option, require_workers
from workflows.demo.requests import NAME, DemoRequest
from workflows.demo.worklist import fill_worklist

TEST_STUDIES_ON_A_CPU = 600


@launch_page("pipeline", "Training", 0, "Run the whole pipeline", main=("dataset",))
class PipelineRequest(OnDataset, JobRequest):
    """A detector, SFT, DPO, PU-DPO, a guided model and their comparison, with this hardware's defaults."""

    kind, is_repeated = "pipeline", False

    backbone: str = option("A hub name or a folder.", default="", empty="One that suits the hardware")
    encoder: str = option("The detector's: a hub name or a folder.", default=ENCODER)
    steps: int | None = option("Of each training of the language model.", default=None)
    test_studies: int | None = option("At most this many are drafted.", default=None, least=1)
    seed: int = option(
        "A pipeline that has run is not run again, and a stopped one goes on. Another seed makes another.", default=0
    )
    start: ReportModel = field(default=None)  # type: ignore[assignment]
    sources: str = ""
    """Makes a pipeline on a dataset that has changed another job than the one that is done or unfinished."""

    def validate(self, user: User | None) -> Self:
        start = (
            TrainingRequest(
                dataset=self.dataset, method="sft", start=bare_model(self.backbone), settings=self._settings()
            )
            .checked()
            .start
        )
        if not self.dataset.studies.all().with_frontal().in_split(Split.TEST).exists():
            raise UserError(
                f"{self.dataset} has no test study with a frontal image to judge models on. Import more studies."
            )
        if user:
            require_workers()
        return replace(
            self,
            start=start,
            backbone=start.backbone,
            encoder=located(self.encoder),
            test_studies=self.test_studies or (None if has_gpu() else TEST_STUDIES_ON_A_CPU),
            sources=_sources_of(self.dataset),
        )

    def title(self) -> str:
        return f"Pipeline on {self.dataset}"

    def run(self, job: RunningJob) -> Result:
        dataset, bare = self.dataset, self.start
        own_notes = []  # The models carry the others to the comparison.
        if self.test_studies and not has_gpu():
            own_notes.append(
                f"The defaults for a CPU train the language model briefly, on at most {CPU_SFT.studies:,} reports, and "
                f"judge on at most {self.test_studies:,} test studies."
            )
        if self.sources and self.sources != _sources_of(dataset):
            own_notes.append(
                "Reports, images, readings or the rules changed after this pipeline was launched. Stages that had "
                "finished by then rest on the old ones; a new pipeline would not."
            )
        for note in own_notes:
            job.note(note)
        labels = LabelSet.objects.get(pk=job.stage(LabellingRequest(dataset=dataset).plan())["label_set"])
        detecting = self._detector_plans(labels)
        tuned, *detected = job.stages([self._training(TrainingMethod.SFT, bare), *detecting])
        sft, detector = _model(tuned), Detector.objects.named(detected[0]["detector"]) if detected else None
        if detector is None:
            own_notes.append("Too few reports state a finding to train a detector, so guidance is by preference.")
        start = (
            bare if writes_reports(bare.backbone) else sft
        )  # As in the paper, whose SFT makes such a backbone worse.
        # One after the other, since they share their pairs.
        dpo, pu_dpo = (
            _model(job.stage(self._training(method, start))) for method in (TrainingMethod.DPO, TrainingMethod.PU_DPO)
        )
        guiding = GuidanceRequest(
            name=free_name(_name(dataset, "guided")), model=pu_dpo, dataset=dataset, detector=detector
        )
        guided = _model(job.stage(guiding.plan()))
        compared = [start, bare, sft, dpo, pu_dpo, guided]  # The first is the baseline.
        judging = EvaluationRequest(
            dataset=dataset, models=compared, limit=self.test_studies, learned_scorers=False, notes=own_notes
        )
        judged = job.stage(judging.plan())
        if dataset.synthetic:
            fill_worklist(job, dataset, guided)
        models = {"backbone": bare, "sft": sft, "dpo": dpo, "pu-dpo": pu_dpo, "guided": guided}
        return judged | {
            "models": {role: each.name for role, each in models.items()},
            "detector": detector and detector.name,
        }

    def _settings(self) -> dict[str, Any]:
        return {"seed": self.seed} | ({} if self.steps is None else {"steps": self.steps})

    def _training(self, method: TrainingMethod, start: ReportModel) -> Plan:
        """Hidden rates are estimated anew, by the pipeline's own detector."""
        return TrainingRequest(
            dataset=self.dataset, method=method, start=start, settings=self._settings(), reuses_rates=False
        ).plan()

    def _detector_plans(self, labels: LabelSet) -> list[Plan]:
        from training.detectors.examples import can_learn_from

        name = free_name(_name(self.dataset, "detector"), Detector.objects.all())
        detecting = DetectorRequest(name=name, datasets=[self.dataset], encoder=self.encoder, seed=self.seed)
        return [detecting.plan()] if can_learn_from(labels) else []


class DemoTourRequest(DemoRequest):
    """The demo, and the pipeline on it."""

    kind, is_repeated = "try_demo", False

    @classmethod
    def for_user(cls, user: User) -> Self:
        """Somebody else's demo may hold their readers' answers, so a researcher without it gets their own."""
        others = Dataset.objects.filter(name=NAME).exclude(pk__in=datasets_for(user).filter(synthetic=True))
        return cls(dataset=f"{NAME}-{user.pk}" if others.exists() else NAME)

    def title(self) -> str:
        return "Try it on the demo"

    def run(self, job: RunningJob) -> Result:
        job.stage(DemoRequest(dataset=self.dataset).plan())
        dataset = Dataset.objects.named(self.dataset)
        job.link(dataset.get_absolute_url())
        return job.stage(PipelineRequest(dataset=dataset).plan())


def _model(result: Result) -> ReportModel:
    return ReportModel.objects.named(result["model"])


def _name(dataset: Dataset, role: str) -> str:
    stem = re.sub(r"[^\w .@+-]", "-", dataset.name).lstrip(" .@+-")[:80]
    return f"{stem}-{role}" if stem else role


def _sources_of(dataset: Dataset) -> str:
    readings = [
        (study, each.labels, list(map(str, each.subtypes))) for study, each in sorted(readings_of(dataset).items())
    ]
    reports = sources_digest(dataset.studies.all().with_frontal().with_report())[:16]
    return f"{reports} {labeler_named('rules').version}" + f" {cache_key(readings)[:8]}" * bool(readings)
