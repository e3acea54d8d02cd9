"""Importing a source into a dataset, batch by batch. A batch that is saved stays saved, so a second run goes on."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from django.conf import settings
from django.db import transaction

from jobs.batching import batches
from jobs.running import RunningJob
from studies.datasets.withdrawals import WITHDRAWN, withdrawn_among
from studies.importing.admission import Admission, Admitted
from studies.importing.layouts import Layout
from studies.importing.loose_reports import LooseReports
from studies.importing.models import Import, Outcome, SourceFile
from studies.importing.records import Item, LooseReport, Skipped, StudyRecord
from studies.importing.runs import list_as_skipped
from studies.importing.saving import save_reports, save_studies
from studies.importing.tree import Tree
from studies.labels.store import put_rows
from studies.models import Image, LabelSet, Study, StudyLabels

BATCH = 100
THREADS = min(4, os.cpu_count() or 1)


@dataclass
class Importer:
    job: RunningJob
    run: Import
    tree: Tree
    layout: Layout
    admission: Admission
    own_split: bool
    remarks: Counter[str]

    def __post_init__(self) -> None:
        self.reports = LooseReports(self.tree, self.run.dataset)

    def import_all(self, all_items: Iterable[Item]) -> None:
        self.run.files.filter(outcome__in=(Outcome.SKIPPED, Outcome.HELD)).delete()
        with ThreadPoolExecutor(THREADS) as threads:
            for items in batches(all_items, BATCH):
                admitted = self._admit(items, threads)
                with transaction.atomic():
                    self._save(admitted)
                self._discard_refused_copies(admitted)
        self._give_reports_to_studies()
        list_as_skipped(self.run, self.tree.left_over())
        self.run.dataset.patients.filter(studies=None).delete()

    def _admit(self, items: list[Item], threads: ThreadPoolExecutor) -> list[Admitted]:
        records = [item for item in items if isinstance(item, StudyRecord)]
        list_as_skipped(self.run, (item for item in items if isinstance(item, Skipped)))
        paths = [image.path for record in records for image in record.images]
        for path in (*paths, *(item.path for item in items if not isinstance(item, StudyRecord))):
            self.tree.use(path)
        for item in items:
            if isinstance(item, LooseReport):
                self.reports.add(item.path)
        stored = self.run.files.filter(path__in=paths).select_related("image__study__patient")
        earlier = {file.path: file for file in stored}
        admitted = []
        for one in threads.map(lambda record: self.admission.admit(record, earlier), records):
            admitted.append(one)
            self.job.progress("Importing files", min(self.tree.used, self.tree.count), self.tree.count)
        return admitted

    def _save(self, admitted: list[Admitted]) -> None:
        allowed = self._without_withdrawn(admitted)
        wanted = [one for one in allowed if one.record.key and (one.imported or not one.record.needs_image)]
        studies = save_studies(self.run.dataset, wanted, self.own_split, self.remarks)
        self._save_labels([one.record for one in wanted], studies)
        rows = {}
        for one in admitted:
            for file in one.files:
                if file.is_report and self.layout.has_loose_reports:
                    self.reports.add(file.path)
                    continue
                if self.layout.has_loose_reports:
                    self.reports.notice_image(file.path, one.record.key or file.path)
                if file.image or file.outcome != Outcome.IMPORTED:
                    image = file.image if file.outcome == Outcome.IMPORTED else None
                    rows[file.path] = SourceFile(
                        run=self.run,
                        path=file.path,
                        outcome=file.outcome,
                        reason=file.reason,
                        stamp=file.stamp,
                        image=image,
                    )
        SourceFile.objects.bulk_create(
            rows.values(),
            update_conflicts=True,
            unique_fields=["run", "path"],
            update_fields=["outcome", "reason", "stamp", "image"],
        )

    def _without_withdrawn(self, admitted: list[Admitted]) -> list[Admitted]:
        withdrawn = withdrawn_among((one.record.patient_key for one in admitted), self.run.dataset)
        for file in (file for one in admitted if one.record.patient_key in withdrawn for file in one.files):
            file.outcome, file.reason = Outcome.SKIPPED, WITHDRAWN
        return [one for one in admitted if one.record.patient_key not in withdrawn]

    def _save_labels(self, records: list[StudyRecord], studies: Mapping[str, Study]) -> None:
        for name in {name for record in records for name in record.labels}:
            source, labeler, findings = self.layout.label_sets[name.partition("/")[0]]
            label_set, _ = LabelSet.objects.get_or_create(
                dataset=self.run.dataset,
                name=name,
                defaults={"source": source, "labeler": labeler, "findings": list(findings)},
            )
            labels = {record.key: record.labels[name] for record in records if name in record.labels}
            if label_set.labeler != labeler:
                remark = f"Studies whose mined labels were left out, since another label set is named {name}"
                self.remarks[remark] += len(labels)
                continue
            put_rows(label_set, (StudyLabels(study=studies[key], labels=own) for key, own in labels.items()))

    def _discard_refused_copies(self, admitted: list[Admitted]) -> None:
        """A file is stored before the database can say whether it fits its study."""
        for file in (file for one in admitted for file in one.files if file.outcome == Outcome.SKIPPED):
            is_copy = file.image and file.image.location.startswith("images/")
            if file.image and is_copy and not Image.objects.filter(digest=file.image.digest).exists():
                (settings.FILE_STORE / file.image.location).unlink(missing_ok=True)

    def _give_reports_to_studies(self) -> None:
        for skipped in self.reports.match():
            self.job.progress("Finding the reports' studies")
            list_as_skipped(self.run, skipped)
        chosen = self.job.track("Saving reports", self.reports.chosen(), self.reports.count)
        for batch in batches(chosen, BATCH):
            with transaction.atomic():
                save_reports({study_id: text for study_id, text, _ in batch}, self.remarks)
            list_as_skipped(self.run, (other for _, _, others in batch for other in others))
