from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="job",
            name="one_stage_per_title",
        ),
        migrations.AddField(
            model_name="job",
            name="orphaned",
            field=models.BooleanField(default=False, help_text="What it made or needs has been deleted."),
        ),
        migrations.AddField(
            model_name="job",
            name="stage_key",
            field=models.TextField(blank=True, help_text="By which its parent finds it again."),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                condition=models.Q(("stage_key", ""), _negated=True),
                fields=("parent", "stage_key"),
                name="one_stage_per_key",
            ),
        ),
    ]
