"""Findings are measured on the pixels, against the same body without them."""

from functools import cache

import numpy as np
import pytest

from studies.findings import BUILT_IN, Subtype
from workflows.demo.cases import PhantomCase, draw_case
from workflows.demo.phantom import draw_phantom


@cache
def phantom(*slugs):
    return draw_phantom(PhantomCase(0, 3, 50, "male", tuple(map(Subtype.parse, slugs)))).astype(float)


def whitened(slug):
    return phantom(slug) - phantom() > 250


@pytest.mark.parametrize("pattern", ["cardiomegaly/{}", "pleural_effusion/{}/left", "atelectasis/{}/right"])
def test_each_grade_whitens_clearly_more_of_the_lung(pattern):
    grades = BUILT_IN[pattern.split("/")[0]].grades
    mild, moderate, severe = (whitened(pattern.format(grade)).sum() for grade in grades)
    assert mild > 500
    assert moderate > 1.25 * mild
    assert severe > 1.25 * moderate


@pytest.mark.parametrize("finding", ["pleural_effusion/small", "atelectasis/mild"])
def test_the_patients_left_is_on_the_images_right(finding):
    halves = {
        side: [half.any() for half in np.hsplit(whitened(f"{finding}/{side}"), 2)] for side in ("left", "bilateral")
    }
    assert halves == {"left": [False, True], "bilateral": [True, True]}


def test_a_seed_and_a_number_fix_the_image():
    first, again, other = (draw_phantom(draw_case(seed, 7)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
