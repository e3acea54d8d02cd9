from collections import Counter

import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from inference.models import Draft, ReportModel
from jobs.models import Job, Worker
from reporting.feedback.statistics import by_model, median_interval
from reporting.review.editing import ReportEdit
from reporting.review.enlisting import enlist
from reporting.review.signing import add_addendum, reject, sign
from studies.models import Identity, LabelSet, SignedText
from tests.factories import make_dataset, make_label_set, make_study, make_user
from training.models import Run

CLEAR, HEART, EFFUSION = "The lungs are clear.", "Mild cardiomegaly.", "Small left pleural effusion."


@pytest.fixture
def clinician(db):
    return make_user("clinician", is_clinician=True)


def drafted(model, study, text):
    return enlist(study, Draft.objects.create(model=model, study=study, findings=text))


def signed(review, clinician, text, seconds=30, simulated=False):
    return sign(review, clinician, ReportEdit(text, "", base=review.version, seconds=seconds), simulated)


def test_each_model_s_drafts_are_counted_and_simulated_ones_apart(clinician, command, researcher_client):
    dataset, model = make_dataset(), ReportModel.objects.create(name="writer")
    page = f"/datasets/{dataset.pk}/feedback/"

    def review(text):
        return drafted(model, make_study(dataset, image=False), text)

    signed(review(CLEAR), clinician, CLEAR, 10)
    suggested = review(EFFUSION)
    suggested.decisions.create(model=model, finding="cardiomegaly", probability=0.7, accepted=True, clinician=clinician)
    signed(suggested, clinician, HEART, 20)
    add_addendum(signed(review(CLEAR), clinician, CLEAR, 90), clinician, HEART)
    reject(review(HEART), clinician, "Another patient's heart")
    researcher_client.get(page)  # A first view is also logged.
    with CaptureQueriesContext(connection) as few:
        researcher_client.get(page)
    queries = len(few)
    review(HEART)
    signed(review(HEART), clinician, CLEAR, simulated=True)
    signed(enlist(make_study(dataset, image=False), detail="Lateral."), clinician, CLEAR, 120)

    real, simulated, by_hand = command("feedback", "--dataset", dataset)

    assert [real[fate]["value"] for fate in ("unchanged", "edited", "rejected")] == [0.5, 0.25, 0.25]
    assert (real["drafts"], real["signed"], real["median_seconds"]["value"]) == (4, 3, 20)
    assert {name: each["count"] for name, each in real["added"].items()} == {"cardiomegaly": 2}
    assert list(real["removed"]) == ["pleural_effusion"]
    assert real["suggestions"]["cardiomegaly"]["accepted"] == 1
    assert (simulated["simulated"], list(simulated["removed"])) == (True, ["cardiomegaly"])
    assert (by_hand["model"], by_hand["drafts"], by_hand["median_seconds"]["value"]) == (None, 0, 120)
    with CaptureQueriesContext(connection) as many:
        text = researcher_client.get(page).text
    assert len(many) == queries
    assert all(words in text for words in ("50.0%", "Simulated", "Another patient&#x27;s heart"))


def test_a_blinded_researcher_s_figures_leave_their_cases_out(clinician):
    dataset, model = make_dataset(), ReportModel.objects.create(name="writer")
    hidden, shown = (drafted(model, make_study(dataset, image=False), CLEAR) for _ in range(2))
    hidden.decisions.create(model=model, finding="cardiomegaly", probability=0.7, accepted=True, clinician=clinician)
    reject(hidden, clinician, "Too short")
    signed(hidden, clinician, HEART, 50)
    signed(shown, clinician, EFFUSION, 20.2)

    (own,) = by_model(dataset, dataset.studies.filter(pk=hidden.study_id).values("pk"))

    assert (own.fates, own.seconds, own.suggestions) == ({"edited": 1}, {20: 1}, {})
    assert own.changes == {True: {"pleural_effusion": 1}, False: {}}


def test_the_median_s_interval_is_the_sign_test_s():
    # The tables give the 6th and the 15th of 20 values, and no interval for five.
    assert vars(median_interval(Counter(range(1, 21)))) == {"value": 10.5, "low": 6, "high": 15, "reason": ""}
    assert median_interval({7: 4, 9: 1}).low is None


def test_signed_reports_are_a_reference_only_with_their_mark(clinician, command, researcher_client):
    dataset, model = make_dataset(clinical=True), ReportModel.objects.create(name="writer")
    study = make_study(dataset, CLEAR, split="test")
    Identity.objects.create(study=study, patient_name="Varga^Ilona")
    make_label_set(dataset, "signed", "image", {study: {}})
    signed(drafted(model, study, CLEAR), clinician, "Ilona Varga has cardiomegaly.", simulated=True)
    command("label", "--dataset", dataset)

    label_set = LabelSet.objects.get(name="signed-2")
    assert label_set.rows.get().labels == {"cardiomegaly": "present"}
    assert SignedText.objects.get().findings == "___ has cardiomegaly."
    assert study.report.findings == CLEAR
    reports, here = LabelSet.objects.get(name="rules").pk, f"/datasets/{dataset.pk}"
    evaluation = command(
        "evaluate", "--dataset", dataset, "--no-learned-scorers", "--reference", label_set, "--models", model
    )
    for address in (
        label_set.get_absolute_url(),
        study.get_absolute_url(),
        evaluation["url"],
        f"{evaluation['url']}&csv=targets",
        f"{here}/omissions/?reference={label_set.pk}",
        f"{here}/omissions.csv?reference={label_set.pk}",
        f"{here}/agreement.csv?sets={label_set.pk}&sets={reports}",
    ):
        text = researcher_client.get(address).text.lower()
        assert "written with a draft in view" in text and "simulated" in text, address
    with pytest.raises(CommandError, match="no independent reference"):
        command("hidden_rates", "--dataset", dataset, "--reference", label_set)


def texts_of(run):
    return sorted(example.responses[0] for example in run.folder.examples("train"))


def test_one_click_repeats_the_active_model_s_run_with_the_signed_reports(
    clinician, command, tiny_model, researcher_client
):
    dataset = make_dataset()
    overread, *_ = [make_study(dataset, CLEAR) for _ in range(6)]
    small = ["--steps", 1, "--batch", 2, "--validations", 0, "--studies", 3, "--no-condensed", "--no-balanced"]
    model = ReportModel.objects.named(command("train", "--dataset", dataset, "--method", "sft", *small)["model"])
    dataset.activations.create(model=model)
    signed(drafted(model, make_study(dataset, split="test"), CLEAR), clinician, "Rib fracture.")
    with pytest.raises(CommandError, match="never trained on"):
        command("retrain", "--dataset", dataset)
    signed(drafted(model, overread, CLEAR), clinician, HEART, simulated=True)
    add_addendum(signed(drafted(model, make_study(dataset), CLEAR), clinician, HEART), clinician, "No cardiomegaly.")

    Worker.objects.create(process="here", queues=["cpu", "gpu"], heartbeat=timezone.now())
    clicks = {researcher_client.post(f"/datasets/{dataset.pk}/feedback/retrain/").url for _ in range(2)}
    assert clicks == {Job.objects.get(kind="retrain").get_absolute_url()}
    command("retrain", "--dataset", dataset)  # It takes the queued job over.

    new, old = Run.objects.all()
    assert (new.method, new.start, new.settings) == (old.method, old.start, old.settings)
    corrected, *others = (text for text in texts_of(new) if "No cardiomegaly." in text)
    assert sorted({*texts_of(new)} - {corrected}) == [f"Findings: {HEART}", f"Findings: {CLEAR}"] and not others
    assert "studies: 2. They were written with a draft in view. Simulated ones: 1." in new.model.notes[-1]

    command("train", "--dataset", dataset, "--method", "sft", *small)
    assert texts_of(Run.objects.first()) == [f"Findings: {CLEAR}"] * 3


@pytest.mark.system
def test_a_dataset_with_signed_reports_alone_can_be_trained_on_by_sft_and_pu_dpo(clinician, command, tiny_model):
    dataset = make_dataset()
    dataset.activations.create(model=tiny_model)
    for text in (HEART, HEART, CLEAR, CLEAR):
        signed(enlist(make_study(dataset), detail="By hand."), clinician, f"{text} No rib fracture.")

    assert len(command("retrain", "--dataset", dataset, "--steps", 1)["losses"]) == 1
    flags = ["--labels", "reports+signed", "--hidden-rates", "cardiomegaly=0.2", "--steps", 1, "--validations", 0]
    model = command("train", "--dataset", dataset, "--method", "pu-dpo", *flags)["model"]
    signed(enlist(make_study(dataset), detail="By hand."), clinician, f"{HEART} A healed rib fracture.")

    command("retrain", "--dataset", dataset, "--model", model)

    new, old, _ = Run.objects.all()
    assert (new.method, new.start, new.hidden_rates) == ("pu-dpo", old.start, old.hidden_rates)
    assert [run.pair_set.pairs.filter(base__contains="healed").count() for run in (old, new)] == [0, 1]
