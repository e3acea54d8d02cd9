import shutil
import uuid
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from errors import UserError
from jobs.models import Plan
from storage.files import written_whole
from studies.datasets.forms import DatasetLaunchForm, NewDatasetLaunchForm, SeveralFilesField
from studies.datasets.summary import totals
from studies.labels.job_kinds import FAMILIES, plan_label_import, plan_labelling
from studies.labels.labelling import label_set_name
from studies.models import Source
from usecases.forms import register


@register
class LabelReportsForm(DatasetLaunchForm):
    slug = "label"
    group = "Data"
    order = 30
    title = "Label reports"
    purpose = "Read each report for the site’s findings, with negation, uncertainty, grade and side."
    button = "Label"
    preview_template = "labels/labelling_preview.html"

    labeler = forms.ChoiceField(
        choices=[("rules", "Rules"), ("chexbert", "CheXbert"), ("llm", "The LLM endpoint")],
        help_text="The rules need no download. CheXbert gives no grades or sides.",
    )
    section = forms.ChoiceField(
        choices=[("report", "Whole report"), ("findings", "Findings only"), ("impression", "Impression only")],
        help_text="The indication is never read.",
    )

    def plan(self) -> Plan:
        return plan_labelling(**self.cleaned_data)

    def preview(self) -> dict[str, Any]:
        self.plan()
        dataset = self.cleaned_data["dataset"]
        name = label_set_name(self.cleaned_data["labeler"], self.cleaned_data["section"])
        replaced = dataset.label_sets.filter(name=name).first()
        return {
            "dataset": dataset,
            "reports": totals(dataset)["reports"],
            "name": name,
            "replaced": replaced,
        }


@register
class ImportLabelsForm(NewDatasetLaunchForm):
    slug = "import-labels"
    group = "Data"
    order = 31
    title = "Import label tables"
    purpose = "Bring in labels of reports, readers' labels of images, or models' scores."
    button = "Import"
    field_order = ["tables"]

    tables = SeveralFilesField(
        help_text="CSV, TSV or XLSX, with a column for the study and one for each finding: 1, 0, -1 or blank, "
        "yes or no, or scores. NIH's lists are read too. A Reader column gives one label set per reader.",
    )
    dataset = forms.CharField(max_length=100, help_text="A new name makes a dataset of studies without images.")
    source = forms.ChoiceField(
        widget=forms.RadioSelect,
        choices=[
            (Source.REPORT, "Report: a labeler or a person read the text"),
            (Source.IMAGE, "Image: a radiologist looked at the image"),
            (Source.MODEL, "Model: scores, or labels of drafts"),
        ],
    )
    name = forms.CharField(required=False, max_length=200, help_text="Of the label set. Empty takes the file's name.")
    family = forms.ChoiceField(
        required=False,
        choices=[("", "None"), *((family, family.capitalize()) for family in FAMILIES)],
        help_text="Of a model. Rankings are also shown within each family.",
    )
    replace = forms.BooleanField(
        required=False, help_text="If another table made a label set of this name, all its labels give way to these."
    )

    def plan(self) -> Plan:
        chosen = self.cleaned_data
        paths = [_stored(file) for file in chosen["tables"]]
        try:
            return plan_label_import(
                paths,
                chosen["dataset"],
                chosen["source"],
                chosen["name"],
                chosen["family"],
                chosen["replace"],
                uploaded=True,
            )
        except UserError:
            for path in paths:  # They may hold identifiers, and no job will come to remove them.
                shutil.rmtree(path.parent)
            raise


def _stored(upload: UploadedFile) -> Path:
    """Where a worker on any machine finds it, under the name that its label set takes."""
    path = settings.FILE_STORE / "label-uploads" / uuid.uuid4().hex / Path(upload.name or "labels.csv").name
    with written_whole(path) as partial, partial.open("wb") as file:
        file.writelines(upload.chunks())
    return path
