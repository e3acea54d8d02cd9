import json

import pytest
from django.core.management import CommandError

from studies.models import Patient
from tests.factories import make_dataset, make_study
from training.pairs.targets import learnable_studies

BENCHMARK = {
    "CXR30_IM-1385": {"image_path": ["CXR30_IM-1385/0.png"], "context": "Cough", "section_impression": float("nan")},
    "p10000032_s50414267": {"image_path": ["files/p10/p10000032/s50414267/a.jpg"], "context": "", "report": "Clear."},
}


@pytest.fixture
def dataset(db):
    dataset = make_dataset()
    for key, patient in (("30", "P-A"), ("31", "P-A"), ("50414267", "10000032"), ("40", "P-B")):
        make_study(dataset, "Clear.", key=key, patient=patient)
    return dataset


@pytest.mark.parametrize(
    "listed", [json.dumps(BENCHMARK), "study\r\n30\r\n50414267\r\n", "study,fold\n30,1\ns50414267,1\n"]
)
def test_a_list_makes_its_patients_test_patients_here_and_untrainable_anywhere(dataset, command, tmp_path, listed):
    make_study(other := make_dataset("other"), "Clear.", patient="P-A")
    (path := tmp_path / "list.txt").write_text(listed)

    assert command("set_split", path, "--dataset", dataset)["moved"] == 3

    assert [study.key for study in learnable_studies(dataset)] == ["40"] and not learnable_studies(other)
    with pytest.raises(CommandError, match="stay in the test split"):
        command("set_split", path, "--dataset", dataset, "--split", "train")
    assert Patient.objects.filter(reserved=True).count() == 3


def test_a_list_of_patients_is_not_taken_for_one_of_studies(dataset, command, tmp_path):
    (path := tmp_path / "list.txt").write_text("study_id\n30\n")
    assert command("set_split", path, "--dataset", dataset)["unknown"] == 0
    path.write_text("patient_id\n40\n")
    with pytest.raises(CommandError, match="names no study"):
        command("set_split", path, "--dataset", dataset)


def test_a_submission_comes_in_and_goes_out_as_it_was(dataset, command, tmp_path):
    submitted = {key: record | {"model_prediction": f"Findings: Draft {key[:3]}."} for key, record in BENCHMARK.items()}
    (tmp_path / "theirs.json").write_text(json.dumps(submitted))
    (empty := tmp_path / "test.json").write_text(json.dumps(BENCHMARK))
    command("import_drafts", tmp_path / "theirs.json", "--dataset", dataset)
    export = ("export_drafts", "--dataset", dataset, "--model", "theirs", "--rexrank")

    submitted["CXR30_IM-1385"]["section_impression"] = None
    assert command(*export, empty) == submitted
    assert (
        command(*export)["30"].items()
        >= {"model_prediction": "Findings: Draft CXR.", "section_findings": "Clear."}.items()
    )

    empty.write_text(json.dumps(BENCHMARK | {"CXR40_IM-1": {"image_path": []}}))
    with pytest.raises(CommandError, match="1 of the file's 3 studies"):
        command(*export, empty)
