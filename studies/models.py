"""Django looks for models here; each workflow keeps its own."""

from studies.datasets.models import (
    Alias,
    Blinding,
    Dataset,
    Grant,
    Identity,
    Patient,
    Report,
    Study,
    Withdrawal,
    WithdrawnName,
)
from studies.findings.models import SiteFinding
from studies.images.models import Image
from studies.importing.models import Import, SourceFile
from studies.labels.models import LabelSet, LabelSetKind, SignedText, Source, StudyLabels
from studies.listening.models import AnnouncedMerge, RefusedMessage
from studies.pacs.models import Receipt, Schedule
from studies.patients.models import Conflict, WaitingReport
from studies.reports.models import ReportVersion

__all__ = [
    "Alias",
    "AnnouncedMerge",
    "Blinding",
    "Conflict",
    "Dataset",
    "Grant",
    "Identity",
    "Image",
    "Import",
    "LabelSet",
    "LabelSetKind",
    "Patient",
    "Receipt",
    "RefusedMessage",
    "Report",
    "ReportVersion",
    "Schedule",
    "SignedText",
    "SiteFinding",
    "Source",
    "SourceFile",
    "Study",
    "StudyLabels",
    "WaitingReport",
    "Withdrawal",
    "WithdrawnName",
]
