import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import annotation.campaigns.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("evaluation", "0001_initial"),
        ("studies", "0001_initial"),
        ("training", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Campaign",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("reader_study", "Reader study"),
                            ("adjudication", "Adjudication"),
                            ("pair_audit", "Pair audit"),
                            ("quality_scale", "Quality rating on a scale"),
                            ("quality_choice", "Quality rating by choice"),
                        ],
                        max_length=20,
                    ),
                ),
                ("name", models.CharField(max_length=120, unique=True)),
                ("instructions", models.TextField(blank=True)),
                ("seed", models.PositiveIntegerField(default=0)),
                ("readers_per_case", models.PositiveSmallIntegerField(help_text="Empty for every reader.", null=True)),
                ("simulated", models.BooleanField(default=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("closed", models.DateTimeField(null=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="campaigns", to="studies.dataset"
                    ),
                ),
                (
                    "parent",
                    models.OneToOneField(
                        help_text="The study that this adjudicates.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="adjudication",
                        to="annotation.campaign",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "stratum",
                    models.CharField(
                        blank=True, help_text="It tells of the report: never show a reader.", max_length=255
                    ),
                ),
                (
                    "needs_report",
                    models.BooleanField(default=False, help_text="Its readers also write findings and impression."),
                ),
                ("disputed", models.JSONField(default=list, help_text="In an adjudication, the findings to decide.")),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="cases", to="annotation.campaign"
                    ),
                ),
                (
                    "pair",
                    models.ForeignKey(
                        help_text="In an audit.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="cases",
                        to="training.pair",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="cases", to="studies.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("token", models.CharField(default=annotation.campaigns.models.new_token, max_length=64, unique=True)),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="invitations",
                        to="annotation.campaign",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Reader",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("locked", models.DateTimeField(help_text="From then on their answers are final.", null=True)),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="readers", to="annotation.campaign"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField(help_text="Its place in the reader's own order.")),
                ("opened", models.BooleanField(default=False, help_text="Until then it may go to another reader.")),
                ("flagged", models.BooleanField(default=False)),
                ("answers", models.JSONField(default=dict, help_text="As they stand on the page, submitted or not.")),
                ("seconds", models.FloatField(default=0, help_text="Spent on it so far.")),
                ("done", models.BooleanField(default=False, help_text="Submitted, and not changed since.")),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="assignments", to="annotation.case"
                    ),
                ),
                (
                    "reader",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="assignments", to="annotation.reader"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Reading",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("revision", models.PositiveIntegerField()),
                ("answers", models.JSONField()),
                ("skipped", models.BooleanField()),
                ("seconds", models.FloatField(help_text="Spent on the case up to this revision.")),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "assignment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="annotation.assignment",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="assignment",
            name="reading",
            field=models.OneToOneField(
                help_text="The latest revision: the one that counts.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="annotation.reading",
            ),
        ),
        migrations.CreateModel(
            name="ReaderStudy",
            fields=[
                (
                    "campaign_ptr",
                    models.OneToOneField(
                        auto_created=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        parent_link=True,
                        primary_key=True,
                        serialize=False,
                        to="annotation.campaign",
                    ),
                ),
                ("findings", models.JSONField()),
                (
                    "judged",
                    models.CharField(choices=[("image", "The image"), ("text", "The report's text")], max_length=10),
                ),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("both", "Both: samples every split"),
                            ("hidden-rates", "Hidden rates: samples train and validation"),
                            ("evaluation", "Evaluation: samples test"),
                        ],
                        max_length=20,
                    ),
                ),
                ("populations", models.JSONField(help_text="{stratum: how many studies its cases were drawn from}")),
                ("fewest_readings", models.PositiveSmallIntegerField(help_text="A reader with fewer does not count.")),
                (
                    "report_labels",
                    models.ForeignKey(
                        help_text="Those that its strata were drawn by.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="studies.labelset",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "reader studies",
            },
            bases=("annotation.campaign",),
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                (
                    "case",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="trial",
                        serialize=False,
                        to="annotation.case",
                    ),
                ),
                (
                    "left",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="evaluation.version"
                    ),
                ),
                (
                    "right",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="evaluation.version",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="reader",
            constraint=models.UniqueConstraint(fields=("campaign", "user"), name="one_reader_per_user"),
        ),
        migrations.AddConstraint(
            model_name="reading",
            constraint=models.UniqueConstraint(fields=("assignment", "revision"), name="one_reading_per_revision"),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.UniqueConstraint(fields=("reader", "case"), name="one_assignment_per_reader_and_case"),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.UniqueConstraint(fields=("reader", "position"), name="one_assignment_per_position"),
        ),
    ]
