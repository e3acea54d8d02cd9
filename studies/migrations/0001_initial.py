import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Dataset",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100, unique=True)),
                ("description", models.TextField(blank=True)),
                ("synthetic", models.BooleanField(default=False)),
                (
                    "clinical",
                    models.BooleanField(
                        default=False, help_text="Keeps its identifiers, and shows them to clinicians."
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "key",
                    models.CharField(
                        help_text="Its name in the dataset; never an identifier of a person.", max_length=255
                    ),
                ),
                (
                    "split",
                    models.CharField(
                        choices=[("train", "Train"), ("validation", "Validation"), ("test", "Test")], max_length=10
                    ),
                ),
                (
                    "view",
                    models.CharField(
                        blank=True, help_text="Of the frontal image: PA or AP, where known.", max_length=10
                    ),
                ),
                ("date", models.DateField(blank=True, null=True)),
                ("age", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("sex", models.CharField(blank=True, help_text="female, male or other", max_length=10)),
                ("race", models.CharField(blank=True, max_length=100)),
                ("insurance", models.CharField(blank=True, max_length=100)),
                ("clinical_notes", models.TextField(blank=True)),
                ("attributes", models.JSONField(blank=True, default=dict, help_text="Any other columns, as text.")),
                (
                    "dataset",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="studies",
                        to="studies.dataset",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "studies",
            },
        ),
        migrations.CreateModel(
            name="Image",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(db_index=True, max_length=255)),
                (
                    "location",
                    models.TextField(
                        help_text="Relative to the file store, or absolute for a file indexed where it lies."
                    ),
                ),
                (
                    "digest",
                    models.CharField(
                        db_index=True, help_text="SHA-256 of the content; caches are keyed by it.", max_length=64
                    ),
                ),
                (
                    "view",
                    models.CharField(blank=True, help_text="PA, AP, frontal or lateral, where known.", max_length=10),
                ),
                ("is_chest", models.BooleanField(default=True)),
                (
                    "frontal_score",
                    models.FloatField(
                        blank=True, help_text="Where no view is stated: how frontal it looks.", null=True
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Patient",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=255)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="patients", to="studies.dataset"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Identity",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="identity",
                        serialize=False,
                        to="studies.study",
                    ),
                ),
                ("patient_name", models.TextField(blank=True)),
                ("patient_id", models.TextField(blank=True)),
                ("birth_date", models.DateField(blank=True, null=True)),
                ("accession", models.TextField(blank=True)),
                ("study_uid", models.TextField(blank=True)),
                (
                    "date",
                    models.DateField(blank=True, help_text="The true one. The study's own is shifted.", null=True),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Report",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="report",
                        serialize=False,
                        to="studies.study",
                    ),
                ),
                ("text", models.TextField()),
                (
                    "findings",
                    models.TextField(blank=True, help_text="Also holds the body of a report that has no headings."),
                ),
                ("impression", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="SignedText",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="signed_text",
                        serialize=False,
                        to="studies.study",
                    ),
                ),
                ("text", models.TextField()),
                ("findings", models.TextField(blank=True)),
                ("impression", models.TextField(blank=True)),
                ("simulated", models.BooleanField(default=False)),
            ],
        ),
        migrations.AddField(
            model_name="study",
            name="frontal_image",
            field=models.ForeignKey(
                blank=True,
                help_text="The one that a model sees.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="studies.image",
            ),
        ),
        migrations.AddField(
            model_name="image",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="images", to="studies.study"
            ),
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.TextField()),
                ("folder", models.TextField(blank=True, help_text="What its files' paths are relative to.")),
                ("layout", models.CharField(max_length=100)),
                ("arguments", models.JSONField(default=dict, help_text="Of its latest job, to run it again.")),
                ("key_fingerprint", models.CharField(help_text="Of the key behind its pseudonyms.", max_length=20)),
                ("updated", models.DateTimeField(auto_now=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="imports", to="studies.dataset"
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        help_text="Or a command.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-updated"],
            },
        ),
        migrations.CreateModel(
            name="LabelSet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255)),
                (
                    "source",
                    models.CharField(
                        choices=[("report", "Report"), ("image", "Image"), ("model", "Model")], max_length=10
                    ),
                ),
                ("findings", models.JSONField(default=list, help_text="Those that it has an opinion on.")),
                ("labeler", models.CharField(blank=True, help_text="Who or what made the labels.", max_length=255)),
                ("labeler_version", models.CharField(blank=True, max_length=100)),
                (
                    "section",
                    models.CharField(
                        blank=True, help_text="What a labeler read: report, findings, impression.", max_length=12
                    ),
                ),
                (
                    "family",
                    models.CharField(
                        blank=True, help_text="Of a model: supervised, zero-shot or fine-tuned.", max_length=40
                    ),
                ),
                ("simulated", models.BooleanField(default=False)),
                (
                    "for_hidden_rates",
                    models.BooleanField(default=True, help_text="Whether training may take hidden rates from it."),
                ),
                (
                    "draft_in_view",
                    models.BooleanField(default=False, help_text="It rests on reports signed with a draft in view."),
                ),
                (
                    "chosen_sample",
                    models.BooleanField(default=False, help_text="Its studies were picked as likely omissions."),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="label_sets", to="studies.dataset"
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="study",
            name="patient",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="studies", to="studies.patient"
            ),
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("study_key", models.CharField(max_length=255)),
                ("patient_key", models.CharField(max_length=255)),
                (
                    "listed",
                    models.PositiveIntegerField(
                        help_text="How many instances it had. Empty if any is still owed.", null=True
                    ),
                ),
                ("instances", models.JSONField(default=list, help_text="The pseudonyms of those that were fetched.")),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="receipts", to="studies.dataset"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("minutes", models.PositiveIntegerField(help_text="Between two turns.")),
                ("search", models.JSONField(help_text="Its modalities and description.")),
                (
                    "since",
                    models.DateField(
                        help_text="The first day to look at. It moves on with each turn that leaves nothing."
                    ),
                ),
                ("next_turn", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "dataset",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="pull_schedule", to="studies.dataset"
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        help_text="The latest turn.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SourceFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.TextField()),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("imported", "Imported"),
                            ("skipped", "Skipped"),
                            ("held", "Held"),
                            ("rejected", "Rejected"),
                        ],
                        max_length=10,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                (
                    "stamp",
                    models.CharField(
                        blank=True, help_text="Size and time. While they hold, it is not read again.", max_length=60
                    ),
                ),
                (
                    "image",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="studies.image",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="files",
                        to="studies.import",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StudyLabels",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("labels", models.JSONField(default=dict, help_text="{finding: present | absent | uncertain}")),
                (
                    "subtypes",
                    models.JSONField(
                        default=list, help_text="Slugs of what is stated, with as much detail as is known."
                    ),
                ),
                (
                    "scores",
                    models.JSONField(default=dict, help_text="{finding: a model's score}, higher for likelier."),
                ),
                ("stratum", models.CharField(blank=True, help_text="Of a stratified sample.", max_length=255)),
                ("weight", models.FloatField(default=1.0, help_text="The inverse of the stratum's sampling fraction.")),
                (
                    "label_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="rows", to="studies.labelset"
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="labels", to="studies.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Withdrawal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(help_text="Keyed, of the patient's key.", max_length=32)),
                ("dataset_name", models.CharField(blank=True, help_text="Empty for every dataset.", max_length=100)),
                ("created", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("digest", "dataset_name"), name="one_withdrawal_per_patient")
                ],
            },
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("whole", models.BooleanField(default=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="grants", to="studies.dataset"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="grants", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "studies",
                    models.ManyToManyField(
                        blank=True, help_text="The user's cases as a reader.", related_name="+", to="studies.study"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("user", "dataset"), name="one_grant_per_dataset")],
            },
        ),
        migrations.CreateModel(
            name="Blinding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reason", models.CharField(help_text="What lifts it, such as `reader_study:3`.", max_length=60)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="blindings", to="studies.study"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("user", "study", "reason"), name="one_blinding_per_reason")
                ],
            },
        ),
        migrations.CreateModel(
            name="Alias",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("accession", "Accession"), ("uid", "Uid"), ("name", "Name"), ("path", "Path")],
                        max_length=10,
                    ),
                ),
                ("digest", models.CharField(max_length=32)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="aliases", to="studies.study"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("digest", "kind", "study"), name="one_alias_per_digest")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="image",
            constraint=models.UniqueConstraint(fields=("study", "key"), name="one_image_per_key"),
        ),
        migrations.AddConstraint(
            model_name="labelset",
            constraint=models.UniqueConstraint(fields=("dataset", "name"), name="one_label_set_per_name"),
        ),
        migrations.AddConstraint(
            model_name="labelset",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("for_hidden_rates", False),
                    models.Q(("chosen_sample", False), ("draft_in_view", False)),
                    _connector="OR",
                ),
                name="no_hidden_rate_from_biased_labels",
            ),
        ),
        migrations.AddIndex(
            model_name="study",
            index=models.Index(fields=["dataset", "id"], name="studies_stu_dataset_dfbfe5_idx"),
        ),
        migrations.AddIndex(
            model_name="study",
            index=models.Index(fields=["dataset", "split", "id"], name="studies_stu_dataset_61ee34_idx"),
        ),
        migrations.AddIndex(
            model_name="study",
            index=models.Index(
                condition=models.Q(("frontal_image", None)), fields=["dataset", "id"], name="without_frontal"
            ),
        ),
        migrations.AddConstraint(
            model_name="study",
            constraint=models.UniqueConstraint(fields=("dataset", "key"), name="one_study_per_key"),
        ),
        migrations.AddConstraint(
            model_name="patient",
            constraint=models.UniqueConstraint(fields=("dataset", "key"), name="one_patient_per_key"),
        ),
        migrations.AddConstraint(
            model_name="receipt",
            constraint=models.UniqueConstraint(fields=("dataset", "study_key"), name="one_receipt_per_study"),
        ),
        migrations.AddIndex(
            model_name="sourcefile",
            index=models.Index(fields=["run", "outcome", "id"], name="studies_sou_run_id_a10483_idx"),
        ),
        migrations.AddConstraint(
            model_name="sourcefile",
            constraint=models.UniqueConstraint(fields=("run", "path"), name="one_outcome_per_path"),
        ),
        migrations.AddConstraint(
            model_name="studylabels",
            constraint=models.UniqueConstraint(fields=("label_set", "study"), name="one_row_per_study"),
        ),
    ]
