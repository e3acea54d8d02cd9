import json

import pytest
from django.core.management import CommandError

from studies.findings import BUILT_IN, SIZES, Finding
from studies.labelers.llm import instructions_for, read_answer
from tests.chat_server import chat_server
from tests.factories import make_dataset, make_study


def answer(details=(), **labels):
    return {"findings": dict.fromkeys(BUILT_IN.slugs, "unmentioned") | labels, "details": list(details)}


def detail(finding, grade, side):
    return {"finding": finding, "grade": grade, "side": side}


@pytest.fixture
def ward(db, settings, tmp_path):
    settings.CACHE_FOLDER = tmp_path
    dataset = make_dataset()
    for findings in ("Wet.", "Wet.", "Garble."):
        make_study(dataset, findings, image=False)
    return dataset


def test_grades_and_sides_become_subtypes():
    details = [
        detail("pleural_effusion", "mild", "left"),
        detail("pleural_effusion", "mild", "right"),
        detail("cardiomegaly", "severe", "left"),
        detail("edema", "mild", "not stated"),
    ]
    labels = {"pleural_effusion": "present", "cardiomegaly": "uncertain", "edema": "absent", "fracture": "present"}
    found = read_answer(json.dumps(answer(details, **labels)))
    assert found.labels == labels
    assert [each.slug for each in found.subtypes] == [
        "cardiomegaly/severe",
        "pleural_effusion/small/bilateral",
        "fracture",
    ]


def test_a_sites_finding_is_asked_for_and_graded_on_its_own_scale():
    vocabulary = BUILT_IN.with_finding(Finding("empyema", "Empyema", grades=SIZES, phrases=("pyothorax",)))
    assert "- empyema: Empyema, also written as pyothorax" in instructions_for(vocabulary)
    assert read_answer(json.dumps(answer()), vocabulary) is None
    found = read_answer(json.dumps(answer([detail("empyema", "severe", "left")], empyema="present")), vocabulary)
    assert [each.slug for each in found.subtypes] == ["empyema/large/left"]


@pytest.mark.parametrize(
    "malformed",
    [
        None,
        {},
        {"findings": {"edema": "present"}, "details": []},
        {"findings": [], "details": []},
        answer(edema="likely"),
        answer(edema=None),
        answer([detail("edema", "huge", "left")], edema="present"),
        answer(["edema"]),
    ],
)
def test_an_answer_outside_the_schema_is_not_read_as_unmentioned(malformed):
    assert read_answer(json.dumps(malformed)) is None


def test_malformed_answers_are_counted_and_only_they_are_asked_for_again(ward, settings, command):
    def script(request):
        return answer(edema="present") if request["messages"][1]["content"] == "Wet." else "I cannot say."

    with chat_server(script) as server:
        settings.LLM_URL = server.url
        result = command("label", "--dataset", "ward", "--labeler", "llm")
        first_run = [request["messages"][1]["content"] for request in server.requests]
        server.requests.clear()
        command("label", "--dataset", "ward", "--labeler", "llm")

    assert (result["labelled"], result["malformed"]) == (2, 1)
    assert "malformed" in result["notes"][0]
    assert sorted(first_run) == ["Garble.", "Garble.", "Wet."]
    assert {request["messages"][1]["content"] for request in server.requests} == {"Garble."}
    assert server.requests[0]["response_format"]["json_schema"]["schema"]["required"] == ["findings", "details"]
    label_set = ward.label_sets.get(name="llm")
    assert label_set.labeler_version.startswith("scripted+")
    assert dict(label_set.rows.values_list("study__key", "labels")) == {
        "s1": {"edema": "present"},
        "s2": {"edema": "present"},
    }


def test_another_model_does_not_get_the_first_ones_answers_and_its_failure_keeps_the_set(ward, settings, command):
    with chat_server(lambda request: answer(edema="present") if request["model"] == "good" else "?") as server:
        settings.LLM_URL, settings.LLM_MODEL = server.url, "good"
        command("label", "--dataset", "ward", "--labeler", "llm")
        settings.LLM_MODEL = "bad"
        with pytest.raises(CommandError, match="All 3 answers were malformed"):
            command("label", "--dataset", "ward", "--labeler", "llm")
    assert ward.label_sets.get().rows.count() == 3


def test_without_an_endpoint_the_setting_is_named(ward, settings, command):
    settings.LLM_URL = ""
    with pytest.raises(CommandError, match="Set OVERREAD_LLM_URL"):
        command("label", "--dataset", "ward", "--labeler", "llm")
