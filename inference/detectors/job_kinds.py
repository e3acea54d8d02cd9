from errors import UserError
from inference.detectors.detecting import detect_studies
from inference.detectors.models import Detector
from jobs.kinds import job_kind
from jobs.models import Plan, Queue, Result
from jobs.running import RunningJob
from studies.models import Dataset


def plan_detection(detector: Detector, dataset: Dataset, split: str = "all") -> Plan:
    title = f"Run {detector} over {dataset}" + ("" if split == "all" else f" ({split})")
    return detect.plan(title, detector_id=detector.pk, dataset_id=dataset.pk, split=split)


@job_kind("detect", Queue.GPU)
def detect(job: RunningJob, detector_id: int, dataset_id: int, split: str) -> Result:
    detector, dataset = Detector.objects.get(pk=detector_id), Dataset.objects.get(pk=dataset_id)
    if not (count := detect_studies(job, detector, dataset.studies.in_split(split))):
        raise UserError(f"{dataset} has no frontal image in the split “{split}”. Choose another split, or import some.")
    return {
        "detector": detector.name,
        "studies": count,
        "summary": f"{detector} has scores for {count:,} studies of {dataset}.",
        "url": detector.get_absolute_url(),
    }
