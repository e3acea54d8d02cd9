from typing import Any

from django.db import migrations, models
from django.db.models.functions import Lower


def find_codes(apps: Any, editor: Any) -> None:
    apps.get_model("inference.ReportModel").objects.using(editor.connection.alias).update(method=Lower("method"))


class Migration(migrations.Migration):
    dependencies = [
        ("inference", "0004_guidance"),
    ]

    operations = [
        migrations.AlterField(
            model_name="reportmodel",
            name="method",
            field=models.CharField(
                blank=True,
                choices=[
                    ("sft", "SFT"),
                    ("pu-sft", "PU-SFT"),
                    ("dpo", "DPO"),
                    ("dr-dpo", "Dr-DPO"),
                    ("pu-dpo", "PU-DPO"),
                    ("grpo", "GRPO"),
                    ("guided", "Guided"),
                ],
                max_length=20,
            ),
        ),
        migrations.RunPython(find_codes, migrations.RunPython.noop),
    ]
