import numpy as np
import pytest
import torch

from jobs.inline import run_inline
from jobs.models import Job
from studies.models import Report
from tests.detectors import effusion_ward
from tests.factories import make_label_set
from training.detectors.replaying import Replay
from training.detectors.requests import DetectorRequest


@pytest.fixture
def misreported(db, command):
    """Its reports state the left effusions alone. `read` has all of them."""
    dataset = effusion_ward(train=90, validation=24, test=0)
    Report.objects.filter(findings__contains="right").update(
        text="The lungs are clear.", findings="The lungs are clear."
    )
    Report.objects.filter(study__attributes__effusion="left").update(text="Left effusion.", findings="Left effusion.")
    return dataset


def add_readings(dataset):
    seen = {
        each: {"pleural_effusion": "present" if each.attributes["effusion"] else "absent"}
        for each in dataset.studies.all()
    }
    return make_label_set(dataset, "read", "image", seen, ["pleural_effusion"])


def test_the_page_trains_again_and_shows_what_the_readings_brought(
    misreported, command, tiny_encoder, researcher_client
):
    command("train_detector", "--dataset", misreported, "--name", "finder", "--encoder", tiny_encoder)
    here = f"/datasets/{misreported.pk}/teaching/"
    assert "no reading that finder has not learned from" in researcher_client.post(f"{here}train/", follow=True).text
    add_readings(misreported)

    researcher_client.post(f"{here}train/")
    run_inline(DetectorRequest.from_json(Job.objects.get(state="queued").arguments).as_plan(), dataset_name="ward")

    before, after = researcher_client.get(here).context["rounds"]
    assert [(each.detector.name, each.readings) for each in (before, after)] == [("finder", 0), ("finder-2", 90)]
    assert after.gain.low > 0 and after.auc.value > 0.95


def test_a_replay_draws_the_curve(misreported, command, tiny_encoder, researcher_client):
    add_readings(misreported)
    asked = ("--dataset", misreported, "--reference", "read", "--encoder", tiny_encoder, "--seeds", 1)

    curve = command("replay_readings", *asked, "--budgets", 0, 40)

    auc = {(each["choice"], each["readings"]): each["auc"]["value"] for each in curve}
    assert auc["random", 0] == auc["chosen", 0] < min(auc["random", 40], auc["chosen", 40])
    assert "Mean AUC by readings" in researcher_client.get(f"/datasets/{misreported.pk}/teaching/").text


def test_neither_the_chooser_nor_a_studys_own_score_sees_its_reading():
    rng = np.random.default_rng(0)
    cells, said = torch.from_numpy(rng.normal(size=(40, 8, 8, 2))).float(), rng.integers(2, 4, (40, 1)).astype(np.int8)

    def replayed(read):
        given = []
        replay = Replay(
            cells,
            said,
            read,
            np.arange(40),
            np.zeros(40, int),
            lambda *own: given.append(own[0]) or np.arange(len(own[0])),
        )
        return replay.scores([10], 0, lambda: None)["chosen", 10], given

    read = np.full((40, 1), 4, np.int8)
    (scores, shown), (others, shown_then) = (
        replayed(read),
        replayed(np.where(np.arange(40)[:, None] == 0, 5, read).astype(np.int8)),
    )

    assert scores[0] == others[0] and (scores != others).any()
    assert all((one == other).all() for one, other in zip(shown, shown_then, strict=True))
