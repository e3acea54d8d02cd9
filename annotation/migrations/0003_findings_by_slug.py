from typing import Any

from django.db import migrations, models
from django.db.models import Case, Q, Value, When
from django.db.models.functions import Cast
from django.db.models.lookups import GreaterThan

BITS = {
    "pneumothorax": 9, "edema": 5, "consolidation": 6, "pneumonia": 7, "enlarged_cardiomediastinum": 1, "fracture": 12,
    "pleural_effusion": 10, "lung_lesion": 4, "lung_opacity": 3, "atelectasis": 8, "cardiomegaly": 2,
    "pleural_other": 11, "support_devices": 13, "no_finding": 0,
}  # fmt: skip


def bits_to_slugs(apps: Any, editor: Any) -> None:
    """Reviews that have a text are marked for ranking again, which a job then does with today's labeler."""
    bits = Cast("stated", models.IntegerField())
    slugs = [
        Case(When(GreaterThan(bits.bitand(1 << bit), 0), then=Value(f"{slug} ")), default=Value(""))
        for slug, bit in BITS.items()
    ]
    apps.get_model("annotation", "Review").objects.using(editor.connection.alias).update(
        stated=models.Func(Value(" "), *slugs, template="(%(expressions)s)", arg_joiner=" || "),
        acuity=Case(When(stated="0", then=32767), default="acuity", output_field=models.IntegerField()),
        ranked_by=Case(When(Q(draft=None, signed=None), then=Value("")), default=Value("bits")),
    )


def slugs_to_bits(apps: Any, editor: Any) -> None:
    bits: Any = sum(Case(When(stated__contains=f" {slug} ", then=1 << bit), default=0) for slug, bit in BITS.items())
    reviews = apps.get_model("annotation", "Review").objects.using(editor.connection.alias)
    reviews.update(stated=Cast(bits, models.TextField()))


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0002_seal_signed_reports"),
    ]

    operations = [
        migrations.AddField(
            model_name="review",
            name="ranked_by",
            field=models.CharField(blank=True, help_text="Their `urgency.triage_version`.", max_length=8),
        ),
        migrations.AlterField(
            model_name="decision",
            name="finding",
            field=models.CharField(max_length=40),
        ),
        migrations.AlterField(
            model_name="review",
            name="acuity",
            field=models.PositiveSmallIntegerField(default=32767, help_text="The rank of the most pressing of those."),
        ),
        migrations.AlterField(
            model_name="review",
            name="stated",
            field=models.TextField(
                blank=True, help_text="The findings of its draft or signed report, as `urgency.as_words`."
            ),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(fields=["ranked_by"], name="worklist_ranked_by"),
        ),
        migrations.RunPython(bits_to_slugs, slugs_to_bits),
    ]
