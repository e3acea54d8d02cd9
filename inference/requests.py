from collections.abc import Sequence

from django.db.models import Q

from errors import UserError
from inference.detectors.models import Detector
from inference.detectors.stored import detectors_for
from inference.drafts import draft_studies, studies_to_draft
from inference.models import ReportModel
from inference.registry import model_or_backbone, models_for, models_offered_to
from jobs.models import Queue, Result
from jobs.running import RunningJob
from studies.findings import TARGET_FINDINGS
from studies.requests import SPLITS, OnDataset
from usecases.forms import launch_page
from usecases.requests import JobRequest, Rows, option

MODELS = Rows(models_for, lambda _, name: model_or_backbone(name), offered=models_offered_to)
WRITING_MODELS = MODELS.where(~Q(backbone=""))
DETECTORS = Rows(detectors_for, lambda _, name: Detector.objects.named(name))


@launch_page("draft", "Evaluation", 5, "Write drafts")
class DraftRequest(OnDataset, JobRequest):
    """A model drafts the reports that it has not drafted yet, which then show beside each study's image."""

    kind, queue, told_apart_by = "write_drafts", Queue.GPU, ("model_id",)

    model: ReportModel = option(rows=WRITING_MODELS)
    split: str = option(default="test", choices=SPLITS)
    limit: int | None = option("At most this many studies.", default=None, least=1)
    findings: Sequence[str] = TARGET_FINDINGS

    def title(self) -> str:
        return f"Drafts of {self.model}"

    def run(self, job: RunningJob) -> Result:
        model, dataset = self.model, self.dataset
        studies = studies_to_draft(dataset, self.split, self.limit)
        if not studies.exists():
            raise UserError(
                f"{dataset} has no frontal image in the split “{self.split}”. Choose another split, or import some."
            )
        count = draft_studies(job, model, studies, self.findings, drafts=True)
        return {
            "model": model.name,
            "studies": count,
            "summary": f"{model} has drafts for {count:,} studies of {dataset}.",
            "url": model.get_absolute_url(),
        }
