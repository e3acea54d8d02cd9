import numpy as np
import pytest
from django.core.management import CommandError

from inference.models import ReportModel
from tests.factories import make_dataset, make_image, make_study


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


def test_allowed_leakage_is_marked_on_every_figure(ward, model, evaluate, researcher_client):
    model.fitted_patients.add(ward.patients.first())
    result = evaluate("--allow-leakage")
    marks = {
        name: {figure.get("leaked") for scope in figures.values() for figure in scope.values()}
        for name, figures in {**result["figures"], "difference": result["differences"]["pu-dpo"]}.items()
    }
    assert marks == {"sft": {None}, "pu-dpo": {True}, "difference": {True}}
    url = f"/evaluations/{result['evaluation']}/text/"
    assert researcher_client.get(url).text.count('class="leaked"') == 2 * 5
    assert "pu-dpo (leaked) $-$ sft &" in researcher_client.get(url, {"latex": "overlap"}).text


def test_a_reference_that_gave_the_hidden_rates_is_pointed_out(ward, model, evaluate):
    model.rate_references.add(ward.label_sets.get())
    warning = "pu-dpo took its hidden rates from truth, the reference of these figures."
    assert warning in evaluate()["notes"]
    assert warning not in evaluate("--reference", "reports")["notes"]
