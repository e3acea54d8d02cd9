import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    """The tables exist already: `annotation` made them."""

    initial = True

    dependencies = [
        ("annotation", "0006_clinic_leaves"),
        ("inference", "0004_guidance"),
        ("studies", "0008_skipped_reports"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    taken_over = [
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
            options={
                "db_table": "annotation_sendonsigning",
            },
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
                "db_table": "annotation_addendum",
                "ordering": ["pk"],
            },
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
                    models.TextField(
                        blank=True, help_text="The findings of its draft or signed report, as `urgency.as_words`."
                    ),
                ),
                (
                    "suspected",
                    models.JSONField(
                        help_text="{urgent finding that no draft states: whose score it passes}", null=True
                    ),
                ),
                (
                    "acuity",
                    models.PositiveSmallIntegerField(
                        default=32767, help_text="The rank of the most pressing of those."
                    ),
                ),
                ("ranked_by", models.CharField(blank=True, help_text="Their `urgency.triage_version`.", max_length=8)),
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
            options={
                "db_table": "annotation_review",
            },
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
                        on_delete=django.db.models.deletion.CASCADE, related_name="rejection", to="reporting.review"
                    ),
                ),
            ],
            options={
                "db_table": "annotation_rejection",
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("finding", models.CharField(max_length=40)),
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
                        on_delete=django.db.models.deletion.CASCADE, related_name="decisions", to="reporting.review"
                    ),
                ),
            ],
            options={
                "db_table": "annotation_decision",
            },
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
            options={
                "db_table": "annotation_signedreport",
            },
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
                        to="reporting.addendum",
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
                        to="reporting.signedreport",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
                "db_table": "annotation_delivery",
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
                        on_delete=django.db.models.deletion.CASCADE, related_name="changes", to="reporting.signedreport"
                    ),
                ),
            ],
            options={
                "db_table": "annotation_change",
            },
        ),
        migrations.AddField(
            model_name="addendum",
            name="report",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="addenda", to="reporting.signedreport"
            ),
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
        migrations.AddIndex(
            model_name="review",
            index=models.Index(fields=["ranked_by"], name="worklist_ranked_by"),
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
    ]
    operations = [migrations.SeparateDatabaseAndState(state_operations=taken_over)]
