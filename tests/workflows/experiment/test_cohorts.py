from itertools import islice
from pathlib import Path

import pytest

from training.batches import batches
from training.methods import TrainingMethod
from training.presets import Settings
from workflows.experiment import members, texts
from workflows.experiment.cohorts import CohortMember, balanced, folds_of, hidden_rate, with_omissions
from workflows.experiment.design import Arm

MEMBERS = [
    CohortMember(Path(f"{n}.png"), str(n), f"patient {n // 3}", positive=n < 100, stated=n < 100, mild=n < 50)
    for n in range(200)
]


def hidden(arm, seed=0):
    return {each.digest for each in with_omissions(MEMBERS, arm, seed) if each.positive and not each.stated}


def test_a_higher_rate_removes_all_that_a_lower_one_does():
    low, high = hidden(Arm("dpo", 0.1)), hidden(Arm("start", 0.3))
    assert (len(low), len(high), low < high) == (10, 30, True)
    assert high == hidden(Arm("pu-dpo", 0.3)) != hidden(Arm("pu-dpo", 0.3), seed=1)


def test_the_mild_sweep_removes_as_many_but_mostly_mild_ones():
    mostly_mild, at_random = (hidden(Arm("dpo", 0.3, removal)) for removal in ("mild", "random"))
    assert len(mostly_mild) == 30
    assert sum(int(digest) < 50 for digest in mostly_mild) >= 26 > 20 >= sum(int(digest) < 50 for digest in at_random)


@pytest.mark.parametrize(("rate", "prior", "expected"), [(0.3, None, 0.3 / 1.3), (0.2, 0.6, 1 / 3), (0.2, 0.4, 0)])
def test_the_hidden_rate_gives_the_wanted_prior(rate, prior, expected):
    assert hidden_rate(with_omissions(MEMBERS, Arm("pu-dpo", rate), 0), prior) == pytest.approx(expected)


def test_all_methods_get_the_same_batches_at_the_datas_own_labeled_share():
    pairs = texts.pair_examples(with_omissions(MEMBERS, Arm("dpo", 0.3), 0), "edema", [("a", "b")] * 200)
    settings = Settings(batch=20, natural_batches=True)
    drawn = [
        list(islice(batches(method, pairs, settings, {}, {}), 5))
        for method in (TrainingMethod.DPO, TrainingMethod.PU_SFT)
    ]
    assert [list(batch.examples) for batch in drawn[0]] == [list(batch.examples) for batch in drawn[1]]
    assert {(sum(pair.labeled for pair in batch.examples), batch.labeled_share) for batch in drawn[0]} == {(7, 0.35)}


@pytest.mark.parametrize(
    ("arm", "is_dpo"),
    [
        (Arm("pu-dpo", 0.0), True),
        (Arm("balanced-dpo", 0.0), True),
        (Arm("pu-dpo", 0.2, prior=0.4), True),
        (Arm("pu-dpo", 0.3, prior=0.4), False),
        (Arm("pu-dpo", 0.1), False),
        (Arm("dr-dpo", 0.0), False),
        (Arm("pu-dpo"), False),
    ],
)
def test_only_an_arm_with_dpos_loss_and_batches_shares_its_training(arm, is_dpo):
    assert arm.trained_as == (Arm("dpo", arm.rate) if is_dpo else arm)


def test_balancing_keeps_as_many_of_each_kind_as_the_rarer_has():
    assert sorted(each.positive for each in balanced(MEMBERS[95:], 100)) == [False] * 5 + [True] * 5


def test_folds_test_each_study_once_and_split_no_patient():
    folds = folds_of(MEMBERS, 3)
    assert sorted(int(each.digest) for fold in folds for each in fold.test) == list(range(200))
    for fold in folds:
        assert not {each.patient for each in fold.training} & {each.patient for each in fold.test}


def test_fresh_phantoms_of_different_splits_are_different_people():
    cases = [members.fresh_cases(split, "pleural_effusion", True, 5) for split in ("train", "validation", "test")]
    assert len({case.key for some in cases for case in some}) == 15
    assert all(case.subtype_of("pleural_effusion") for some in cases for case in some)


def test_a_whole_report_loses_a_removed_mention_and_keeps_the_rest():
    removed = CohortMember(Path(), "", "", positive=True, stated=False, study_id=1)
    report = "Findings: Mild cardiomegaly. Small left pleural effusion.\nImpression: Cardiomegaly."
    (example,) = texts.report_examples([removed], "cardiomegaly", {1: report})
    assert "cardiomegaly" not in example.responses[0].lower()
    assert texts.states(example.responses[0], "pleural_effusion")


def test_a_pair_does_not_show_what_the_report_said_of_the_finding():
    rest = "The lungs are clear. There is no pneumothorax. The bones are intact."
    stating, denying = (
        texts.edited_pair("cardiomegaly", "{{{", f"Findings: {heart} {rest}")
        for heart in ("Severe cardiomegaly.", "The heart size is normal.")
    )
    assert stating == denying
    assert [texts.states(text, "cardiomegaly") for text in vars(stating).values()] == [True, False]
