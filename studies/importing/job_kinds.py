import shutil
from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

from django.conf import settings
from django.db.models import Count

from errors import UserError
from jobs.kinds import job_kind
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
from studies.importing.stored_images import examine_older_images
from studies.importing.study_tables import StudyTable
from studies.importing.tree import real_path, storable
from studies.models import Dataset, Image
from studies.splits import Split


def plan_import(
    path: Path | str,
    dataset_name: str,
    *,
    layout: str = "",
    clinical: bool = False,
    in_place: bool = False,
    own_split: bool = True,
    confined: bool = False,
    phantoms: bool = False,
    release: Sequence[str] = (),
    reject: Sequence[str] = (),
    keep: Sequence[str] = (),
) -> Plan:
    """`confined` keeps the import under the import roots. `release` and `reject` decide on files that are held back."""
    source, name = sources.checked_source(path), checked_dataset_name(dataset_name, clinical, real=not phantoms)
    if layout and layout not in LAYOUTS:
        raise UserError(f"There is no layout {layout!r}. Choose from {', '.join(LAYOUTS)}.")
    if in_place and (sources.own_incoming_folder(source) or archives_in(source)):
        raise UserError("An archive or an upload cannot be indexed where it lies. Let its files be copied.")
    return import_studies.plan(
        f"Import studies into {name}",
        source=storable(str(source)),
        dataset=name,
        layout=layout,
        clinical=clinical,
        in_place=in_place,
        own_split=own_split,
        confined=confined,
        phantoms=phantoms,
        release=list(release),
        reject=list(reject),
        keep=list(keep),
    )


def plan_decisions(run: Import, release: Sequence[str], reject: Sequence[str]) -> Plan:
    """The import once more, with decisions on files that it held back. It reads only what is new."""
    arguments = run.arguments | {"release": list(release), "reject": list(reject)}
    return import_studies.plan(f"Import studies into {run.dataset}", **arguments)


@job_kind("import_studies")
def import_studies(
    job: RunningJob,
    source: str,
    dataset: str,
    layout: str,
    clinical: bool,
    in_place: bool,
    own_split: bool,
    confined: bool,
    release: list[str],
    reject: list[str],
    phantoms: bool = False,
    keep: Sequence[str] = (),
) -> Result:
    path, remarks = real_path(Path(), source), Counter[str]()
    with sources.opened_source(job, path, confined) as (tree, not_unpacked):
        found = keeping(layout_of(tree, layout), keep)
        items = found.read(tree, remarks)
        first = list(islice(items, 1))  # A table that cannot be read fails here, before there is a dataset.
        run = start_run(
            job, dataset, source, clinical, not phantoms, layout=found.title, folder=storable(str(tree.root))
        )
        job.log(f"Layout: {found.title}.")
        examine_older_images(job, Image.objects.filter(study__dataset=run.dataset))  # So that copies are known.
        ingestion = Ingestion(tree.root, ImageIngestion(run.dataset.clinical, in_place, set(release), set(reject)))
        Importer(job, run, tree, found, ingestion, own_split, remarks).import_all(chain(first, items, not_unpacked))
    if not run.files.filter(outcome=FileOutcome.HELD).exists():
        sources.remove_upload(path)
    if unknown := len({*release, *reject}) - run.files.filter(path__in={*release, *reject}).count():
        job.note(f"Decisions on paths that this import does not have (write them as it lists them): {unknown}.")
    _note_faults_of_own_split(job, run.dataset)
    return finish_run(job, run, remarks)


def _note_faults_of_own_split(job: RunningJob, dataset: Dataset) -> None:
    if not dataset.studies.filter(attributes__has_key="own split").exists():
        return
    if not dataset.studies.filter(split=Split.TEST).exists():
        job.note("The source's own split has no test studies. Evaluate on validation, or import anew split by patient.")
    if shared := dataset.patients.annotate(splits=Count("studies__split", distinct=True)).filter(splits__gt=1).count():
        job.note(f"Patients whom the source's own split puts into more than one split: {shared:,}.")


def plan_attachment(path: Path | str, dataset: Dataset, *, confined: bool = False, keep: Sequence[str] = ()) -> Plan:
    source = sources.checked_source(path)
    if source.is_dir():
        raise UserError("That is a folder, or several files. Attach one table at a time.")
    check_attachable(StudyTable(source, Counter(), keep))
    if not dataset.studies.exists():
        raise UserError(f"{dataset} has no studies to attach a table to. Import its images first.")
    title = f"Attach a table to {dataset}"
    return attach_table.plan(
        title, source=storable(str(source)), dataset=dataset.name, confined=confined, keep=list(keep)
    )


@job_kind("attach_table")
def attach_table(job: RunningJob, source: str, dataset: str, confined: bool, keep: Sequence[str] = ()) -> Result:
    path, remarks = real_path(Path(), source), Counter[str]()
    job.progress("Reading the table")
    with sources.opened_source(job, path, confined):
        attachment = Attachment(Dataset.objects.named(dataset), StudyTable(path, remarks, keep), remarks)
    run = start_run(job, dataset, source, real=False, layout="Attached table")
    run.files.all().delete()
    for activity, steps in (("Matching rows", attachment.match()), ("Attaching", attachment.apply(run))):
        for unmatched in steps:
            list_as_skipped(run, unmatched)
            job.progress(activity)
    sources.remove_upload(path)
    summary = f"Rows: {attachment.rows:,}. Studies that they reached: {attachment.studies:,}. "
    return finish_run(job, run, remarks, summary) | {"attached": attachment.studies}


def plan_download(dataset_name: str) -> Plan:
    name = checked_dataset_name(dataset_name, clinical=False)
    return download_openi.plan(f"Download Open-i into {name}", dataset=name)


@job_kind("download_openi")
def download_openi(job: RunningJob, dataset: str) -> Result:
    folder = settings.FILE_STORE / "downloads" / "openi"
    for name in ARCHIVES:
        url, activity = f"{settings.OPENI_URL.rstrip('/')}/{name}", f"Downloading {name} (MB)"
        download(url, folder / name, lambda done, total: job.progress(activity, done >> 20, total >> 20))  # noqa: B023
    job.note(CREDIT)
    result = job.stage(plan_import(folder, dataset))
    shutil.rmtree(folder)
    return result
