import numpy as np
import pytest

from evaluation.references import voting
from evaluation.votes import ABSENT, NO_OPINION, PRESENT, UNCERTAIN

A, U, P, X = ABSENT, UNCERTAIN, PRESENT, NO_OPINION


def planted(prevalence, readers, studies=1500, seed=0):
    """The truth, and the answers of readers with these sensitivities and specificities."""
    random = np.random.default_rng(seed)
    truth = random.random(studies) < prevalence
    answers = [random.random(studies) < np.where(truth, hits, 1 - passes) for hits, passes in readers]
    return (truth * PRESENT).astype(np.int8), (np.array(answers) * PRESENT).astype(np.int8)


@pytest.mark.parametrize(
    ("fuse", "expected"),
    [
        (voting.fuse_or, [A, P, P, P, U, P]),
        (voting.fuse_and, [A, A, A, A, A, P]),
        (voting.majority, [A, A, P, U, A, P]),
    ],
)
def test_rules_fuse_the_readers_who_read_each_study(fuse, expected):
    by_study = [(A, A, A), (P, A, A), (P, P, A), (P, A, X), (U, A, A), (X, P, X)]
    assert fuse(np.array(by_study, dtype=np.int8).T).tolist() == expected


@pytest.mark.parametrize("fuse", [voting.dawid_skene, voting.mace])
@pytest.mark.parametrize("prevalence", [0.1, 0.5])
@pytest.mark.parametrize(
    "readers",
    [
        pytest.param([(0.95, 0.95), (0.9, 0.95), (0.6, 0.6), (0.5, 0.5), (0.55, 0.6)], id="three guess"),
        pytest.param([(0.95, 0.97), (0.9, 0.95), (0.3, 0.99), (0.3, 0.99), (0.35, 0.99)], id="three overlook"),
    ],
)
def test_reader_models_recover_planted_errors_better_than_majority(fuse, prevalence, readers):
    truth, answers = planted(prevalence, readers)
    assert (fuse(answers) != truth).sum() < 0.7 * (voting.majority(answers) != truth).sum()


@pytest.mark.parametrize("fuse", [voting.dawid_skene, voting.mace])
def test_reader_models_keep_what_all_readers_agree_on(fuse):
    for labels in ([A] * 6, [P] * 6, [A, A, A, U, P, P]):
        assert fuse(np.array([labels] * 3, dtype=np.int8)).tolist() == labels


@pytest.mark.parametrize("fuse", [voting.dawid_skene, voting.mace])
def test_reader_models_need_not_have_every_reader_on_every_study(fuse):
    truth, answers = planted(0.3, [(0.95, 0.95)] * 3 + [(0.5, 0.5)] * 3)
    answers[np.arange(1500) % 6, np.arange(1500)] = NO_OPINION
    assert (fuse(answers) != truth).sum() < 0.7 * (voting.majority(answers) != truth).sum()


def test_the_network_learns_whom_the_adjudicator_follows_and_fuses_the_rest_likewise():
    _, answers = planted(0.4, [(0.9, 0.9), (0.5, 0.5), (0.5, 0.5)], studies=300)
    adjudicated = np.where(np.arange(300) < 150, answers[0], NO_OPINION).astype(np.int8)
    assert voting.neural(answers, adjudicated, np.arange(300)).tolist() == answers[0].tolist()


def test_the_network_cannot_recall_a_patient_that_it_is_scored_on():
    random = np.random.default_rng(0)
    # Each patient has five identical studies, with a pattern of answers of their own and an arbitrary decision.
    answers = (random.integers(2, size=(16, 60)) * PRESENT).astype(np.int8).repeat(5, axis=1)
    adjudicated = (random.integers(2, size=60) * PRESENT).astype(np.int8).repeat(5)
    assert (voting.neural(answers, adjudicated, np.arange(300)) == adjudicated).mean() > 0.9
    assert (voting.neural(answers, adjudicated, np.arange(60).repeat(5)) == adjudicated).mean() < 0.7
