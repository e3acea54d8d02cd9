import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import annotation.campaigns.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("evaluation", "0001_initial"),
        ("inference", "0001_initial"),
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
            name="SendOnSigning",
            fields=[
                (
                    "dataset",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="studies.dataset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Addendum",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "uuid",
                    models.UUIDField(
                        default=uuid.uuid4, help_text="From its form, so that sending twice adds one.", unique=True
                    ),
                ),
                ("text", models.TextField()),
                ("signer_name", models.CharField(max_length=320)),
                ("signed", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "signer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "addenda",
                "ordering": ["pk"],
            },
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
            name="OverreadList",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("findings", models.JSONField()),
                ("calibrations", models.JSONField(help_text="{finding: its calibration when the list was made}")),
                ("size", models.PositiveIntegerField(default=0, help_text="How many reports were looked at.")),
                ("notes", models.JSONField(default=list)),
                ("finished", models.DateTimeField(null=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="overread_lists", to="studies.dataset"
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="overread_lists",
                        to="inference.reportmodel",
                    ),
                ),
                (
                    "report_labels",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="overread_lists",
                        to="studies.labelset",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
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
            name="Review",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "status",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "Draft"), (2, "Draft rejected"), (3, "No draft"), (4, "Signed")]
                    ),
                ),
                ("reason", models.TextField(blank=True, help_text="Why there is no draft.")),
                ("arrived", models.DateTimeField(default=django.utils.timezone.now)),
                ("signed", models.DateTimeField(null=True)),
                ("priority", models.PositiveSmallIntegerField(choices=[(0, "Urgent"), (1, "Routine")], default=1)),
                (
                    "stated",
                    models.PositiveIntegerField(
                        default=0, help_text="The findings of its draft or signed report, as bits."
                    ),
                ),
                (
                    "acuity",
                    models.PositiveSmallIntegerField(default=14, help_text="The rank of the most pressing of those."),
                ),
                ("claim_lapses", models.DateTimeField(null=True)),
                ("findings", models.TextField(blank=True)),
                ("impression", models.TextField(blank=True)),
                ("version", models.PositiveIntegerField(default=0, help_text="Rises with each change to the text.")),
                (
                    "tab",
                    models.CharField(blank=True, help_text="The browser tab that made the last change.", max_length=40),
                ),
                ("seconds", models.FloatField(default=0, help_text="Spent on it so far.")),
                (
                    "claimant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reviews",
                        to="studies.dataset",
                    ),
                ),
                (
                    "draft",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reviews",
                        to="inference.draft",
                    ),
                ),
                (
                    "seen_image",
                    models.ForeignKey(
                        help_text="By the model.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="studies.image",
                    ),
                ),
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="review", to="studies.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rejection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reason", models.TextField()),
                ("seconds", models.FloatField(default=0)),
                ("simulated", models.BooleanField(default=False)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "clinician",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rejections",
                        to="inference.reportmodel",
                    ),
                ),
                (
                    "review",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="rejection", to="annotation.review"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "finding",
                    models.CharField(
                        choices=[
                            ("no_finding", "No finding"),
                            ("enlarged_cardiomediastinum", "Enlarged cardiomediastinum"),
                            ("cardiomegaly", "Cardiomegaly"),
                            ("lung_opacity", "Lung opacity"),
                            ("lung_lesion", "Lung lesion"),
                            ("edema", "Edema"),
                            ("consolidation", "Consolidation"),
                            ("pneumonia", "Pneumonia"),
                            ("atelectasis", "Atelectasis"),
                            ("pneumothorax", "Pneumothorax"),
                            ("pleural_effusion", "Pleural effusion"),
                            ("pleural_other", "Pleural other"),
                            ("fracture", "Fracture"),
                            ("support_devices", "Support devices"),
                        ],
                        max_length=40,
                    ),
                ),
                ("probability", models.FloatField(help_text="As it was shown.")),
                ("accepted", models.BooleanField()),
                ("simulated", models.BooleanField(default=False)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "clinician",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decisions",
                        to="inference.reportmodel",
                    ),
                ),
                (
                    "review",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="decisions", to="annotation.review"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SignedReport",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, help_text="Names it outside Overread.", unique=True)),
                ("findings", models.TextField(blank=True)),
                ("impression", models.TextField(blank=True)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("unchanged", "Draft accepted unchanged"),
                            ("edited", "Draft edited"),
                            ("rejected", "Draft rejected, then written by hand"),
                            ("by_hand", "Written by hand"),
                        ],
                        max_length=10,
                    ),
                ),
                ("draft_findings", models.TextField(blank=True)),
                ("draft_impression", models.TextField(blank=True)),
                ("model_name", models.CharField(blank=True, max_length=255)),
                ("signer_name", models.CharField(max_length=320)),
                ("signed", models.DateTimeField(default=django.utils.timezone.now)),
                ("seconds", models.FloatField(default=0, help_text="Spent on the study until then.")),
                ("simulated", models.BooleanField(default=False, help_text="No person signed it.")),
                (
                    "draft",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="signed_reports",
                        to="inference.draft",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="signed_reports",
                        to="inference.reportmodel",
                    ),
                ),
                (
                    "signer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="signed_report", to="studies.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "next_try",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Empty once it is stored or given up.", null=True
                    ),
                ),
                ("tries", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("stored", models.DateTimeField(null=True)),
                (
                    "addendum",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="delivery",
                        to="annotation.addendum",
                    ),
                ),
                (
                    "sender",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "report",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="annotation.signedreport",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("finding", models.CharField(max_length=40)),
                ("added", models.BooleanField()),
                (
                    "report",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="annotation.signedreport",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="addendum",
            name="report",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="addenda", to="annotation.signedreport"
            ),
        ),
        migrations.CreateModel(
            name="Suspect",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("chance", models.FloatField(help_text="That it omits any of them.")),
                ("chances", models.JSONField(help_text="{unstated finding: the chance that it is on the image}")),
                ("denied", models.JSONField(default=list, help_text="Those of them that the report denies.")),
                (
                    "overread_list",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="suspects",
                        to="annotation.overreadlist",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="studies.study"
                    ),
                ),
            ],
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
                            ("overread", "The top of an overread list: a chosen sample, which feeds no hidden rate"),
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
        migrations.AddIndex(
            model_name="review",
            index=models.Index(
                condition=models.Q(("status__lt", 4)),
                fields=["priority", "arrived", "id", "status", "dataset", "stated", "study"],
                name="worklist_oldest",
            ),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(
                condition=models.Q(("status__lt", 4)),
                fields=["priority", "-arrived", "-id", "status", "dataset", "stated", "study"],
                name="worklist_newest",
            ),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(
                condition=models.Q(("status__lt", 4)),
                fields=["priority", "acuity", "arrived", "id", "status", "dataset", "stated", "study"],
                name="worklist_by_finding",
            ),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(
                condition=models.Q(("status__lt", 4)),
                fields=["priority", "status", "arrived", "id", "dataset", "stated", "study"],
                name="worklist_by_status",
            ),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(
                fields=["-signed", "-id", "dataset", "stated", "study", "arrived"], name="worklist_signed"
            ),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(fields=("review", "finding"), name="one_decision_per_finding"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("next_try__isnull", False)), fields=["next_try"], name="deliveries_due"
            ),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.UniqueConstraint(
                condition=models.Q(("addendum", None)), fields=("report",), name="one_first_delivery"
            ),
        ),
        migrations.AddConstraint(
            model_name="change",
            constraint=models.UniqueConstraint(fields=("report", "finding"), name="one_change_per_finding"),
        ),
        migrations.AddIndex(
            model_name="suspect",
            index=models.Index(fields=["overread_list", "-chance", "-id"], name="suspects_by_chance"),
        ),
    ]
