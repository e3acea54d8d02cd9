from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("evaluation", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="evaluation",
            name="findings_read",
            field=models.JSONField(default=dict, help_text="{labeler: the findings that it looked for}"),
        ),
    ]
