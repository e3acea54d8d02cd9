import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("inference", "0001_initial"),
        ("studies", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Evaluation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("split", models.CharField(max_length=10)),
                ("limit", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "labelers",
                    models.JSONField(default=dict, help_text="{name: version} of those that have read every text."),
                ),
                (
                    "missing_scorers",
                    models.JSONField(default=dict, help_text="{metric: why it is missing, and how to get it}"),
                ),
                (
                    "choices",
                    models.JSONField(
                        default=dict, help_text="The reference, policy and so on that its page opens with."
                    ),
                ),
                ("notes", models.JSONField(default=list)),
                ("summary", models.TextField(blank=True)),
                ("finished", models.DateTimeField(blank=True, null=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="evaluations", to="studies.dataset"
                    ),
                ),
                ("studies", models.ManyToManyField(related_name="evaluations", to="studies.study")),
            ],
            options={
                "ordering": ["-finished"],
            },
        ),
        migrations.CreateModel(
            name="Method",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=60)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="quality_methods",
                        to="studies.dataset",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(help_text="SHA-256 of its pixels, which names its file.", max_length=64)),
                ("measures", models.JSONField(help_text="{feature: value}")),
                (
                    "image",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="versions", to="studies.image"
                    ),
                ),
                (
                    "method",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="versions", to="evaluation.method"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Candidate",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "leaked_patients",
                    models.PositiveIntegerField(default=0, help_text="Evaluated patients that it was fitted on."),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="inference.reportmodel"
                    ),
                ),
                (
                    "evaluation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="candidates",
                        to="evaluation.evaluation",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("evaluation", "model"), name="one_candidate_per_model")
                ],
            },
        ),
        migrations.CreateModel(
            name="Judgement",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "section",
                    models.CharField(
                        choices=[("report", "Whole report"), ("findings", "Findings"), ("impression", "Impression")],
                        max_length=12,
                    ),
                ),
                ("judge", models.CharField(max_length=20)),
                (
                    "digest",
                    models.CharField(
                        help_text="Of the judge's version and the texts; a change voids the row.", max_length=16
                    ),
                ),
                ("result", models.JSONField()),
                (
                    "evaluation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="judgements",
                        to="evaluation.evaluation",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="inference.reportmodel",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="studies.study"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["evaluation", "judge", "study", "section", "model"],
                        name="evaluation__evaluat_378872_idx",
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="method",
            constraint=models.UniqueConstraint(fields=("dataset", "name"), name="one_method_per_name"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("method", "image"), name="one_version_per_method"),
        ),
    ]
