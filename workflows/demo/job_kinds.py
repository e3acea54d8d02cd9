import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from django.conf import settings

from errors import UserError
from jobs.kinds import job_kind
from jobs.models import Plan, Result
from jobs.running import RunningJob
from storage.batching import batches
from studies.datasets.lookup import find_studies
from studies.findings import TARGET_FINDINGS, Label
from studies.importing.job_kinds import plan_import
from studies.importing.runs import checked_dataset_name
from studies.labels.job_kinds import plan_labelling
from studies.labels.store import put_rows
from studies.models import Dataset, Source, StudyLabels
from workflows.demo.cases import SEEDS, PhantomCase, draw_case
from workflows.demo.report_writer import OMISSION_RATE

NAME = "demo"
TRUTH_LABELER = "phantom generator"
STUDIES = 400
MOST_STUDIES = 250_000
DESCRIPTION = (
    f"Drawn phantoms, not patients. The reports omit {OMISSION_RATE:.0%} of the findings, completely at random. "
    "The label set “truth” holds what each image shows."
)


def plan_demo(studies: int = STUDIES, seed: int = 0, dataset_name: str = NAME) -> Plan:
    if not 1 <= studies <= MOST_STUDIES:
        raise UserError(f"The demo cannot have {studies} studies. Ask for 1 to {MOST_STUDIES:,}.")
    if not 0 <= seed < SEEDS:
        raise UserError(f"{seed} cannot be a seed. Choose a whole number from 0 to {SEEDS - 1}.")
    dataset_name = checked_dataset_name(dataset_name, clinical=False, real=False)
    if Dataset.objects.filter(name=dataset_name, synthetic=False).exists():
        raise UserError(f"The dataset {dataset_name!r} holds real studies. Give the demo another name (--dataset).")
    return make_demo.plan("Make the demo", studies=studies, seed=seed, dataset_name=dataset_name)


@job_kind("demo")
def make_demo(job: RunningJob, studies: int, seed: int, dataset_name: str) -> Result:
    dataset, _ = Dataset.objects.get_or_create(name=dataset_name, synthetic=True, defaults={"description": DESCRIPTION})
    cases = [draw_case(seed, number) for number in range(studies)]
    folder = settings.FILE_STORE / "demo" / str(job.row.pk)
    imported = _imported(dataset, cases)
    if missing := [case for case in cases if case not in imported]:
        _draw(job, missing, folder)
    if folder.is_dir():
        job.stage(plan_import(folder, dataset.name, phantoms=True))
        shutil.rmtree(folder)
    _keep_truth(dataset, _imported(dataset, cases))
    job.stage(plan_labelling(dataset))
    total = dataset.studies.count()
    summary = f"The dataset {dataset} has {total:,} synthetic studies."
    return {"studies": total, "dataset": dataset.name, "summary": summary, "url": dataset.get_absolute_url()}


def _imported(dataset: Dataset, cases: list[PhantomCase]) -> dict[PhantomCase, int]:
    from workflows.demo.dicom_files import uid_of

    by_uid = {uid_of(case): case for case in cases}
    # An import that was stopped leaves images without their reports.
    whole = set(dataset.studies.with_report().values_list("pk", flat=True))
    return {by_uid[uid]: study_id for uid, study_id in find_studies(dataset, by_uid).items() if study_id in whole}


def _draw(job: RunningJob, cases: list[PhantomCase], folder: Path) -> None:
    from workflows.demo.dicom_files import write_case

    threads = min(os.cpu_count() or 1, 4)
    with ThreadPoolExecutor(threads) as pool:
        # In batches, so that a cancelled job leaves no queue of phantoms for the pool to finish.
        drawn = (
            _ for batch in batches(cases, 4 * threads) for _ in pool.map(partial(write_case, folder=folder), batch)
        )
        for done, _ in enumerate(drawn, 1):
            job.progress("Drawing phantoms", done, len(cases))


def _keep_truth(dataset: Dataset, study_ids: dict[PhantomCase, int]) -> None:
    truth, _ = dataset.label_sets.get_or_create(
        name="truth", defaults={"source": Source.IMAGE, "findings": TARGET_FINDINGS, "labeler": TRUTH_LABELER}
    )
    rows = (
        StudyLabels(
            study_id=study_id,
            labels={name: Label.PRESENT if case.subtype_of(name) else Label.ABSENT for name in TARGET_FINDINGS},
            subtypes=[subtype.slug for subtype in case.subtypes],
        )
        for case, study_id in study_ids.items()
    )
    put_rows(truth, rows)
