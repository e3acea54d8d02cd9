import re
from typing import Any

from django.db import migrations, models

SENTENCES = [
    ("not_a_chest", "None of its images shows the chest."),
    ("no_frontal", "It has no frontal chest image."),
    ("looks_lateral", "No image states its view, and none looks frontal."),
    ("no_model", "No model that can draft was active when it arrived."),
    ("empty", "{} wrote an empty draft."),
    ("failed", "The draft failed: {}"),
    ("simulated", "Simulated: the model failed to write a draft."),
]


def find_codes(apps: Any, editor: Any) -> None:
    reviews = apps.get_model("reporting.Review").objects.using(editor.connection.alias)
    for reason in list(reviews.exclude(detail="").order_by().values_list("detail", flat=True).distinct()):
        for code, sentence in reversed(SENTENCES):
            if match := re.fullmatch("(.*)".join(map(re.escape, sentence.split("{}"))), reason, re.DOTALL):
                reviews.filter(no_draft="", detail=reason).update(no_draft=code, detail="".join(match.groups()))


def write_sentences(apps: Any, editor: Any) -> None:
    for review in apps.get_model("reporting.Review").objects.using(editor.connection.alias).exclude(no_draft=""):
        review.detail = dict(SENTENCES)[review.no_draft].format(review.detail)
        review.save(update_fields=["detail"])


class Migration(migrations.Migration):
    dependencies = [("reporting", "0001_initial")]

    operations = [
        migrations.RenameField("review", "reason", "detail"),
        migrations.AlterField("review", "detail", models.TextField(blank=True, help_text="Of why there is no draft.")),
        migrations.AddField("review", "no_draft", models.CharField(blank=True, choices=SENTENCES, max_length=16)),
        migrations.RunPython(find_codes, write_sentences),
    ]
