from typing import Any

from django.db import migrations, models


def read_policy(apps: Any, editor: Any) -> None:
    rates = apps.get_model("training.HiddenRate").objects.using(editor.connection.alias)
    rates.filter(basis__endswith="; uncertain as unstated").update(uncertain_is_stated=False)


class Migration(migrations.Migration):
    dependencies = [
        ("training", "0004_detector_scores"),
    ]

    operations = [
        migrations.AddField(
            model_name="hiddenrate",
            name="band",
            field=models.JSONField(
                help_text="Of a band of score: its finding's `cuts`, and its `multiple` under SCAR.", null=True
            ),
        ),
        migrations.AddField(
            model_name="hiddenrate",
            name="uncertain_is_stated",
            field=models.BooleanField(default=True),
        ),
        migrations.RunPython(read_policy, migrations.RunPython.noop),
    ]
