import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("studies", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ReportModel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255, unique=True)),
                (
                    "backbone",
                    models.TextField(blank=True, help_text="A hub name or a folder. Empty for drafts made elsewhere."),
                ),
                (
                    "image_size",
                    models.PositiveSmallIntegerField(blank=True, help_text="Empty for the backbone's own.", null=True),
                ),
                ("method", models.CharField(blank=True, max_length=20)),
                (
                    "adapter",
                    models.TextField(
                        blank=True, help_text="Its folder in the file store. It includes the parent's training."
                    ),
                ),
                (
                    "lineage",
                    models.JSONField(
                        default=dict, help_text="Label set, pairs, hidden rates, settings, seed and versions."
                    ),
                ),
                ("notes", models.JSONField(default=list, help_text="What whoever reads its results must know.")),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="models",
                        to="studies.dataset",
                    ),
                ),
                (
                    "fitted_patients",
                    models.ManyToManyField(
                        help_text="Those that its training, its hidden rates or its checkpoint choice saw.",
                        related_name="+",
                        to="studies.patient",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="children",
                        to="inference.reportmodel",
                    ),
                ),
                (
                    "rate_references",
                    models.ManyToManyField(
                        help_text="The image references that its hidden rates came from.",
                        related_name="+",
                        to="studies.labelset",
                    ),
                ),
            ],
            options={
                "verbose_name": "model",
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Preference",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("scores", models.JSONField(help_text="{finding: log π(with) − log π(without)}")),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="preferences", to="studies.study"
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="preferences",
                        to="inference.reportmodel",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("model", "study"), name="one_preference_per_model_and_study")
                ],
            },
        ),
        migrations.CreateModel(
            name="Draft",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("findings", models.TextField(blank=True)),
                ("impression", models.TextField(blank=True)),
                ("trace", models.TextField(blank=True, help_text="What a reasoning model wrote before its answer.")),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="drafts", to="studies.study"
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="drafts", to="inference.reportmodel"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("model", "study"), name="one_draft_per_model_and_study")
                ],
            },
        ),
    ]
