"""Which studies and labels a calibration may rest on."""

from errors import UserError
from evaluation.references.choices import image_references
from studies.datasets.models import StudyQuerySet
from studies.labels.defaults import report_label_set
from studies.models import Dataset, LabelSet, Source
from studies.splits import Split

SPECIFICITY = 0.9


def validation_studies(dataset: Dataset) -> StudyQuerySet:
    return dataset.studies.all().in_split(Split.VALIDATION)


def references_to_calibrate_by(dataset: Dataset, chosen: LabelSet | None = None) -> list[LabelSet]:
    """The chosen one alone. Else the fair image references with validation studies, best first, then the reports."""
    if chosen:
        if chosen.dataset != dataset or chosen.source == Source.MODEL:
            raise UserError(f"{chosen} holds no labels of {dataset}'s images or reports. Choose a label set that does.")
        if chosen.caution:
            raise UserError(f"{chosen.caution} Calibrate against another.")
    fair = [each for each in image_references(dataset) if not each.caution]
    candidates = [chosen] if chosen else [*fair, *filter(None, [report_label_set(dataset)])]
    return [each for each in candidates if each.rows.filter(study__in=validation_studies(dataset)).exists()]
