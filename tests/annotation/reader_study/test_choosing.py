"""Studies whose cases a detector chooses."""

import re
from collections import Counter

import numpy as np
import pytest
from scipy.special import expit

from annotation.campaigns.answering import next_case
from annotation.campaigns.membership import close
from evaluation.readers.waves import replay_waves
from studies.models import Blinding
from tests.annotation.readers import BIG_HEART, NORMAL, answer, open_study, radiologists
from tests.detectors import stored_detector
from tests.factories import make_dataset, make_label_set, make_study
from tests.world import signed_in
from training.readings import readings_of


@pytest.fixture
def scored(db):
    """120 studies, scored by their number. From 80 on the heart is big, and every fourth of those reports says so."""
    dataset = make_dataset()
    studies = [make_study(dataset, key=str(number)) for number in range(120)]
    said = {study: {"cardiomegaly": "present"} if n >= 80 and n % 4 == 0 else {} for n, study in enumerate(studies)}
    make_label_set(dataset, "rules", "report", said)
    detector = stored_detector(dataset)
    for number, study in enumerate(studies):
        detector.detections.create(study=study, scores={"cardiomegaly": number / 10 - 8})
    return dataset


def read_all(reader):
    while case := next_case(reader):
        answer(case, BIG_HEART if int(case.case.study.key) >= 80 else NORMAL)


def test_a_study_to_teach_takes_the_widest_disagreements_once_and_gives_no_rate(scored):
    (ada,) = radiologists("ada")
    study = open_study(scored, [ada], purpose="teach", size=3)
    page = signed_in(ada).get(next_case(study.readers.get()).get_absolute_url()).text
    read_all(study.readers.get())
    close(study)

    assert not re.search("teach|detector|disagree", page, re.I)
    assert len(readings_of(scored)) == 3 and not scored.label_sets.filter(source="image", for_hidden_rates=True)
    first, second = (
        {int(case.study.key) for case in each.cases.all()}
        for each in (study, open_study(scored, [], name="next", purpose="teach", size=3))
    )
    assert first == {117, 118, 119} and second > {114, 115}  # The third of the second study was drawn by chance.


def test_a_study_to_measure_goes_on_in_waves_until_its_interval_is_narrow_enough(scored, researcher_client, command):
    (ada,) = radiologists("ada")
    study = open_study(scored, [ada], purpose="measure", wave=16, width=0.2)
    assert sorted(Counter(study.cases.values_list("stratum", flat=True)).values()) == [1, 3, 3, 3, 3, 3]

    read_all(study.readers.get())

    page = researcher_client.get(f"/reader-studies/{study.pk}/results/")
    rate, waves = (page.context["measured"][key] for key in ("rate", "waves"))
    assert "The interval is narrow enough" in page.text and waves > 1 and study.cases.count() == 16 * waves
    assert rate.low < 30 / 110 < rate.high <= rate.low + 0.2
    assert Blinding.objects.count() == study.cases.count()
    weighted = command("omissions", "--dataset", scored, "--reports", "rules", "--reference", "trial/or")
    assert weighted["cardiomegaly"]["hidden_rate"]["value"] == pytest.approx(rate.value)


def test_waves_are_unbiased_and_their_intervals_cover():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=2000)
    truth = rng.random(2000) < expit(2.5 * scores - 2.5)
    stated = truth & (rng.random(2000) < 0.4)
    found, rate = [replay_waves(scores, stated, truth, [30] * 3, seed) for seed in range(200)], truth[~stated].mean()

    assert np.mean([each.value for each in found]) == pytest.approx(rate, abs=0.005)
    assert np.mean([each.low < rate < each.high for each in found]) >= 0.92
