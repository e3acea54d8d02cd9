import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

from django.conf import settings
from django.db.models import Count

from accounts.models import User
from errors import UserError
from jobs.models import Plan, Result
from jobs.running import RunningJob
from studies.importing import sources
from studies.importing.archives import archives_in
from studies.importing.attaching import Attachment, check_attachable
from studies.importing.downloading import ARCHIVES, CREDIT, download
from studies.importing.image_files import ImageIngestion
from studies.importing.importer import Importer
from studies.importing.ingestion import Ingestion
from studies.importing.layouts import LAYOUTS, layout_of
from studies.importing.layouts.manifest import keeping
from studies.importing.models import FileOutcome, Import
from studies.importing.runs import checked_dataset_name, finish_run, list_as_skipped, start_run
from studies.importing.sources import sample_of
from studies.importing.stored_images import examine_older_images
from studies.importing.study_tables import StudyTable
from studies.importing.tree import real_path, storable
from studies.importing.uploads import SourceForm
from studies.models import Dataset, Image
from studies.requests import IntoDataset, OnDataset
from studies.splits import Split
from usecases.forms import launch_page
from usecases.requests import JobRequest, option


def keep_option() -> Any:
    return option(
        "Only those known to be safe are kept unasked. Check that these identify nobody.",
        default=(),
        label="Other columns to keep",
        separator=",",
        for_flag={"metavar": "COLUMN"},
    )


@launch_page(
    "import-studies", "Data", 10, "Import studies", button="Import", form=SourceForm,
    main=("dataset", "path", "sent", "clinical"), preview="importing/import_preview.html",
)  # fmt: skip
class ImportRequest(IntoDataset):
    """Bring in images and reports: DICOM, a manifest or a published collection. A second run adds only what is new."""

    kind = "import_studies"

    source: str = option("A folder, a zip or tar archive, a manifest, or one image.", flag="PATH", on_page=False)
    clinical: bool = option(
        "Keeps names and numbers, and shows them to clinicians alone. Otherwise they are removed.",
        default=False,
        label="For clinical use",
    )
    keep: Sequence[str] = keep_option()
    in_place: bool = option(
        "Nothing is copied, so the originals must stay there, with their identifiers. They are never served.",
        default=False,
        label="Index the files where they lie",
    )
    split: str = option(
        default="own", choices={"own": "The source's own, where it has one", "patient": "60/30/10 by patient"}
    )
    layout: str = option(default="", choices={name: each.title for name, each in LAYOUTS.items()}, empty="Detect it")
    release: Sequence[str] = option("Import these files that were held back.", default=(), on_page=False)
    reject: Sequence[str] = option("Leave these out for good.", default=(), on_page=False)
    confined: bool = False
    """To the import roots, as any import from a page is."""
    phantoms: bool = False

    def validate(self, user: User | None) -> Self:
        source = sources.checked_source(self.source)
        name = checked_dataset_name(self.dataset, self.clinical, real=not self.phantoms)
        if self.in_place and (sources.own_incoming_folder(source) or archives_in(source)):
            raise UserError("An archive or an upload cannot be indexed where it lies. Let its files be copied.")
        return replace(self, source=storable(str(source)), dataset=name, confined=self.confined or bool(user))

    def title(self) -> str:
        return f"Import studies into {self.dataset}"

    def preview(self, user: User) -> dict[str, Any]:
        source, dataset = real_path(Path(), self.source), Dataset.objects.filter(name=self.dataset).first()
        with sample_of(source, confined=True) as tree:
            layout = keeping(layout_of(tree, self.layout), self.keep)
            facts = layout.facts(tree)
        return {
            "name": "Your upload" if source.is_dir() and sources.own_incoming_folder(source) else source.name,
            "layout": layout,
            "tree": tree,
            "endings": tree.endings.most_common(6),
            "facts": facts,
            "dataset": dataset,
            "clinical": self.clinical or (dataset and dataset.clinical),
        }

    def run(self, job: RunningJob) -> Result:
        path, remarks = real_path(Path(), self.source), Counter[str]()
        with sources.opened_source(job, path, self.confined) as (tree, not_unpacked):
            found = keeping(layout_of(tree, self.layout), self.keep)
            items = found.read(tree, remarks)
            first = list(islice(items, 1))  # A table that cannot be read fails here, before there is a dataset.
            run = start_run(
                job,
                self.dataset,
                self.source,
                self.clinical,
                not self.phantoms,
                layout=found.title,
                folder=storable(str(tree.root)),
            )
            job.log(f"Layout: {found.title}.")
            examine_older_images(job, Image.objects.filter(study__dataset=run.dataset))  # So that copies are known.
            ingestion = Ingestion(
                tree.root, ImageIngestion(run.dataset.clinical, self.in_place, set(self.release), set(self.reject))
            )
            Importer(job, run, tree, found, ingestion, self.split == "own", remarks).import_all(
                chain(first, items, not_unpacked)
            )
        if not run.files.filter(outcome=FileOutcome.HELD).exists():
            sources.remove_upload(path)
        if (
            unknown := len({*self.release, *self.reject})
            - run.files.filter(path__in={*self.release, *self.reject}).count()
        ):
            job.note(f"Decisions on paths that this import does not have (write them as it lists them): {unknown}.")
        _note_faults_of_own_split(job, run.dataset)
        return finish_run(job, run, remarks)


def plan_decisions(run: Import, release: Sequence[str], reject: Sequence[str]) -> Plan:
    """The import once more, with decisions on files that it held back. It reads only what is new."""
    return replace(ImportRequest.from_json(run.arguments), release=release, reject=reject).as_plan()


def _note_faults_of_own_split(job: RunningJob, dataset: Dataset) -> None:
    if not dataset.studies.filter(attributes__has_key="own split").exists():
        return
    if not dataset.studies.filter(split=Split.TEST).exists():
        job.note("The source's own split has no test studies. Evaluate on validation, or import anew split by patient.")
    if shared := dataset.patients.annotate(splits=Count("studies__split", distinct=True)).filter(splits__gt=1).count():
        job.note(f"Patients whom the source's own split puts into more than one split: {shared:,}.")


@launch_page(
    "attach-table", "Data", 12, "Attach a table", button="Attach", form=SourceForm,
    main=("dataset", "path", "sent", "keep"), preview="importing/attach_preview.html",
)  # fmt: skip
class AttachmentRequest(OnDataset, JobRequest):
    """Give imported studies their reports, notes or demographics, by accession number, study UID or patient id."""

    kind = "attach_table"

    source: str = option("A CSV, TSV or XLSX file, gzipped or not.", flag="TABLE", on_page=False)
    keep: Sequence[str] = keep_option()
    confined: bool = False

    def validate(self, user: User | None) -> Self:
        source = sources.checked_source(self.source)
        if source.is_dir():
            raise UserError("That is a folder, or several files. Attach one table at a time.")
        check_attachable(StudyTable(source, Counter(), self.keep))
        if not self.dataset.studies.exists():
            raise UserError(f"{self.dataset} has no studies to attach a table to. Import its images first.")
        return replace(self, source=storable(str(source)), confined=self.confined or bool(user))

    def title(self) -> str:
        return f"Attach a table to {self.dataset}"

    def preview(self, user: User) -> dict[str, Any]:
        source = real_path(Path(), self.source)
        return {"name": source.name, "facts": StudyTable(source, Counter(), self.keep).facts()}

    def run(self, job: RunningJob) -> Result:
        path, remarks = real_path(Path(), self.source), Counter[str]()
        job.progress("Reading the table")
        with sources.opened_source(job, path, self.confined):
            attachment = Attachment(self.dataset, StudyTable(path, remarks, self.keep), remarks)
        run = start_run(job, self.dataset.name, self.source, real=False, layout="Attached table")
        run.files.all().delete()
        for activity, steps in (("Matching rows", attachment.match()), ("Attaching", attachment.apply(run))):
            for unmatched in steps:
                list_as_skipped(run, unmatched)
                job.progress(activity)
        sources.remove_upload(path)
        summary = f"Rows: {attachment.rows:,}. Studies that they reached: {attachment.studies:,}. "
        return finish_run(job, run, remarks, summary) | {"attached": attachment.studies}


@launch_page("download-openi", "Data", 14, "Download Open-i", button="Download and import")
class OpeniRequest(IntoDataset):
    """No data of your own? Fetch NLM's public chest X-rays with their reports, and import them."""

    kind = "download_openi"

    dataset: str = option(CREDIT, default="openi")

    def validate(self, user: User | None) -> Self:
        return replace(self, dataset=checked_dataset_name(self.dataset, clinical=False))

    def title(self) -> str:
        return f"Download Open-i into {self.dataset}"

    def run(self, job: RunningJob) -> Result:
        folder = settings.FILE_STORE / "downloads" / "openi"
        for name in ARCHIVES:
            url, activity = f"{settings.OPENI_URL.rstrip('/')}/{name}", f"Downloading {name} (MB)"
            download(url, folder / name, lambda done, total: job.progress(activity, done >> 20, total >> 20))  # noqa: B023
        job.note(CREDIT)
        result = job.stage(ImportRequest(source=str(folder), dataset=self.dataset).plan())
        shutil.rmtree(folder)
        return result
