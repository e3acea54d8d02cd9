"""Django looks for models here; each workflow keeps its own."""

from studies.datasets.models import Alias, Blinding, Dataset, Grant, Identity, Image, Patient, Report, Study
from studies.importing.models import Import, SourceFile
from studies.labels.models import LabelSet, SignedText, Source, StudyLabels

__all__ = [
    "Alias",
    "Blinding",
    "Dataset",
    "Grant",
    "Identity",
    "Image",
    "Import",
    "LabelSet",
    "Patient",
    "Report",
    "SignedText",
    "Source",
    "SourceFile",
    "Study",
    "StudyLabels",
]
