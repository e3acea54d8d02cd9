import pytest

from errors import UserError
from studies.findings import Subtype
from tests.factories import make_dataset
from tests.training.wards import add_studies, labelled
from training.pairs.targets import choose_subtypes


def test_a_subtype_with_fewer_than_twenty_labeled_gives_way_to_its_finding(db):
    dataset = make_dataset()
    add_studies(dataset, ["Mild cardiomegaly. Small left effusion."] * 19 + ["Mild cardiomegaly."])
    add_studies(dataset, ["Small left effusion. Mild left atelectasis."], split="test")
    add_studies(dataset, ["Small left effusion."], image=False)
    subtypes, notes = choose_subtypes(dataset, labelled(dataset))
    assert list(map(str, subtypes)) == ["pleural_effusion", "cardiomegaly/mild"]
    assert "small left pleural effusion (19)" in notes[0]
    assert notes[1] == "Atelectasis is left out: no training report states it."


def test_a_researchers_choice_stands_however_rare(ward):
    subtypes, notes = choose_subtypes(ward, ward.label_sets.get(), ["cardiomegaly/mild"])
    assert subtypes == [Subtype("cardiomegaly", "mild")]
    assert "few labeled training studies (4)" in notes[0]


def test_reports_that_state_nothing_are_refused(db):
    dataset = make_dataset()
    add_studies(dataset, ["The lungs are clear."])
    with pytest.raises(UserError, match="no labeled positives"):
        choose_subtypes(dataset, labelled(dataset))
