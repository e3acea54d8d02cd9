import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Self
from urllib.parse import urlsplit

from django.db.models import Q

from accounts.log import Action, record
from accounts.models import User
from clients.chat import ChatClient
from errors import UserError
from inference.detectors.models import Detector
from inference.detectors.stored import detectors_for
from inference.drafts import draft_studies, studies_to_draft
from inference.inputs import EXTRA_INPUTS
from inference.models import ReportModel
from inference.registry import (
    LARGEST_IMAGE_SIZE,
    bare_model,
    check_model_name,
    model_or_backbone,
    models_for,
    models_offered_to,
)
from jobs.models import Queue, Result
from jobs.running import RunningJob
from studies.findings import TARGET_FINDINGS
from studies.requests import SPLITS, OnDataset
from usecases.forms import launch_page
from usecases.requests import JobRequest, Request, Rows, option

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


class AddModelRequest(Request):
    """Register a backbone with its prompt and inputs, or a model behind an OpenAI-compatible vision endpoint.

    Only the operator can, since an endpoint is sent radiographs.
    """

    name: str = option(flag="NAME")
    backbone: str = option("A hub name, a folder, or the name that the endpoint knows it by.", default="")
    endpoint: str = option("Its address, which usually ends in /v1.", default="")
    key_variable: str = option("The workers' environment variable that holds its key.", default="")
    inputs: Sequence[str] = option("Beside the frontal image.", default=(), choices=EXTRA_INPUTS)
    prompt: str = option(default="", empty="The backbone's own")
    image_size: int | None = option("In pixels.", default=None, least=1, most=LARGEST_IMAGE_SIZE)

    def validate(self, user: User | None) -> Self:
        if ReportModel.objects.filter(name=self.name).exists():
            raise UserError(f"The name {self.name!r} is taken by another model. Choose another.")
        check_model_name(self.name)
        if not self.endpoint:
            return self
        if "@" in urlsplit(self.endpoint).netloc:
            raise UserError("The address holds a password, which would be stored. Name a variable that holds the key.")
        key = os.environ.get(self.key_variable, "")
        return replace(self, backbone=ChatClient(self.endpoint, self.backbone, key, retries=0).model)

    def carry_out(self, user: User | None) -> Result:
        fields = vars(self) | {"inputs": [name for name in EXTRA_INPUTS if name in self.inputs]}
        if not self.endpoint:
            fields |= bare_model(self.backbone, self.image_size, self.inputs, self.prompt).inheritance()
        model = ReportModel.objects.create(**fields)
        record(user, Action.CHANGED, f"Registered the model {model}" + f" at {self.endpoint}" * bool(self.endpoint))
        return {"model": model.name, "summary": f"Registered {model}. It is shown: {model.inputs_in_words.lower()}."}
