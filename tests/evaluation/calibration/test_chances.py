import numpy as np
import pytest

from evaluation.calibration.chances import (
    any_of,
    chances_without_image,
    given_silence,
    out_of_fold_chances,
    top_against_random,
)


def archive(size=900, signal=2.0):
    """Two findings at a prevalence of 0.3, half of them omitted."""
    random = np.random.default_rng(0)
    present = random.random((size, 2)) < 0.3
    stated = present & (random.random((size, 2)) < 0.5)
    return random.normal(size=(size, 2)) + signal * present, present, stated, np.arange(size) % 3, np.arange(size)


def test_silence_lowers_the_chance_by_bayes_rule():
    # Of 100 such images 50 show the finding. The reports of 10 of those are silent, and of all 50 others.
    assert given_silence(0.5, 0.2) == pytest.approx(10 / 60)
    assert any_of(np.array([[0.5, 0.2], [0.0, 0.0]])) == pytest.approx([0.6, 0.0])


def test_chances_add_up_to_the_omissions_and_a_full_report_has_none():
    preferences, present, stated, folds, patients = archive()

    chances = out_of_fold_chances(preferences, present, stated, folds, patients)

    assert chances.sum() == pytest.approx((present & ~stated).any(axis=1).sum(), rel=0.1)
    assert not chances[stated.all(axis=1)].any()


def test_a_fold_s_chances_ignore_its_own_labels_and_its_model_s_scale():
    preferences, present, stated, folds, patients = archive(300)
    own = (folds == 0)[:, None]

    before = out_of_fold_chances(preferences, present, stated, folds, patients)
    after = out_of_fold_chances(
        np.where(own, 7 * preferences - 30, preferences), present ^ own, stated, folds, patients
    )

    assert after[folds == 0] == pytest.approx(before[folds == 0])
    assert after[folds != 0] != pytest.approx(before[folds != 0])


def test_a_patient_in_two_folds_is_refused():
    preferences, present, stated, folds, patients = archive(30)

    with pytest.raises(ValueError, match="two folds"):
        out_of_fold_chances(preferences, present, stated, folds, patients // 2)


def test_the_top_tenth_is_counted_as_by_hand():
    omits = np.isin(np.arange(100), [0, 1, 2, 3, 4, 5, 50, 60, 70, 80, 90, 99])

    result = top_against_random(np.linspace(1, 0, 100), omits, np.arange(100))

    assert [each.value for each in vars(result).values()] == pytest.approx([0.6, 0.12, 0.48, 0.5])
    assert 0 < result.difference.low < 0.48 < result.difference.high


def test_a_ranking_that_is_one_tie_is_exactly_a_random_tenth():
    result = top_against_random(np.zeros(50), np.arange(50) < 5, np.arange(50))

    assert (result.difference.low, result.difference.high) == pytest.approx((0, 0))


def test_copies_of_a_patient_s_study_narrow_no_interval():
    chances, omits = np.linspace(1, 0, 60), np.arange(60) % 3 == 0

    once = top_against_random(chances, omits, np.arange(60))
    copied = top_against_random(*(np.repeat(each, 5) for each in (chances, omits, np.arange(60))))

    assert (copied.top.low, copied.top.high) == pytest.approx((once.top.low, once.top.high))


def test_a_model_beats_the_reports_alone_only_with_skill():
    preferences, present, stated, folds, patients = archive()
    omits = (present & ~stated).any(axis=1)

    def top(chances):
        return top_against_random(chances, omits, patients).top

    blind = top(chances_without_image(present, stated, folds))
    assert top(out_of_fold_chances(preferences, present, stated, folds, patients)).low > blind.high
    assert not out_of_fold_chances(archive(signal=0)[0], present, stated, folds, patients).any()
