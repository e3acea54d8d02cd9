from django.db import migrations

MOVED = ("Delivery", "Change", "Addendum", "SignedReport", "Decision", "Rejection", "Review", "SendOnSigning")


class Migration(migrations.Migration):
    """`reporting` takes over these tables as they are."""

    dependencies = [("annotation", "0005_detector_scores")]

    operations = [migrations.SeparateDatabaseAndState(state_operations=list(map(migrations.DeleteModel, MOVED)))]
