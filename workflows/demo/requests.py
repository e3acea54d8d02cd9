import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from django.conf import settings

from accounts.models import User
from errors import UserError
from jobs.models import Result
from jobs.running import RunningJob
from storage.batching import batches
from studies.datasets.lookup import find_studies
from studies.findings import TARGET_FINDINGS, Label
from studies.grants import own_dataset
from studies.importing.requests import ImportRequest
from studies.importing.runs import checked_dataset_name
from studies.labels.models import LabelSetKind
from studies.labels.requests import LabellingRequest
from studies.labels.store import put_rows
from studies.models import Dataset, Source, StudyLabels
from studies.requests import IntoDataset
from usecases.forms import launch_page
from usecases.requests import option
from workflows.demo.cases import SEEDS, PhantomCase, draw_case
from workflows.demo.report_writer import OMISSION_RATE

NAME = "demo"
STUDIES = 400
MOST_STUDIES = 250_000
DESCRIPTION = (
    f"Drawn phantoms, not patients. The reports omit {OMISSION_RATE:.0%} of the findings, completely at random. "
    "The label set “truth” holds what each image shows."
)


@launch_page("demo", "Data", 50, "Make the demo", button="Make the demo", main=("studies",))
class DemoRequest(IntoDataset):
    """Draw synthetic chest radiographs with known truth, and reports that omit some of it."""

    kind = "demo"

    dataset: str = option("Phantoms that it already has are not added again.", default=NAME)
    studies: int = option(default=STUDIES, least=1, most=MOST_STUDIES)
    seed: int = option("Another seed draws other phantoms.", default=0, least=0, most=SEEDS - 1)

    def validate(self, user: User | None) -> Self:
        name = checked_dataset_name(self.dataset, clinical=False, real=False)
        if Dataset.objects.filter(name=name, synthetic=False).exists():
            raise UserError(f"The dataset {name!r} holds real studies. Give the demo's dataset another name.")
        return replace(self, dataset=name)

    def title(self) -> str:
        return "Make the demo"

    def filed_under(self, user: User | None) -> str:
        return own_dataset(user, self.dataset, synthetic=True, description=DESCRIPTION).name if user else self.dataset

    def run(self, job: RunningJob) -> Result:
        dataset, _ = Dataset.objects.get_or_create(
            name=self.dataset, synthetic=True, defaults={"description": DESCRIPTION}
        )
        cases = [draw_case(self.seed, number) for number in range(self.studies)]
        folder = settings.FILE_STORE / "demo" / str(job.row.pk)
        imported = _imported(dataset, cases)
        if missing := [case for case in cases if case not in imported]:
            _draw(job, missing, folder)
        if folder.is_dir():
            job.stage(ImportRequest(source=str(folder), dataset=dataset.name, phantoms=True).plan())
            shutil.rmtree(folder)
        _keep_truth(dataset, _imported(dataset, cases))
        job.stage(LabellingRequest(dataset=dataset).plan())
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
        name="truth",
        defaults={
            "source": Source.IMAGE,
            "findings": TARGET_FINDINGS,
            "kind": LabelSetKind.TRUTH,
            "labeler": "phantom generator",
        },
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
