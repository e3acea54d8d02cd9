import pytest
from django.core.management import CommandError

from evaluation.models import Candidate
from inference.models import Activation, Draft, ReportModel, active_model
from jobs.models import Job
from tests.archives import SILENT, STATED, make_archive, scored
from tests.factories import make_dataset, make_label_set, make_study


@pytest.fixture
def ward(db):
    """Of four large hearts the reports state one. `timid` states the same one, and `keen` all four."""
    dataset = make_dataset()
    studies = [make_study(dataset, SILENT if number else STATED, split="test") for number in range(8)]
    truths = {study: {"cardiomegaly": "present" if number < 4 else "absent"} for number, study in enumerate(studies)}
    make_label_set(dataset, "radiologists", "image", truths, findings=["cardiomegaly"])
    for name, found in (("timid", 1), ("keen", 4)):
        model = ReportModel.objects.create(name=name, backbone="not/loaded", dataset=dataset)
        for number, study in enumerate(studies):
            Draft.objects.create(
                model=model, study=scored(model, study, 0.0), findings=(SILENT, STATED)[number < found]
            )
    return dataset


def evaluate(command, *arguments):
    command("evaluate", "--dataset", "ward", "--no-learned-scorers", "--models", *arguments)


def test_a_reason_is_needed_unless_an_evaluation_speaks_for_the_model(ward, command):
    def activate(*arguments):
        return command("activate", *arguments, "--dataset", ward)

    with pytest.raises(CommandError, match=r"keen was never evaluated.*write down the reason"):
        activate("keen", "--reason", " ")
    evaluate(command, "timid")
    assert "no validation study" in activate("timid")["notes"][0]
    evaluate(command, "keen", "--limit", 6)
    with pytest.raises(CommandError, match="never evaluated on the same studies as timid"):
        activate("keen")
    evaluate(command, "keen")
    Candidate.objects.filter(model__name="keen").update(leaked_patients=1)
    with pytest.raises(CommandError, match="never evaluated on patients that it was not fitted on"):
        activate("keen")
    Candidate.objects.update(leaked_patients=0)

    # Against the reports it would be the other way round.
    assert "higher than timid's 0.400" in activate("keen")["history"][0]["evidence"]
    with pytest.raises(CommandError, match="lower than keen's 1"):
        activate("timid")
    assert activate("timid", "--reason", "Keen's drafts are too long.")["active"] == "timid"

    assert [activate("--undo")["active"] for _ in range(3)] == ["keen", "timid", None]
    assert [each["reason"] for each in activate()["history"]] == ["Keen's drafts are too long.", "", ""]
    with pytest.raises(CommandError, match="nothing to undo"):
        activate("--undo")


def test_the_page_shows_both_models_and_a_stale_one_changes_nothing(ward, command, researcher_client, researcher):
    evaluate(command, "timid", "keen")
    first = ward.activations.create(model=ReportModel.objects.named("keen"))
    here = f"/datasets/{ward.pk}/drafting/"
    address = f"{here}activate/?model=timid"

    shown = researcher_client.get(address)
    _, _, figures = shown.context["comparison"].rows()[0]
    assert [each.value for each in figures] == pytest.approx([1.0, 0.4, -0.6])
    assert "−0.600" in shown.text

    assert researcher_client.post(address, {"seen": first.pk}).status_code == 422
    stale = researcher_client.post(address, {"reason": "A trial <b>"})
    assert "has changed meanwhile" in stale.text and "A trial &lt;b&gt;" in stale.text
    assert (
        "A trial &lt;b&gt;"
        in researcher_client.post(address, {"seen": first.pk, "reason": "A trial <b>"}, follow=True).text
    )
    second = Activation.objects.first()
    assert (second.model.name, second.created_by) == ("timid", researcher)

    for _ in range(2):
        researcher_client.post(f"{here}undo/", {"seen": second.pk})
    assert active_model(ward).name == "keen"
    assert Activation.objects.first().undone_by == researcher


def test_a_model_is_calibrated_where_it_was_trained_and_drafting_begins(command):
    _, model = make_archive()
    clinic = make_dataset("clinic")
    make_study(clinic)

    result = command("activate", model, "--dataset", clinic, "--reason", "A first trial.")

    assert result["notes"] == ["reader suggests cardiomegaly."]
    assert Job.objects.get(kind="draft_new").dataset_name == "clinic"
