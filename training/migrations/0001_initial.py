import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("inference", "0001_initial"),
        ("jobs", "0001_initial"),
        ("studies", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="HiddenRate",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("subtype", models.CharField(max_length=60)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("bbe", "From the images (BBE)"),
                            ("radiologists", "From radiologists"),
                            ("typed", "Typed in"),
                        ],
                        max_length=12,
                    ),
                ),
                ("stratify_by", models.CharField(blank=True, max_length=255)),
                ("stratum", models.TextField(blank=True, help_text="Empty for all studies.")),
                ("rate", models.JSONField(help_text="An Estimate.")),
                ("auc", models.JSONField(help_text="Of BBE's classifier: an Estimate.", null=True)),
                ("basis", models.TextField(blank=True, help_text="The counts behind it, in words.")),
                (
                    "doubt",
                    models.TextField(blank=True, help_text="Why the data do not support it. Empty where they do."),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "label_set",
                    models.ForeignKey(
                        help_text="Of the reports.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="hidden_rates",
                        to="studies.labelset",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        help_text="Its encoder.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="inference.reportmodel",
                    ),
                ),
                (
                    "reference",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="studies.labelset"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="PairSet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "subtypes",
                    models.JSONField(default=list, help_text="Once it is complete, only those that can be trained on."),
                ),
                ("options", models.JSONField(default=dict)),
                (
                    "fingerprint",
                    models.CharField(blank=True, help_text="Of all its inputs, the labels included.", max_length=64),
                ),
                ("notes", models.JSONField(default=list)),
                ("complete", models.BooleanField(default=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="pair_sets", to="studies.dataset"
                    ),
                ),
                (
                    "label_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="studies.labelset"
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        help_text="Empty: made from reports alone.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="pair_sets",
                        to="inference.reportmodel",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Pair",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("subtype", models.CharField(max_length=60)),
                (
                    "stratum",
                    models.CharField(
                        choices=[
                            ("labeled_tp", "Stated in the report"),
                            ("tn", "Denied by the report"),
                            ("unlabeled", "Not stated"),
                        ],
                        max_length=12,
                    ),
                ),
                ("sample", models.SmallIntegerField(default=-1, help_text="Which of the image's samples is the base.")),
                ("base", models.TextField()),
                ("with_finding", models.TextField()),
                ("without_finding", models.TextField()),
                ("usable", models.BooleanField(default=True, help_text="False once an audit has judged it unusable.")),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="%(class)ss", to="studies.study"
                    ),
                ),
                (
                    "pair_set",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pairs",
                        to="training.pairset",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="EditorAnswer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("prompt_digest", models.CharField(max_length=64)),
                ("answer", models.TextField(blank=True)),
                (
                    "pair_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="editor_answers",
                        to="training.pairset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Drop",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("subtype", models.CharField(max_length=60)),
                (
                    "stratum",
                    models.CharField(
                        choices=[
                            ("labeled_tp", "Stated in the report"),
                            ("tn", "Denied by the report"),
                            ("unlabeled", "Not stated"),
                        ],
                        max_length=12,
                    ),
                ),
                ("sample", models.SmallIntegerField(default=-1, help_text="Which of the image's samples is the base.")),
                ("base", models.TextField()),
                ("with_finding", models.TextField()),
                ("without_finding", models.TextField()),
                ("cause", models.CharField(max_length=20)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="%(class)ss", to="studies.study"
                    ),
                ),
                (
                    "pair_set",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="drops",
                        to="training.pairset",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Rollouts",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seed", models.PositiveBigIntegerField()),
                ("texts", models.JSONField()),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="rollouts", to="inference.reportmodel"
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
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.UUIDField(default=uuid.uuid4, unique=True)),
                (
                    "variant",
                    models.CharField(blank=True, help_text="What sets it apart within its launch.", max_length=100),
                ),
                (
                    "method",
                    models.CharField(
                        choices=[
                            ("sft", "SFT"),
                            ("pu-sft", "PU-SFT"),
                            ("dpo", "DPO"),
                            ("dr-dpo", "Dr-DPO"),
                            ("pu-dpo", "PU-DPO"),
                            ("grpo", "GRPO"),
                        ],
                        max_length=10,
                    ),
                ),
                ("settings", models.JSONField()),
                ("hidden_rates", models.JSONField(default=dict, help_text="{subtype: {stratum: rate}}")),
                ("notes", models.JSONField(default=list)),
                (
                    "outscored",
                    models.BooleanField(default=False, help_text="Another learning rate of its grid did better."),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="runs", to="studies.dataset"
                    ),
                ),
                ("fitted_patients", models.ManyToManyField(related_name="+", to="studies.patient")),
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
                    "label_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="studies.labelset"
                    ),
                ),
                (
                    "launch",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="runs", to="jobs.job"),
                ),
                (
                    "model",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="run",
                        to="inference.reportmodel",
                    ),
                ),
                (
                    "pair_set",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="training.pairset",
                    ),
                ),
                (
                    "start",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="inference.reportmodel"
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Sample",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seed", models.BigIntegerField()),
                ("number", models.SmallIntegerField()),
                ("text", models.TextField()),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="inference.reportmodel"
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
            name="ScarCheck",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("finding", models.CharField(max_length=40)),
                ("labeled", models.PositiveIntegerField()),
                ("hidden", models.PositiveIntegerField()),
                ("mmd2", models.FloatField(null=True)),
                ("p_value", models.FloatField(help_text="Empty where there are too few positives to test.", null=True)),
                (
                    "label_set",
                    models.ForeignKey(
                        help_text="Of the reports.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scar_checks",
                        to="studies.labelset",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        help_text="Its encoder.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="inference.reportmodel",
                    ),
                ),
                (
                    "reference",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="studies.labelset"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddConstraint(
            model_name="pairset",
            constraint=models.UniqueConstraint(
                condition=models.Q(("fingerprint", ""), _negated=True),
                fields=("fingerprint",),
                name="one_pair_set_per_inputs",
            ),
        ),
        migrations.AddIndex(
            model_name="pair",
            index=models.Index(fields=["pair_set", "id"], name="training_pa_pair_se_64f671_idx"),
        ),
        migrations.AddIndex(
            model_name="pair",
            index=models.Index(fields=["pair_set", "subtype", "id"], name="training_pa_pair_se_7198b7_idx"),
        ),
        migrations.AddConstraint(
            model_name="pair",
            constraint=models.UniqueConstraint(
                fields=("pair_set", "subtype", "study", "sample"), name="one_pair_per_base"
            ),
        ),
        migrations.AddConstraint(
            model_name="editoranswer",
            constraint=models.UniqueConstraint(fields=("pair_set", "prompt_digest"), name="one_answer_per_prompt"),
        ),
        migrations.AddIndex(
            model_name="drop",
            index=models.Index(fields=["pair_set", "cause", "id"], name="training_dr_pair_se_6f5294_idx"),
        ),
        migrations.AddConstraint(
            model_name="drop",
            constraint=models.UniqueConstraint(
                fields=("pair_set", "subtype", "study", "sample"), name="one_drop_per_base"
            ),
        ),
        migrations.AddConstraint(
            model_name="rollouts",
            constraint=models.UniqueConstraint(fields=("model", "study", "seed"), name="one_draw_per_seed"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(fields=("launch", "variant"), name="one_run_per_variant"),
        ),
        migrations.AddConstraint(
            model_name="sample",
            constraint=models.UniqueConstraint(fields=("model", "study", "seed", "number"), name="one_sample_per_draw"),
        ),
        migrations.AddConstraint(
            model_name="scarcheck",
            constraint=models.UniqueConstraint(
                fields=("label_set", "reference", "finding"), name="one_scar_check_per_finding"
            ),
        ),
    ]
