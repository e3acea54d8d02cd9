"""Which studies a hidden rate may see."""

from evaluation.references.omissions import reference_studies
from inference.detectors.models import Detector
from jobs.models import Result
from studies.datasets.models import StudyQuerySet
from studies.models import LabelSet, Study
from training.pairs.targets import learnable_studies


def fitted_studies(result: Result) -> StudyQuerySet:
    """Those that the rates in a job's result were drawn from."""
    label_set = LabelSet.objects.get(pk=result["label_set"])
    training = learnable_studies(label_set.dataset).filter(pk__in=label_set.rows.values("study"))
    if result["reference"]:
        training |= reference_studies(LabelSet.objects.get(pk=result["reference"]))
    if detector := Detector.objects.filter(pk=result.get("detector") or 0).first():
        training |= Study.objects.filter(patient__in=detector.fitted_patients.values("pk"))
    return training
