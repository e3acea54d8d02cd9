import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from django.urls import reverse

from errors import UserError
from jobs.kinds import job_kind
from jobs.models import Plan, Queue, Result
from jobs.running import RunningJob
from studies.findings.store import site_vocabulary
from studies.importing.runs import checked_dataset_name
from studies.labelers import check_labeler, labeler_named
from studies.labels.importing import import_label_tables
from studies.labels.labelling import label_dataset, label_set_name
from studies.labels.store import IMPORTED
from studies.labels.tables import read_label_table
from studies.models import Dataset, LabelSet, Source
from studies.reports.sections import LABELLED_SECTIONS

FAMILIES = ("supervised", "zero-shot", "fine-tuned")


def plan_labelling(dataset: Dataset, labeler: str = "rules", section: str = "report") -> Plan:
    check_labeler(labeler)
    if section not in LABELLED_SECTIONS:
        raise UserError(f"A labeler cannot read the section {section!r}. Choose from {', '.join(LABELLED_SECTIONS)}.")
    if not dataset.studies.with_report().exists():
        raise UserError(f"The dataset {dataset} has no reports to label. Import them with `import_studies`.")
    name = label_set_name(labeler, section)
    if dataset.label_sets.filter(name=name, labeler=IMPORTED).exists():
        raise UserError(
            f"{dataset} has an imported label set {name!r}, which this would replace. Delete it on its page."
        )
    title = f"Label the {'reports' if section == 'report' else section} of {dataset} ({labeler})"
    kind = label_reports_by_model if labeler == "chexbert" else label_reports
    return kind.plan(title, dataset_id=dataset.pk, labeler=labeler, section=section)


def current_labels(job: RunningJob, label_set_id: int) -> LabelSet:
    """For a job that learns from them. An outdated set is made again where a labeler can, and noted otherwise."""
    label_set = LabelSet.objects.get(pk=label_set_id)
    if label_set.is_outdated and label_set.by_labeler:
        job.stage(plan_labelling(label_set.dataset, label_set.labeler, label_set.section))
        label_set.refresh_from_db()
    if label_set.is_outdated:
        job.note(f"{label_set.why_outdated} Meanwhile its labels of changed studies are left out.")
    return label_set


def _label(job: RunningJob, dataset_id: int, labeler: str, section: str) -> Result:
    return label_dataset(job, Dataset.objects.get(pk=dataset_id), labeler_named(labeler), section)


label_reports = job_kind("label_reports")(_label)
label_reports_by_model = job_kind("label_reports_by_model", Queue.GPU)(_label)


def plan_label_import(
    paths: Sequence[Path],
    dataset_name: str,
    source: str,
    name: str = "",
    family: str = "",
    replace: bool = False,
    uploaded: bool = False,
) -> Plan:
    dataset_name = checked_dataset_name(dataset_name, clinical=False, real=False)
    if family and source != Source.MODEL:
        raise UserError("Only a model's labels have a family. Leave it out, or choose the source `model`.")
    for path in paths:
        if not path.is_file():
            raise UserError(f"There is no file {path}. Give the path of each table, in CSV or XLSX.")
    what = paths[0].name[:80] if len(paths) == 1 else f"{len(paths)} label tables"
    files = [str(path.absolute()) for path in paths]
    return import_labels.plan(
        f"Import {what} into {dataset_name}",
        files=files,
        dataset_name=dataset_name,
        source=source,
        name=name.strip(),
        family=family,
        replace=replace,
        uploaded=uploaded,
    )


@job_kind("import_labels")
def import_labels(
    job: RunningJob,
    files: list[str],
    dataset_name: str,
    source: str,
    name: str,
    family: str,
    uploaded: bool,
    replace: bool = False,
) -> Result:
    vocabulary = site_vocabulary()
    tables = [
        read_label_table(Path(file), source == Source.MODEL, vocabulary)
        for file in job.track("Reading tables", files, len(files))
    ]
    job.progress("Saving labels")
    imported = import_label_tables(dataset_name, tables, source, name, family, replace)
    for file in files if uploaded else ():
        shutil.rmtree(Path(file).parent)  # It may hold identifiers. After a failure it stays, for a retry.
    for note in imported.notes:
        job.note(note)
    names = [label_set.name for label_set in imported.label_sets]
    return {
        "label_sets": names,
        "unmatched_rows": imported.unmatched,
        "skipped": [asdict(row) for row in imported.skipped],
        "conflicts": imported.conflicts,
        "summary": f"Imported into {dataset_name}: {', '.join(names)}.",
        "url": reverse("labels:list", args=[imported.label_sets[0].dataset_id]),
    }
