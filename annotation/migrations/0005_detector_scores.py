from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def scorer_field(to: str) -> "models.ForeignKey[Any]":
    return models.ForeignKey(
        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="overread_lists", to=to
    )


class Migration(migrations.Migration):
    dependencies = [("annotation", "0004_outdated_suspects"), ("inference", "0003_detectors")]

    operations = [
        migrations.AddField("overreadlist", "detector", scorer_field("inference.detector")),
        migrations.AlterField("overreadlist", "model", scorer_field("inference.reportmodel")),
        migrations.AddField(
            "review",
            "suspected",
            models.JSONField(help_text="{urgent finding that no draft states: whose score it passes}", null=True),
        ),
    ]
