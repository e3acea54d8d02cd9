from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0014_tokens_and_benchmarks"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="patient",
            index=models.Index(condition=models.Q(("reserved", True)), fields=["id"], name="reserved_patients"),
        ),
    ]
