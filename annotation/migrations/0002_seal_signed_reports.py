from django.db import migrations

from annotation.review.sealing import remove_seals, seal


class Migration(migrations.Migration):
    dependencies = [("annotation", "0001_initial")]

    operations = [
        migrations.RunPython(
            lambda _, editor: seal(editor.connection), lambda _, editor: remove_seals(editor.connection)
        )
    ]
