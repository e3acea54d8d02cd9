from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def detector_field() -> "models.ForeignKey[Any]":
    return models.ForeignKey(
        help_text="Whose scores it rests on.",
        null=True,
        on_delete=django.db.models.deletion.SET_NULL,
        related_name="+",
        to="inference.detector",
    )


class Migration(migrations.Migration):
    dependencies = [("inference", "0003_detectors"), ("training", "0003_sources")]

    operations = [
        migrations.AddField("hiddenrate", "detector", detector_field()),
        migrations.AddField("scarcheck", "detector", detector_field()),
        migrations.AddField(
            "run",
            "bands",
            models.JSONField(blank=True, help_text="The `Bands` of score that are its strata, if any.", null=True),
        ),
    ]
