import numpy as np
import pytest
from django.core.management import CommandError

from evaluation.reports.leakage import leaked_patients
from inference.models import ReportModel
from studies.models import Image, Patient
from tests.factories import make_dataset, make_image, make_study
from tests.studies.importing.files import picture, radiograph


@pytest.fixture
def model(ward):
    return ReportModel.objects.get(name="pu-dpo")


def test_patients_of_an_ancestor_are_refused(ward, model, evaluate):
    model.parent = ReportModel.objects.create(name="parent", parent=ReportModel.objects.create(name="grandparent"))
    model.save()
    model.parent.parent.fitted_patients.set(ward.patients.all()[:2])
    with pytest.raises(CommandError, match=r"pu-dpo, its ancestors .* fitted on 2 of these patients"):
        evaluate()


def test_the_same_image_under_another_datasets_name_is_refused(ward, model, evaluate):
    pixels = np.eye(8, dtype=np.uint8)
    make_image(ward.studies.first(), pixels)
    copy = make_dataset("copy")
    model.fitted_patients.add(make_study(copy, patient="a stranger").patient)
    assert "leaked" not in evaluate()["figures"]["pu-dpo"]["micro_3"]["f1"]
    model.fitted_patients.add(make_study(copy, image=pixels, patient="a twin").patient)
    with pytest.raises(CommandError, match="fitted on 1 of these patients"):
        evaluate()


@pytest.mark.parametrize("flags", [(), ("--clinical",)])
def test_a_patients_later_study_in_another_dataset_is_refused(command, tiny_model, tmp_path, flags):
    radiograph(tmp_path / "2023" / "a.dcm", 1, patient=7)
    for study, patient in ((2, 7), (3, 8)):
        radiograph(tmp_path / "2024" / f"{study}.dcm", study, patient)
    command("import_studies", tmp_path / "2023", "--dataset", "2023")
    tiny_model.fitted_patients.set(Patient.objects.all())
    command("import_studies", tmp_path / "2024", "--dataset", "2024", *flags)
    with pytest.raises(CommandError, match="fitted on 1 of these patients"):
        command("evaluate", "--dataset", "2024", "--split", "all", "--models", tiny_model)


@pytest.mark.parametrize("dataset", ["ward", "elsewhere"])
def test_the_same_pixels_in_an_older_releases_other_file_are_refused(ward, model, evaluate, settings, dataset):
    pixels = np.random.default_rng(0).integers(0, 256, (32, 32), dtype=np.uint8)
    make_image(ward.studies.first(), pixels)
    fitted = make_study(ward if dataset == "ward" else make_dataset(dataset), patient="a twin", image=False)
    picture(settings.FILE_STORE / "twin.tiff", pixels)
    Image.objects.create(study=fitted, key="twin", digest="another", location="twin.tiff", view="PA")
    model.fitted_patients.add(fitted.patient)
    with pytest.raises(CommandError, match="fitted on 1 of these patients"):
        evaluate()


def test_a_collections_patient_numbers_hold_within_it_alone(model):
    datasets = {name: make_dataset(name) for name in ("NIH 1", "NIH 2", "Open-i")}
    for name, dataset in datasets.items():
        make_study(dataset, patient="211")
        dataset.imports.create(layout=name.split()[0])
    model.fitted_patients.set(datasets["NIH 1"].patients.all())
    assert [leaked_patients(model, each, each.studies.all()) for each in datasets.values()] == [1, 1, 0]


def test_allowed_leakage_is_marked_on_every_figure(ward, model, evaluate, researcher_client):
    model.fitted_patients.add(ward.patients.first())
    result = evaluate("--allow-leakage")
    marks = {
        name: {figure.get("leaked") for scope in figures.values() for figure in scope.values()}
        for name, figures in {**result["figures"], "difference": result["differences"]["pu-dpo"]}.items()
    }
    assert marks == {"sft": {None}, "pu-dpo": {True}, "difference": {True}}
    url = f"/evaluations/{result['evaluation']}/text/"
    assert researcher_client.get(url).text.count('class="leaked"') == 3 * 5  # Its line, and two differences.
    assert "pu-dpo (leaked) $-$ sft &" in researcher_client.get(url, {"latex": "overlap"}).text


def test_a_reference_that_gave_the_hidden_rates_is_pointed_out(ward, model, evaluate):
    model.rate_references.add(ward.label_sets.get())
    warning = "pu-dpo took its hidden rates from truth, the reference of these figures."
    assert warning in evaluate()["notes"]
    assert warning not in evaluate("--reference", "reports")["notes"]
