from django.db import migrations

# A stored report's source is not known. Where a table was attached it may be a correction, which only another replaces.
FIRST_VERSIONS = """
    INSERT INTO studies_reportversion (study_id, text, digest, is_addendum, status, source, received)
    SELECT report.study_id, report.text, '', FALSE, 'unstated',
        CASE WHEN dataset.id IN (SELECT dataset_id FROM studies_import WHERE layout = 'Attached table')
            THEN 'table' ELSE 'file' END,
        dataset.created
    FROM studies_report report
    JOIN studies_study study ON study.id = report.study_id
    JOIN studies_dataset dataset ON dataset.id = study.dataset_id
"""


class Migration(migrations.Migration):
    dependencies = [("studies", "0005_patients_and_report_versions")]

    operations = [migrations.RunSQL(FIRST_VERSIONS, migrations.RunSQL.noop)]
