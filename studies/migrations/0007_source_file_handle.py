from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0006_first_report_versions"),
    ]

    operations = [
        migrations.AddField(
            model_name="sourcefile",
            name="handle",
            field=models.CharField(
                blank=True, help_text="Of the patient whom it names, for an erasure.", max_length=16
            ),
        ),
    ]
