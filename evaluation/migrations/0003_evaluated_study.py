from typing import Any

import django.db.models.deletion
from django.db import migrations, models
from django.db.models import OuterRef, Subquery, Value
from django.db.models.functions import MD5, Coalesce, Concat


def record_sources(apps: Any, schema_editor: Any) -> None:
    """A stored evaluation is taken to be of its studies as they are now."""
    sources = (MD5("report__text"), "frontal_image__digest")
    report, image = (Coalesce(each, Value(""), output_field=models.CharField()) for each in sources)
    study = apps.get_model("studies", "Study").objects.filter(pk=OuterRef("study"))
    links = apps.get_model("evaluation", "EvaluatedStudy").objects.using(schema_editor.connection.alias)
    links.update(source_digest=Subquery(study.values(digest=MD5(Concat(report, Value("/"), image)))))


class Migration(migrations.Migration):
    dependencies = [("evaluation", "0002_findings_read"), ("studies", "0004_derived_labels")]

    operations = [
        # The table that linked evaluations to their studies gets a model.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="EvaluatedStudy",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        (
                            "evaluation",
                            models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="evaluation.evaluation"),
                        ),
                        (
                            "study",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="studies.study"
                            ),
                        ),
                    ],
                    options={"db_table": "evaluation_evaluation_studies", "unique_together": {("evaluation", "study")}},
                ),
                migrations.AlterField(
                    model_name="evaluation",
                    name="studies",
                    field=models.ManyToManyField(
                        related_name="evaluations", through="evaluation.EvaluatedStudy", to="studies.study"
                    ),
                ),
            ]
        ),
        migrations.AddField(
            model_name="evaluatedstudy",
            name="source_digest",
            field=models.CharField(blank=True, help_text="The study's `study_digest` at the time.", max_length=32),
        ),
        migrations.AddField(
            model_name="evaluatedstudy",
            name="outdated",
            field=models.BooleanField(default=False, help_text="The study has another now."),
        ),
        migrations.RunPython(record_sources, migrations.RunPython.noop),
    ]
