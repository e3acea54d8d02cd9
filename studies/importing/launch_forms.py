from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.conf import settings
from django.urls import reverse

from errors import UserError
from jobs.models import Plan
from studies.datasets.forms import DatasetLaunchForm, NewDatasetLaunchForm, SeveralFilesField
from studies.importing.downloading import CREDIT
from studies.importing.job_kinds import plan_attachment, plan_download, plan_import
from studies.importing.layouts import LAYOUTS, layout_of
from studies.importing.layouts.manifest import keeping
from studies.importing.sources import sample_of, source_under_roots
from studies.importing.study_tables import StudyTable
from studies.importing.uploads import store_upload, uploaded_source
from studies.models import Dataset
from usecases.forms import LaunchForm, register


class SourceForm(LaunchForm):
    """Takes a path under the import roots, or an upload. An upload comes back to this form, to be previewed."""

    path = forms.CharField(label="Path on the server", required=False)
    sent = SeveralFilesField(label="Upload", required=False)
    upload = forms.CharField(required=False, widget=forms.HiddenInput)
    keep = forms.CharField(
        label="Other columns to keep",
        required=False,
        help_text="Their names, between commas. Check that they identify nobody.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        roots = ", ".join(map(str, settings.IMPORT_ROOTS))
        self.fields["path"].help_text = (
            f"Under {roots}." if roots else "Closed until the operator names folders in OVERREAD_IMPORT_ROOTS."
        )
        self.fields["path"].disabled = not roots

    def source(self) -> Path | None:
        if self.cleaned_data["path"]:
            return source_under_roots(self.cleaned_data["path"])
        return uploaded_source(self.cleaned_data["upload"], self.user) if self.cleaned_data["upload"] else None

    def kept_columns(self) -> list[str]:
        return [name for name in map(str.strip, self.cleaned_data["keep"].split(",")) if name]

    def chosen_source(self) -> Path:
        if (source := self.source()) is None:
            raise UserError("Give a path on the server, or choose a file to upload.")
        return source

    def launch(self) -> str:
        if not self.cleaned_data["sent"]:
            return super().launch()
        chosen = {name: self.cleaned_data[name] for name in self.fields.keys() - {"path", "sent"}}
        chosen["upload"] = store_upload(self.cleaned_data["sent"], self.user)
        self.confirmation = f"Uploaded. Check on the right how it is read, then press {self.button} again."
        query = urlencode({name: value for name, value in chosen.items() if value})
        return f"{reverse('admin:launch', args=[self.slug])}?{query}"


@register
class ImportStudiesForm(NewDatasetLaunchForm, SourceForm):
    slug = "import-studies"
    group = "Data"
    order = 10
    title = "Import studies"
    purpose = (
        "Bring in images and reports: DICOM, a manifest, MIMIC-CXR, CheXpert, Open-i or NIH. The layout is detected."
    )
    button = "Import"
    main_fields = ("dataset", "path", "sent", "clinical")
    field_order = list(main_fields)
    preview_template = "importing/import_preview.html"

    clinical = forms.BooleanField(
        label="For clinical use",
        required=False,
        help_text="Keeps names and numbers, and shows them to clinicians alone. Otherwise they are removed.",
    )
    in_place = forms.BooleanField(
        label="Index the files where they lie",
        required=False,
        help_text="Nothing is copied, so the originals must stay there, with their identifiers. They are never served.",
    )
    split = forms.ChoiceField(
        required=False, choices=[("own", "The source's own, where it has one"), ("patient", "60/30/10 by patient")]
    )
    layout = forms.ChoiceField(
        required=False, choices=[("", "Detect it"), *((name, layout.title) for name, layout in LAYOUTS.items())]
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields[
            "sent"
        ].help_text = "A zip or tar archive, or up to 100 files. Press Import to send it and see what it holds."

    def plan(self) -> Plan:
        chosen = {name: self.cleaned_data[name] for name in ("layout", "clinical", "in_place")}
        chosen["keep"] = self.kept_columns()
        own_split = self.cleaned_data["split"] != "patient"
        return plan_import(
            self.chosen_source(), self.cleaned_data["dataset"], own_split=own_split, confined=True, **chosen
        )

    def preview(self) -> dict[str, Any]:
        if (source := self.source()) is None:
            return {}
        self.plan()
        dataset = Dataset.objects.filter(name=self.cleaned_data["dataset"]).first()
        with sample_of(source, confined=True) as tree:
            layout = keeping(layout_of(tree, self.cleaned_data["layout"]), self.kept_columns())
            facts = layout.facts(tree)
        clinical = self.cleaned_data["clinical"] or (dataset and dataset.clinical)
        return {
            "name": source.name if source.is_file() or self.cleaned_data["path"] else "Your upload",
            "layout": layout,
            "tree": tree,
            "endings": tree.endings.most_common(6),
            "facts": facts,
            "dataset": dataset,
            "clinical": clinical,
        }


@register
class AttachTableForm(DatasetLaunchForm, SourceForm):
    slug = "attach-table"
    group = "Data"
    order = 12
    title = "Attach a table"
    purpose = (
        "Give imported studies their reports, notes or demographics, by accession number, study UID or patient id."
    )
    button = "Attach"
    field_order = ["dataset"]
    preview_template = "importing/attach_preview.html"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["sent"].help_text = "One CSV, TSV or XLSX file. Press Attach to send it and see how it is read."

    def plan(self) -> Plan:
        return plan_attachment(
            self.chosen_source(), self.cleaned_data["dataset"], confined=True, keep=self.kept_columns()
        )

    def preview(self) -> dict[str, Any]:
        if (source := self.source()) is None:
            return {}
        self.plan()
        return {"name": source.name, "facts": StudyTable(source, Counter(), self.kept_columns()).facts()}


@register
class DownloadOpeniForm(NewDatasetLaunchForm):
    slug = "download-openi"
    group = "Data"
    order = 14
    title = "Download Open-i"
    purpose = "No data of your own? Fetch NLM's public chest X-rays with their reports, and import them."
    button = "Download and import"

    dataset = forms.CharField(max_length=100, initial="openi", help_text=CREDIT)

    def plan(self) -> Plan:
        return plan_download(self.cleaned_data["dataset"])
