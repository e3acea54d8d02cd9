"""The demo's worklist, once a pipeline has made a real model."""

from django.db.models import F

from inference.models import ReportModel, active_model
from jobs.running import RunningJob
from reporting.activation.requests import ActivationRequest
from reporting.drafting.requests import WorklistRequest
from reporting.review.models import Status
from studies.models import Dataset
from workflows.demo.reviews import LISTED, model_name


def fill_worklist(job: RunningJob, dataset: Dataset, model: ReportModel) -> None:
    """With test phantoms, in place of the simulated drafts that nobody has touched. A user's choice of model stands."""
    if not dataset.activations.exists():
        ActivationRequest(dataset=dataset, model=model, reason="The demo's pipeline made it.").submit()
    if active_model(dataset) == model:
        job.stage(WorklistRequest(dataset=dataset, reported=LISTED).plan())
        as_written = {"findings": F("draft__findings"), "impression": F("draft__impression"), "decisions": None}
        simulated = dataset.reviews.filter(draft__model__name=model_name(dataset), status=Status.DRAFTED)
        simulated.filter(claimant=None, **as_written).delete()
