import pytest

from annotation.reader_study.sampling import EligibleStudy, draw, effective_size


def candidates(**sizes):
    strata = [name for name, size in sizes.items() for _ in range(size)]
    return [EligibleStudy(number, number, name) for number, name in enumerate(strata)]


def sizes_of(strata):
    return {name: len(stratum.drawn) for name, stratum in strata.items()}


def test_a_stratum_gives_its_quota_or_all_that_it_has():
    strata = draw(candidates(common=400, rare=7), per_stratum=100, total=None, seed=0)

    assert sizes_of(strata) == {"common": 100, "rare": 7}
    assert (strata["common"].weight, strata["rare"].weight) == (4, 1)


def test_a_total_is_shared_evenly_among_the_strata_that_can_fill_it():
    assert sizes_of(draw(candidates(a=50, b=50, c=2), per_stratum=100, total=22, seed=0)) == {"a": 10, "b": 10, "c": 2}


def test_no_patient_is_drawn_twice_and_a_small_stratum_keeps_its_only_one():
    pool = [EligibleStudy(1, 1, "a"), EligibleStudy(2, 1, "a"), EligibleStudy(3, 2, "a"), EligibleStudy(4, 1, "b")]

    strata = draw(pool, per_stratum=5, total=None, seed=0)

    assert {name: [one.study for one in stratum.drawn] for name, stratum in strata.items()} == {"a": [3], "b": [4]}


def test_the_seed_decides_the_sample():
    first, again, other = (draw(candidates(a=100), 10, None, seed) for seed in (1, 1, 2))

    assert first == again != other


def test_unequal_weights_shrink_the_effective_size():
    assert effective_size([2, 2, 2, 2]) == 4
    assert effective_size([1, 3]) == pytest.approx(16 / 10)
