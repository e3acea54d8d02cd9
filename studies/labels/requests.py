import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from hashlib import file_digest
from pathlib import Path
from typing import Any, Self

from django import forms
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.urls import reverse

from accounts.models import User
from errors import UserError
from jobs.models import Queue, Result
from jobs.running import RunningJob
from storage.disk_cache import cache_key
from storage.files import written_whole
from studies.datasets.summary import totals
from studies.findings.store import site_vocabulary
from studies.importing.runs import checked_dataset_name
from studies.labelers import check_labeler, labeler_named
from studies.labels.defaults import needs_labelling
from studies.labels.importing import import_label_tables
from studies.labels.labelling import label_dataset, label_set_name
from studies.labels.models import LabelSetKind
from studies.labels.tables import read_label_table
from studies.models import Dataset, LabelSet, Source
from studies.requests import IntoDataset, OnDataset
from usecases.forms import LaunchForm, SeveralFilesField, launch_page
from usecases.requests import JobRequest, option

FAMILIES = ("supervised", "zero-shot", "fine-tuned")


@launch_page("label", "Data", 30, "Label reports", button="Label", preview="labels/labelling_preview.html")
class LabellingRequest(OnDataset, JobRequest):
    """Read each report for the site’s findings, with negation, uncertainty, grade and side."""

    kind, told_apart_by = "label_reports", ("dataset_id", "labeler", "section")

    labeler: str = option(
        "The rules need no download. CheXbert gives no grades or sides.",
        default="rules",
        choices={"rules": "Rules", "chexbert": "CheXbert", "llm": "The LLM endpoint"},
    )
    section: str = option(
        "The indication is never read.",
        default="report",
        choices={"report": "Whole report", "findings": "Findings only", "impression": "Impression only"},
    )

    def validate(self, user: User | None) -> Self:
        check_labeler(self.labeler)
        if not self.dataset.studies.with_report().exists():
            raise UserError(f"The dataset {self.dataset} has no reports to label. Import them first.")
        name = label_set_name(self.labeler, self.section)
        if self.dataset.label_sets.filter(name=name, kind=LabelSetKind.TABLE).exists():
            raise UserError(
                f"{self.dataset} has an imported label set {name!r}, which this would replace. Delete it on its page."
            )
        return self

    def title(self) -> str:
        return f"Label the {'reports' if self.section == 'report' else self.section} of {self.dataset} ({self.labeler})"

    def chosen_queue(self) -> Queue:
        return Queue.GPU if self.labeler == "chexbert" else Queue.CPU

    def preview(self, user: User) -> dict[str, Any]:
        dataset, name = self.dataset, label_set_name(self.labeler, self.section)
        replaced = dataset.label_sets.filter(name=name).first()
        return {"dataset": dataset, "reports": totals(dataset)["reports"], "name": name, "replaced": replaced}

    def run(self, job: RunningJob) -> Result:
        return label_dataset(job, self.dataset, labeler_named(self.labeler), self.section)


def label_if_needed(job: RunningJob, dataset: Dataset) -> None:
    if needs_labelling(dataset):
        job.stage(LabellingRequest(dataset=dataset).plan())


def current_labels(job: RunningJob, label_set_id: int) -> LabelSet:
    """For a job that learns from them. An outdated set is made again where a labeler can, and noted otherwise."""
    label_set = LabelSet.objects.get(pk=label_set_id)
    if label_set.is_outdated and label_set.by_labeler:
        job.stage(
            LabellingRequest(dataset=label_set.dataset, labeler=label_set.labeler, section=label_set.section).plan()
        )
        label_set.refresh_from_db()
    if label_set.is_outdated:
        job.note(f"{label_set.why_outdated} Meanwhile its labels of changed studies are left out.")
    return label_set


class LabelTablesForm(LaunchForm):
    tables = SeveralFilesField(
        help_text="CSV, TSV or XLSX, with a column for the study and one for each finding: 1, 0, -1 or blank, "
        "yes or no, or scores. NIH's lists are read too. A Reader column gives one label set per reader.",
    )

    def launch(self) -> str:
        paths = {self._place_for(upload): upload for upload in self.cleaned_data["tables"]}
        new = [path for path in paths if not path.exists()]
        try:
            for path in new:
                with written_whole(path) as partial, partial.open("wb") as file:
                    file.writelines(paths[path].chunks())
            return str(self.request(files=list(map(str, paths)), uploaded=True).submit(self.user).get_absolute_url())
        except UserError:
            for path in new:  # They may hold identifiers, and no job will come to remove them.
                shutil.rmtree(path.parent)
            raise

    def _place_for(self, upload: UploadedFile) -> Path:
        """Where any worker finds it, under the name that its label set takes. A second click's is the same."""
        digest = file_digest(upload.file, "sha256").hexdigest()  # type: ignore[call-overload]
        key = cache_key(self.user.pk, dict(self.data.items()), upload.name, digest)
        return settings.FILE_STORE / "label-uploads" / key[:32] / Path(upload.name or "labels.csv").name


@launch_page(
    "import-labels", "Data", 31, "Import label tables", button="Import", form=LabelTablesForm,
    main=("tables", "dataset", "source", "name", "family", "replace"),
)  # fmt: skip
class LabelImportRequest(IntoDataset):
    """Bring in labels of reports, readers' labels of images, or models' scores."""

    kind = "import_labels"

    dataset: str = option("A new name makes a dataset of studies without images.")
    files: Sequence[str] = option("CSV, TSV or XLSX, gzipped or not.", flag="FILE", on_page=False)
    source: str = option(
        choices={
            Source.REPORT.value: "Report: a labeler or a person read the text",
            Source.IMAGE.value: "Image: a radiologist looked at the image",
            Source.MODEL.value: "Model: scores, or labels of drafts",
        },
        for_form={"widget": forms.RadioSelect},
    )
    name: str = option("Of the label set.", default="", empty="The file's name", for_form={"max_length": 200})
    family: str = option(
        "Of a model. Rankings are also shown within each family.",
        default="",
        choices={family: family.capitalize() for family in FAMILIES},
        empty="None",
    )
    replace: bool = option(
        "If another table made a label set of this name, all its labels give way to these.", default=False
    )
    uploaded: bool = False

    def validate(self, user: User | None) -> Self:
        dataset = checked_dataset_name(self.dataset, clinical=False, real=False)
        if self.family and self.source != Source.MODEL:
            raise UserError("Only a model's labels have a family. Leave it out, or choose the source `model`.")
        for path in map(Path, self.files):
            if not path.is_file():
                raise UserError(f"There is no file {path}. Give the path of each table, in CSV or XLSX.")
        files = [str(Path(file).absolute()) for file in self.files]
        return replace(self, dataset=dataset, files=files, name=self.name.strip())

    def title(self) -> str:
        what = Path(self.files[0]).name[:80] if len(self.files) == 1 else f"{len(self.files)} label tables"
        return f"Import {what} into {self.dataset}"

    def run(self, job: RunningJob) -> Result:
        vocabulary = site_vocabulary()
        tables = [
            read_label_table(Path(file), self.source == Source.MODEL, vocabulary)
            for file in job.track("Reading tables", self.files, len(self.files))
        ]
        job.progress("Saving labels")
        imported = import_label_tables(self.dataset, tables, self.source, self.name, self.family, self.replace)
        for file in self.files if self.uploaded else ():
            shutil.rmtree(Path(file).parent)  # It may hold identifiers. After a failure it stays, for a retry.
        for note in imported.notes:
            job.note(note)
        names = [label_set.name for label_set in imported.label_sets]
        return {
            "label_sets": names,
            "unmatched_rows": imported.unmatched,
            "skipped": [asdict(row) for row in imported.skipped],
            "conflicts": imported.conflicts,
            "summary": f"Imported into {self.dataset}: {', '.join(names)}.",
            "url": reverse("labels:list", args=[imported.label_sets[0].dataset_id]),
        }
