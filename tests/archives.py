"""A dataset whose hearts a model can tell, and whose effusions it cannot."""

from inference.models import Preference, ReportModel
from tests.factories import make_dataset, make_label_set, make_study

STATED, SILENT, DENIED = "Mild cardiomegaly.", "The lungs are clear.", "No cardiomegaly."
FINDINGS = ["cardiomegaly", "pleural_effusion"]


def scored(model, study, heart, effusion=0.0):
    Preference.objects.create(
        model=model, study=study, scores={"cardiomegaly": heart, "pleural_effusion": effusion, "atelectasis": 0.0}
    )
    return study


def make_archive():
    """40 validation studies. Hearts 0 to 19 are normal and score their number; 20 to 39 are large and score 5 less.

    Every second large heart is stated. Effusions alternate, whatever their score.
    """
    dataset, truths = make_dataset(), {}
    model = ReportModel.objects.create(name="reader", backbone="not/loaded", dataset=dataset)
    for number in range(40):
        large = number >= 20
        study = make_study(dataset, STATED if large and number % 2 else SILENT, split="validation", key=f"v{number}")
        scored(model, study, number - 5.0 * large, effusion=number // 2)
        truths[study] = dict(zip(FINDINGS, ("present" if on else "absent" for on in (large, number % 2)), strict=True))
    make_label_set(dataset, "truth", "image", truths, findings=FINDINGS)
    return dataset, model
