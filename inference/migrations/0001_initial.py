import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("studies", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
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
            name="Activation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("evidence", models.TextField(blank=True, help_text="What evaluation said of the model at the time.")),
                ("reason", models.TextField(blank=True)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("undone", models.DateTimeField(blank=True, null=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="activations", to="studies.dataset"
                    ),
                ),
                (
                    "undone_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        blank=True,
                        help_text="Empty for no drafts.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="activations",
                        to="inference.reportmodel",
                    ),
                ),
            ],
            options={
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
        migrations.CreateModel(
            name="Calibration",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("finding", models.CharField(max_length=40)),
                ("slope", models.FloatField(default=0)),
                ("intercept", models.FloatField(default=0)),
                (
                    "threshold",
                    models.FloatField(default=1, help_text="The probability above which the finding is suggested."),
                ),
                ("specificity", models.FloatField(default=0.9, help_text="That the threshold was set for.")),
                (
                    "skilled",
                    models.BooleanField(default=False, help_text="Without evidence of skill nothing is suggested."),
                ),
                (
                    "evidence",
                    models.JSONField(
                        default=dict, help_text="AUC, sensitivity, counts, and the doubt if there is no skill."
                    ),
                ),
                (
                    "omission_rate",
                    models.FloatField(blank=True, help_text="Of the reports, by an image reference.", null=True),
                ),
                ("reference", models.TextField(blank=True, help_text="The labels that it was fitted to, in words.")),
                (
                    "against_reports",
                    models.BooleanField(default=False, help_text="They omit findings, so probabilities run low."),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="studies.dataset",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="calibrations",
                        to="inference.reportmodel",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("model", "finding"), name="one_calibration_per_finding")
                ],
            },
        ),
    ]
