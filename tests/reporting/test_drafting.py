from contextlib import nullcontext

import numpy as np
import pytest
from django.core.management import CommandError
from django.utils import timezone
from PIL import Image as Pillow

from errors import EndpointError
from inference.generator import Answer
from inference.models import ReportModel
from jobs.models import Job, State, Worker
from reporting.drafting import requests as job_kinds
from reporting.drafting import starting
from reporting.models import Review
from reporting.review.models import NoDraft
from studies.importing.frontal import choose_frontal_images
from studies.models import Image
from tests.detectors import stored_detector
from tests.factories import make_dataset, make_image, make_study
from tests.hospital import run_jobs

PIXELS = np.random.default_rng(0).integers(0, 256, (64, 64), dtype=np.uint8)


class Server:
    """In place of a loaded model. It fails on the studies that a test names."""

    def __init__(self):
        self.failures, self.calls = {}, 0

    def answer(self, images, findings):
        self.calls += 1
        for image in images:
            if failure := self.failures.get(image.frontal.study.key) or self.failures.get("all"):
                raise failure
            yield [Answer(image, ["Findings: Large left pneumothorax."], dict.fromkeys(findings, 1.0))]


@pytest.fixture
def server(monkeypatch):
    server = Server()
    monkeypatch.setattr("inference.registry.load", lambda model: nullcontext(server))
    return server


@pytest.fixture
def ward(db):
    dataset = make_dataset()
    dataset.activations.create(model=ReportModel.objects.create(name="writer", backbone="not/loaded"))
    return dataset


def reasons():
    return {review.study.key: review.reason for review in Review.objects.all()}


def test_every_unreported_study_arrives_with_a_draft_or_the_reason(command, tiny_model, researcher_client):
    dataset = make_dataset()
    first, damaged, last = (make_study(dataset, key=key) for key in ("first", "damaged", "last"))
    sound = damaged.frontal_image.path.read_bytes()
    damaged.frontal_image.path.write_bytes(b"no picture")
    lateral, knee = (make_study(dataset, key=key, image=False) for key in ("lateral", "knee"))
    make_image(lateral, PIXELS, view="lateral")
    Image.objects.filter(pk=make_image(knee, PIXELS).pk).update(is_chest=False)
    Image.objects.filter(study=make_study(dataset, key="unstated")).update(view="", frontal_score=0.1)
    make_study(dataset, "Clear.", key="reported", split="test")
    make_study(dataset, key="labels alone", image=False)
    with pytest.raises(CommandError, match="no active model"):
        command("draft_new", "--dataset", dataset)
    dataset.activations.create(model=tiny_model)

    result = command("draft_new", "--dataset", dataset)

    assert [result[key] for key in ("drafted", "failed", "not_draftable")] == [2, 1, 3]
    found = reasons()
    assert found.pop("damaged").startswith("The draft failed: ")
    assert "cannot be read: study damaged." in result["notes"][0]
    assert found == {
        "first": "",
        "last": "",
        "lateral": NoDraft.NO_FRONTAL.label,
        "knee": NoDraft.NOT_A_CHEST.label,
        "unstated": NoDraft.LOOKS_LATERAL.label,
    }
    assert first.review.draft.model == tiny_model
    assert set(last.preferences.get().scores) == {"cardiomegaly", "pleural_effusion", "atelectasis"}

    make_image(lateral, PIXELS.T)
    choose_frontal_images([lateral.pk])
    damaged.frontal_image.path.write_bytes(sound)
    again = command("draft_new", "--dataset", dataset)
    assert (again["drafted"], again["not_draftable"]) == (1, 0)
    researcher_client.post("/admin/launch/draft-new/", {"dataset": dataset.name, "retry": "on", "reported": 5})
    run_jobs()
    assert {key for key, reason in reasons().items() if not reason} == {
        "first",
        "last",
        "lateral",
        "damaged",
        "reported",
    }


@pytest.fixture
def import_one(ward, command, tmp_path, django_capture_on_commit_callbacks):
    def run():
        for name in ("new", "old"):
            Pillow.fromarray(PIXELS if name == "new" else PIXELS.T).save(tmp_path / f"{name}.png")
        (tmp_path / "manifest.csv").write_text("image,view,report\nnew.png,PA,\nold.png,PA,The lungs are clear.\n")
        with django_capture_on_commit_callbacks(execute=True):
            return command("import_studies", tmp_path / "manifest.csv", "--dataset", ward)["job"]

    return run


def test_an_import_queues_its_drafting_as_it_ends(import_one, server):
    Worker.objects.create(process="here:1", queues=["drafts"], heartbeat=timezone.now())
    make_study(make_dataset("archive"))

    import_one()
    run_jobs()
    starting.draft_whatever_waits()

    job = Job.objects.get(kind="draft_new")
    assert (job.queue, job.dataset_name, job.state) == ("drafts", "ward", State.DONE)
    assert Review.objects.get().urgent


def test_the_scheduler_finds_what_no_import_queued_but_leaves_a_running_imports_studies(import_one, server):
    importing = Job.objects.filter(pk=import_one())
    importing.update(state=State.RUNNING)
    starting.draft_whatever_waits()
    assert not Job.objects.filter(kind="draft_new")

    importing.update(state=State.CANCELLED)
    starting.draft_whatever_waits()
    starting.draft_whatever_waits()
    run_jobs()
    assert Job.objects.get(kind="draft_new").result["drafted"] == 1


def test_a_study_that_arrives_during_a_turn_gets_the_next(ward, server, monkeypatch):
    make_study(ward)
    late = iter(["late"])
    monkeypatch.setattr(
        "inference.registry.load", lambda model: ([make_study(ward, key=key) for key in late], nullcontext(server))[1]
    )
    starting.draft_whatever_waits()
    run_jobs()
    assert set(reasons()) == {"s1", "late"}


def test_a_backlog_is_drafted_in_turns_with_the_newest_first(ward, server, monkeypatch):
    monkeypatch.setattr(job_kinds, "STUDIES_PER_TURN", 2)
    studies = [make_study(ward) for _ in range(5)]

    starting.draft_whatever_waits()
    run_jobs()

    assert [job.result["drafted"] for job in Job.objects.order_by("pk")] == [2, 2, 1]
    assert Review.objects.latest("pk").study == studies[0]


def test_a_server_that_is_down_holds_up_no_study_and_is_asked_again(ward, server):
    for _ in range(10):
        make_study(ward)
    server.failures["all"] = EndpointError("The server does not answer.")

    starting.draft_whatever_waits()
    run_jobs()

    assert set(reasons().values()) == {"The draft failed: The server does not answer."}
    assert server.calls == 4
    assert "writer cannot draft" in Job.objects.get().error
    Review.objects.filter(study__key="s1").update(findings="Begun by hand.")
    server.failures = {"s2": ZeroDivisionError()}
    starting.retry_recent_failures()
    run_jobs()
    assert [key for key, reason in sorted(reasons().items()) if reason] == ["s1", "s2"]
    assert "ZeroDivisionError" in Job.objects.first().log.first().text


def test_an_image_that_kills_the_worker_fails_alone(ward, server):
    for _ in range(3):
        make_study(ward)
    server.failures["s1"] = KeyboardInterrupt()
    starting.draft_whatever_waits()

    for deaths in (1, 2):
        with pytest.raises(KeyboardInterrupt):
            run_jobs()
        Job.objects.update(state=State.QUEUED, deaths=deaths)
    run_jobs()

    assert reasons() == {"s1": "The draft failed: the worker stopped before it was written.", "s2": "", "s3": ""}


def test_without_a_model_studies_come_by_hand_and_are_drafted_once_there_is_one(ward, server, command):
    command("activate", "--none", "--dataset", ward)
    make_study(ward)
    starting.draft_whatever_waits()
    run_jobs()
    assert reasons() == {"s1": NoDraft.NO_MODEL.label}

    command("activate", "--undo", "--dataset", ward)
    run_jobs()
    assert reasons() == {"s1": ""}


def test_the_datasets_detector_sees_new_studies_first_and_its_failure_costs_no_draft(command, ward, server):
    make_study(ward)
    stored_detector(ward)  # It has no weights.
    result = command("draft_new", "--dataset", ward)
    assert result["drafted"] == 1 and "The detector finder failed" in result["notes"][0]
