from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0007_source_file_handle"),
    ]

    operations = [
        migrations.AddField(
            model_name="labelset",
            name="skipped_digest",
            field=models.CharField(blank=True, help_text="Of the reports that got no row.", max_length=64),
        ),
    ]
