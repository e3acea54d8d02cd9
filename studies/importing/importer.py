"""Importing a source into a dataset, batch by batch. A batch that is saved stays saved, so a second run goes on."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from django.conf import settings
from django.db import transaction

from jobs.running import RunningJob
from storage.batching import batches
from storage.store_lock import storing
from studies.importing.ingestion import Admitted, Ingestion
from studies.importing.layouts import Layout
from studies.importing.loose_reports import LooseReports
from studies.importing.models import FileOutcome, Import, SourceFile
from studies.importing.records import Item, LooseReport, Skipped, StudyRecord
from studies.importing.runs import list_as_skipped
from studies.importing.saving import save_studies
from studies.importing.tree import Tree
from studies.importing.waiting_reports import join_waiting
from studies.labels.models import LabelSetKind
from studies.labels.store import put_rows
from studies.models import Image, LabelSet, Study, StudyLabels
from studies.patients.registry import Registry
from studies.patients.withdrawals import WITHDRAWN, withdrawn_names

BATCH = 100
THREADS = min(4, os.cpu_count() or 1)


@dataclass
class Importer:
    job: RunningJob
    run: Import
    tree: Tree
    layout: Layout
    ingestion: Ingestion
    own_split: bool
    remarks: Counter[str]

    def __post_init__(self) -> None:
        self.reports = LooseReports(self.tree, self.run, self.remarks)

    def import_all(self, all_items: Iterable[Item]) -> None:
        self.run.files.filter(outcome__in=(FileOutcome.SKIPPED, FileOutcome.HELD)).delete()
        with ThreadPoolExecutor(THREADS) as threads:
            for items in batches(all_items, BATCH):
                with storing():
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
        earlier = {file.path: file for file in self.run.files.filter(path__in=paths).select_related("image__study")}
        admitted = [one for found in threads.map(self.ingestion.identify, records) for one in found]
        keys = self._patient_keys(admitted)
        for _ in threads.map(partial(self.ingestion.admit, earlier=earlier), admitted, keys):
            self.job.progress("Importing files", min(self.tree.used, self.tree.count), self.tree.count)
        return admitted

    def _patient_keys(self, admitted: list[Admitted]) -> list[str]:
        """For the headers of the copies. Nothing of a patient who has withdrawn is stored, even for a moment."""
        claims = [
            claim for one in admitted for claim in (one.claim, *(each.claim for each in (one.disputed or ())[:1]))
        ]
        registry = Registry(self.run.dataset, claims)
        for one in admitted:
            if registry.is_withdrawn(one.claim):
                one.refuse(WITHDRAWN)
            if one.disputed and registry.is_withdrawn(one.disputed[0].claim):
                one.disputed = None
        keys = []
        for one in admitted:
            one.claim = registry.without_placeholder(one.claim)
            keys.append(registry.enrol(one.claim).patient.key if one.claim.keys else one.record.patient_key)
        return keys

    def _save(self, admitted: list[Admitted]) -> None:
        self._refuse_erased_studies(admitted)
        wanted = [one for one in admitted if one.record.key and (one.imported or not one.record.needs_image)]
        saved = save_studies(self.run, wanted, self.own_split, self.remarks)
        self._save_labels([one.record for one in wanted if one.record.key in saved.studies], saved.studies)
        rows = {}
        for one in admitted:
            for file in one.files:
                if file.is_report and self.layout.has_loose_reports:
                    self.reports.add(file.path, is_structured=True)
                    continue
                if self.layout.has_loose_reports:
                    self.reports.notice_image(file.path, one.record.key or file.path)
                if file.image or file.outcome != FileOutcome.IMPORTED:
                    image = file.image if file.outcome == FileOutcome.IMPORTED else None
                    rows[file.path] = SourceFile(
                        run=self.run,
                        path=file.path,
                        outcome=file.outcome,
                        reason=file.reason,
                        stamp=file.stamp,
                        image=image,
                        handle=one.claim.person.handle,
                    )
        SourceFile.objects.bulk_create(
            rows.values(),
            update_conflicts=True,
            unique_fields=["run", "path"],
            update_fields=["outcome", "reason", "stamp", "image", "handle"],
        )
        list_as_skipped(self.run, saved.skipped)

    def _refuse_erased_studies(self, admitted: list[Admitted]) -> None:
        """Those that name no patient are known by their key or their pixels."""
        names = [
            (
                one,
                {
                    one.record.patient_key,
                    one.record.key,
                    *(file.image.pixel_digest for file in one.files if file.image),
                },
            )
            for one in admitted
            if not one.claim.person.id
        ]
        erased = withdrawn_names((name for _, own in names for name in own), self.run.dataset)
        for one in (one for one, own in names if own & erased):
            one.refuse(WITHDRAWN)

    def _save_labels(self, records: list[StudyRecord], studies: Mapping[str, Study]) -> None:
        for name in {name for record in records for name in record.labels}:
            source, labeler, findings = self.layout.label_sets[name.partition("/")[0]]
            label_set, _ = LabelSet.objects.get_or_create(
                dataset=self.run.dataset,
                name=name,
                defaults={
                    "source": source,
                    "kind": LabelSetKind.PUBLISHED,
                    "labeler": labeler,
                    "findings": list(findings),
                },
            )
            labels = {record.key: record.labels[name] for record in records if name in record.labels}
            if label_set.kind != LabelSetKind.PUBLISHED:
                remark = f"Studies whose mined labels were left out, since another label set is named {name}"
                self.remarks[remark] += len(labels)
                continue
            put_rows(label_set, (StudyLabels(study=studies[key], labels=own) for key, own in labels.items()))

    def _discard_refused_copies(self, admitted: list[Admitted]) -> None:
        """A file is stored before the database can say whether it fits its study."""
        for file in (file for one in admitted for file in one.files if file.outcome == FileOutcome.SKIPPED):
            is_copy = file.image and file.image.location.startswith("images/")
            if file.image and is_copy and not Image.objects.filter(digest=file.image.digest).exists():
                (settings.FILE_STORE / file.image.location).unlink(missing_ok=True)

    def _give_reports_to_studies(self) -> None:
        for _ in join_waiting(self.run, self.remarks):
            self.job.progress("Finding the reports' studies")
        for skipped in self.reports.join():
            self.job.progress("Finding the reports' studies")
            list_as_skipped(self.run, skipped)
