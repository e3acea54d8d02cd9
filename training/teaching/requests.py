"""Teaching a detector: foreseeing what readings would bring, and training it again once they are there."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from accounts.models import User
from errors import UserError
from inference.detectors.detecting import frontal_images
from inference.detectors.models import Detector
from inference.registry import free_name
from inference.requests import DETECTORS
from jobs.models import Job, Queue, Result
from jobs.running import RunningJob
from storage.shared_cache import shared_cache
from studies.findings import TARGET_FINDINGS, Label
from studies.images.screening import readable_studies
from studies.labels.defaults import needs_labelling, report_label_set
from studies.labels.requests import label_if_needed
from studies.models import Dataset, LabelSet, Patient, Source
from studies.patients.overlap import same_patients
from studies.requests import DATASETS, LABEL_SETS, OnDataset
from training.detectors.config import ENCODER, ITS_LAYERS, located
from training.detectors.requests import DetectorRequest
from training.detectors.targets import Said
from training.pairs.targets import learnable_studies
from training.readings import readings_of
from usecases.forms import launch_page
from usecases.requests import JobRequest, Request, option

if TYPE_CHECKING:
    from training.detectors.replaying import Replay

MOST_REPLAYED = 5000


@launch_page("replay-readings", "Training", 55, "Foresee what readings bring", main=("dataset", "reference", "budgets"))
class ReplayRequest(OnDataset, JobRequest):
    """Draw a detector's skill against the number of readings, with an existing reference standing in for them."""

    kind, queue = "replay_readings", Queue.GPU

    reference: LabelSet = option(rows=LABEL_SETS.where(source=Source.IMAGE, draft_in_view=False))
    budgets: Sequence[int] = option("Numbers of readings.", default=(0, 50, 100, 200), least=0)
    seeds: int = option(default=5, least=1, most=100)
    also: Sequence[Dataset] = option("Whose train splits the detector knows already.", default=(), rows=DATASETS)
    encoder: str = option("A hub name or a folder.", default=ENCODER)

    def validate(self, user: User | None) -> Self:
        if self.reference.source != Source.IMAGE or not set(TARGET_FINDINGS) & set(self.reference.findings):
            raise UserError(f"{self.reference} has no labels of the target findings on images. Choose a set that has.")
        for dataset in (self.dataset, *self.also):
            if not (report_label_set(dataset) or needs_labelling(dataset)):
                raise UserError(f"{dataset} has neither reports nor labels of reports. Import some.")
        return replace(self, budgets=sorted(set(self.budgets)), encoder=located(self.encoder))

    def title(self) -> str:
        return f"Replay the readings of {self.reference}"

    def run(self, job: RunningJob) -> Result:
        for dataset in (self.dataset, *self.also):
            label_if_needed(job, dataset)
        replay, steps = self.prepared(job), iter(range(self.seeds * 5))
        if (most := self.budgets[-1]) > (readable := replay.read.any(axis=1).sum() * 4 // 5):
            job.note(f"A fold has about {readable:,} studies to read, so {most:,} readings means all of them.")
        runs = [
            replay.scores(self.budgets, seed, lambda: job.progress("Replaying", next(steps), self.seeds * 5))
            for seed in range(self.seeds)
        ]
        summary, url = f"Replayed {self.reference} on {self.dataset}.", f"{self.dataset.get_absolute_url()}teaching/"
        return {"curve": replay.curve(runs), "reference": self.reference.marked_name, "summary": summary, "url": url}

    def prepared(self, job: RunningJob) -> "Replay":
        """The detector's heads alone are fitted. A fine-tuned network would take days."""
        import torch

        from inference.detectors.encoders import load_encoder
        from training.detectors.examples import said_of
        from training.detectors.head_fitting import new_heads
        from training.detectors.replaying import Replay

        findings = [finding for finding in TARGET_FINDINGS if finding in self.reference.findings]
        truths = dict(self.reference.rows.filter(outdated=False).values_list("study", "labels"))
        rows = []
        for dataset in dict.fromkeys((self.dataset, *self.also)):
            studies = dataset.studies.with_frontal() if dataset == self.dataset else learnable_studies(dataset)
            reports = report_label_set(dataset)
            assert reports
            own = list(
                reports.rows.filter(study__in=studies, outdated=False).select_related("study").order_by("study__key")
            )
            rows += [(reports, row) for row in sorted(own, key=lambda row: row.study_id not in truths)[:MOST_REPLAYED]]
        if self.also and same_patients(
            self.dataset, self.dataset.studies.all(), Patient.objects.filter(dataset__in=self.also)
        ):
            raise UserError(f"The other datasets share patients with {self.dataset}. Leave them out.")
        readable = readable_studies(job, sorted(row.study_id for _, row in rows))
        by_study = {row.study_id: (reports, row) for reports, row in rows}
        rows = [by_study[pk] for pk in sorted(readable)]
        answers = {Label.PRESENT: Said.READ_PRESENT, Label.ABSENT: Said.READ_ABSENT}
        read = [[answers.get(truths.get(row.study_id, {}).get(each), 0) for each in findings] for _, row in rows]
        if len({row.study.patient_id for (_, row), own in zip(rows, read, strict=True) if any(own)}) < 20:
            raise UserError(
                f"Fewer than 20 patients have an image, labels of the report and labels in {self.reference}."
            )
        encoder = load_encoder(self.encoder, None, ITS_LAYERS if self.encoder == ENCODER else (), shared_cache())
        grids = torch.cat(
            [encoder.encode(each).grids for each in frontal_images(job, "Encoding images", sorted(readable))]
        )
        heads = new_heads(grids[:: math.ceil(len(grids) / 1000)], len(findings))
        return Replay(
            torch.cat([heads.reduce(each) for each in grids.split(64)]),
            np.array([[said_of(reports, row.labels, each) for each in findings] for reports, row in rows], np.int8),
            np.array(read, np.int8),
            np.array([row.study.patient_id for _, row in rows]),
            np.unique([f"{row.study.dataset_id} {row.study.view == 'AP'}" for _, row in rows], return_inverse=True)[1],
        )


class TeachingRequest(Request):
    """Train a detector again, as it was trained, with the readings that there are now."""

    detector: Detector = option(flag="DETECTOR", rows=DETECTORS)

    def carry_out(self, user: User | None) -> Job:
        return cast(Job, self.training().submit(user))

    def training(self) -> DetectorRequest:
        lineage = self.detector.lineage
        datasets = [Dataset.objects.named(each["dataset"]) for each in lineage["label_sets"]]
        if sum(len(readings_of(dataset)) for dataset in datasets) <= lineage.get("readings", 0):
            raise UserError(
                f"There is no reading that {self.detector} has not learned from. Have some cases read first."
            )
        name = free_name(re.sub(r"-\d+$", "", self.detector.name), Detector.objects.all())
        return DetectorRequest(name=name, datasets=datasets, before=self.detector.name, **lineage["settings"])
