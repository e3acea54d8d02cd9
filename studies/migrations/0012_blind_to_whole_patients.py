from typing import Any

from django.db import migrations
from django.db.models import Q


def blind_to_whole_patients(apps: Any, schema_editor: Any) -> None:
    """Readers who are at work are blinded to their cases' other studies and copies too."""
    Blinding, Study = (apps.get_model("studies", name) for name in ("Blinding", "Study"))
    database = schema_editor.connection.alias
    rows = Blinding.objects.using(database).values_list(
        "user", "reason", "study__patient", "study__patient__key", "study__frontal_image__digest"
    )
    for user, reason, patient, key, digest in list(rows):
        same = Q(patient=patient) if key.isdecimal() else Q(patient__key=key)
        studies = Study.objects.using(database)
        ids = {
            *studies.filter(same).values_list("pk", flat=True),
            *(studies.filter(images__digest=digest).values_list("pk", flat=True) if digest else ()),
        }
        Blinding.objects.using(database).bulk_create(
            [Blinding(user_id=user, study_id=pk, reason=reason) for pk in ids], ignore_conflicts=True
        )


class Migration(migrations.Migration):
    dependencies = [("studies", "0011_unread_share")]

    operations = [migrations.RunPython(blind_to_whole_patients, migrations.RunPython.noop)]
