import pytest
from django.core.management import CommandError

from inference.models import Draft, ReportModel
from studies.models import Image, Patient, Report, ReportVersion, Study
from tests.studies.images.dicom_factory import writing
from tests.studies.importing.files import picture, text
from tests.studies.patients.hospital import Hospital
from tests.workflows.department import all_files, all_rows

AS_STORED = "<p>FINDINGS: Quillfeather has an effusion.</p><p>Wexcombe was told on 3/14/24.</p>"


@pytest.mark.django_db(transaction=True)
def test_it_does_for_stored_studies_what_an_import_does(command, tmp_path, settings):
    hospital = Hospital(command, tmp_path)
    image = hospital.image(hospital.export(), StudyTime="2130", ReasonForStudy="Cough")
    hospital.take(text(image.with_suffix(".txt"), "Clear.").parent)
    Patient.objects.update(handle="", person={})
    Study.objects.update(
        time=None, clinical_notes="", attributes={"Attending": "Wexcombe, Ilsabet", "Ward": "B", "Arm": "2"}
    )
    for model in (Report, ReportVersion):
        model.objects.update(text=AS_STORED)
    Draft.objects.create(
        model=ReportModel.objects.create(name="m"), study=Study.objects.get(), findings="Odalys: clear."
    )

    assert command("deidentify", "--dataset", "ward")["would_drop"] == ["Arm", "Attending"]
    with pytest.raises(CommandError, match="No study has a column 'leg'"):
        command("deidentify", "--dataset", "ward", "--yes", "--keep", "leg")
    assert Report.objects.get().text == AS_STORED
    command("deidentify", "--dataset", "ward", "--yes", "--keep", "arm")

    (study,) = hospital.studies()
    assert " ".join(study["report"]["findings"].split()) == "___ has an effusion. ___ was told on ___."
    assert (study["attributes"], study["notes"]) == ({"Ward": "B", "Arm": "2"}, "Cough")
    assert f"{Study.objects.get().time:%H:%M}" == "21:30"
    stored = str(all_rows()).encode() + b"".join(all_files(settings.OVERREAD_HOME).values())
    assert not [word for word in (b"Quillfeather", b"Odalys", b"Wexcombe") if word in stored]


def test_images_with_text_are_listed_and_go_only_when_asked(command, tmp_path):
    hospital = Hospital(command, tmp_path)
    hospital.take(picture(hospital.export() / "a.png", writing("QUILLFEATHER")), "--release", "a.png")
    path, key = Image.objects.get().path, Study.objects.get().key
    assert command("deidentify", "--dataset", "ward", "--yes")["with_text"] == [key] and path.exists()
    command("deidentify", "--dataset", "ward", "--yes", "--remove-images")
    assert not path.exists() and hospital.studies()[0]["images"] == []
