from typing import Any

from django.db import migrations, models
from django.db.models import Q

PUBLISHERS = (
    "CheXpert labeler", "CheXpert's radiologists", "NegBio", "NIH's text mining", "VinDr-CXR's radiologists",
    "PadChest's physicians and their model", "CheXpert labeler, adapted to Portuguese",
)  # fmt: skip
WORDING = {
    "labeler": Q(labeler__in=("rules", "chexbert", "llm")) & ~Q(labeler_version="") & ~Q(section=""),
    "table": Q(labeler="imported"),
    "published": Q(labeler__in=PUBLISHERS),
    "fusion": Q(labeler__startswith="fusion: "),
    "signed": Q(labeler="signed reports, read by rules", draft_in_view=True),
    "with_signed": Q(labeler="reports and signed reports", draft_in_view=True),
    "truth": Q(labeler="phantom generator"),
    **{
        method: Q(source="model", labeler__startswith=f"{method}: ")
        for method in ("classifier", "zero-shot", "detector", "probe", "preference")
    },
}


def find_kinds(apps: Any, editor: Any) -> None:
    for kind, wording in WORDING.items():
        apps.get_model("studies.LabelSet").objects.using(editor.connection.alias).filter(wording).update(kind=kind)


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0009_text_index"),
    ]

    operations = [
        migrations.AddField(
            model_name="labelset",
            name="kind",
            field=models.CharField(
                choices=[
                    ("readers", "Readers"),
                    ("labeler", "Labeler"),
                    ("table", "Table"),
                    ("published", "Came with a public dataset"),
                    ("fusion", "Fusion"),
                    ("signed", "Signed reports"),
                    ("with_signed", "Reports, with signed ones in their place"),
                    ("truth", "What was drawn on phantoms"),
                    ("classifier", "Classifier"),
                    ("zero-shot", "Zero Shot"),
                    ("detector", "Detector"),
                    ("probe", "Probe"),
                    ("preference", "Preference"),
                ],
                default="readers",
                max_length=12,
            ),
        ),
        migrations.RunPython(find_kinds, migrations.RunPython.noop),
    ]
