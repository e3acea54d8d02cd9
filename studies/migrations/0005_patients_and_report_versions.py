import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0004_derived_labels"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Conflict",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("record", "A row or report for another patient or study"),
                            ("labels", "Labels for another patient or study"),
                            ("namesake", "One id, and perhaps two people"),
                            ("correction", "A study that arrived again under another patient"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "differences",
                    models.JSONField(default=list, help_text="Empty where it fits several studies or patients alike."),
                ),
                (
                    "digest",
                    models.CharField(
                        db_index=True, help_text="Of what is held, so that it is held once.", max_length=32
                    ),
                ),
                (
                    "held",
                    models.JSONField(
                        default=dict, help_text="What applying it would join to the study, without identifiers."
                    ),
                ),
                (
                    "handle",
                    models.CharField(
                        blank=True, db_index=True, help_text="Of the patient whom it names.", max_length=16
                    ),
                ),
                ("origin", models.TextField(help_text="Its file or row. Like any path, it is for whoever imported.")),
                ("raised", models.DateTimeField(auto_now=True)),
                (
                    "state",
                    models.CharField(
                        choices=[("open", "Open"), ("applied", "Applied"), ("dismissed", "Dismissed")],
                        default="open",
                        max_length=10,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ReportVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField()),
                (
                    "digest",
                    models.CharField(
                        blank=True, help_text="Keyed, of the text as it came, identifiers and all.", max_length=32
                    ),
                ),
                ("is_addendum", models.BooleanField(default=False)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("preliminary", "Preliminary"),
                            ("unstated", "No status"),
                            ("final", "Final"),
                            ("corrected", "Corrected"),
                        ],
                        default="unstated",
                        max_length=12,
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("file", "Text file"),
                            ("manifest", "Manifest"),
                            ("collection", "Published collection"),
                            ("sr", "DICOM SR"),
                            ("table", "Attached table"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "written",
                    models.DateTimeField(
                        blank=True, help_text="As its source states, shifted like the study's date.", null=True
                    ),
                ),
                ("received", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="WaitingReport",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=32)),
                ("study_uid", models.CharField(blank=True, help_text="A digest, like `accession`.", max_length=32)),
                ("accession", models.CharField(blank=True, max_length=32)),
                (
                    "handle",
                    models.CharField(
                        blank=True, db_index=True, help_text="Of the patient whom it names.", max_length=16
                    ),
                ),
                ("held", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="WithdrawnName",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=32)),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="withdrawal",
            name="one_withdrawal_per_patient",
        ),
        migrations.AddField(
            model_name="identity",
            name="issuer",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="patient",
            name="handle",
            field=models.CharField(blank=True, db_index=True, help_text="The keyed digest of their id.", max_length=16),
        ),
        migrations.AddField(
            model_name="patient",
            name="person",
            field=models.JSONField(blank=True, default=dict, help_text="All that is known of them, as keyed digests."),
        ),
        migrations.AddField(
            model_name="study",
            name="time",
            field=models.TimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="withdrawal",
            name="handle",
            field=models.CharField(blank=True, db_index=True, help_text="As the patient had it.", max_length=16),
        ),
        migrations.AddField(
            model_name="withdrawal",
            name="issuer",
            field=models.CharField(
                blank=True, help_text="Keyed, so that a namesake is not kept out too.", max_length=16
            ),
        ),
        migrations.AlterField(
            model_name="patient",
            name="key",
            field=models.CharField(
                db_index=True, help_text="Their pseudonym, the same in every dataset.", max_length=255
            ),
        ),
        migrations.AddConstraint(
            model_name="withdrawal",
            constraint=models.UniqueConstraint(
                fields=("digest", "dataset_name", "issuer"), name="one_withdrawal_per_person"
            ),
        ),
        migrations.AddField(
            model_name="conflict",
            name="dataset",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="conflicts",
                to="studies.dataset",
            ),
        ),
        migrations.AddField(
            model_name="conflict",
            name="namesake",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="studies.patient",
            ),
        ),
        migrations.AddField(
            model_name="conflict",
            name="run",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="conflicts",
                to="studies.import",
            ),
        ),
        migrations.AddField(
            model_name="conflict",
            name="settled_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="conflict",
            name="study",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="conflicts",
                to="studies.study",
            ),
        ),
        migrations.AddField(
            model_name="conflict",
            name="twin",
            field=models.ForeignKey(
                blank=True,
                help_text="Where its new images went meanwhile.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="studies.study",
            ),
        ),
        migrations.AddField(
            model_name="reportversion",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="report_versions", to="studies.study"
            ),
        ),
        migrations.AddField(
            model_name="waitingreport",
            name="dataset",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="waiting_reports",
                to="studies.dataset",
            ),
        ),
        migrations.AddField(
            model_name="withdrawnname",
            name="withdrawal",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="names", to="studies.withdrawal"
            ),
        ),
        migrations.AddIndex(
            model_name="conflict",
            index=models.Index(fields=["dataset", "state", "id"], name="studies_con_dataset_1197a0_idx"),
        ),
        migrations.AddConstraint(
            model_name="conflict",
            constraint=models.UniqueConstraint(fields=("study", "digest"), name="one_conflict_per_claim"),
        ),
        migrations.AddConstraint(
            model_name="waitingreport",
            constraint=models.UniqueConstraint(fields=("dataset", "digest"), name="one_waiting_report_per_text"),
        ),
        migrations.AddConstraint(
            model_name="withdrawnname",
            constraint=models.UniqueConstraint(fields=("digest", "withdrawal"), name="one_name_per_withdrawal"),
        ),
    ]
