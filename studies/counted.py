from studies.counting.counts import DATASET_OF_STUDY, Counted, Each
from studies.models import Image, Patient, Report, SourceFile, Study, StudyLabels

STUDIES = Counted(
    Study,
    "r.dataset_id",
    {
        **{name: f"r.{name}" for name in ("split", "sex", "race", "insurance", "view")},
        "age": "r.age / 20 * 20",
        "frontal": "CASE WHEN r.frontal_image_id IS NOT NULL THEN r.split END",
        "attribute": Each("attributes", "substr(e.key, 1, 255)"),
    },
)
PATIENTS = Counted(Patient, "r.dataset_id")
IMAGES = Counted(Image, DATASET_OF_STUDY)
REPORTS = Counted(Report, DATASET_OF_STUDY)
LABELS = Counted(
    StudyLabels,
    "r.label_set_id",
    {
        "label": Each("labels", "e.key || ' ' || e.value"),
        "subtype": Each("subtypes", "e.value", of_list=True),
        "scored": Each("scores", "e.key"),
    },
)
FILES = Counted(
    SourceFile,
    "r.run_id",
    {
        "outcome": "r.outcome",
        "reason": "CASE WHEN r.outcome IN ('skipped', 'rejected') THEN substr(r.reason, 1, 400) END",
    },
)
