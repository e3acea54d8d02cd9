from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0006_clinic_leaves"),
    ]

    operations = [
        migrations.AddField(
            model_name="campaign",
            name="request",
            field=models.JSONField(help_text="With which somebody set it up.", null=True),
        ),
    ]
