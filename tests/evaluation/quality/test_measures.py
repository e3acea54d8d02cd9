import numpy as np
import pytest

from errors import UserError
from evaluation.quality.degradations import Degradation
from evaluation.quality.measures import measure
from tests.evaluation.quality.images import textured

ORIGINAL = textured(0, (128, 128)).astype(np.float32) / 255


def after(name, image=ORIGINAL):
    return measure(Degradation.parse(name)(image, np.random.default_rng(0)), image)


def test_flat_images_give_the_figures_of_the_formulas():
    values = measure(np.full((40, 40), 0.6), np.full((40, 40), 0.5))
    assert values["psnr"] == pytest.approx(20)  # An error of a tenth.
    assert values["ssim"] == pytest.approx((2 * 0.6 * 0.5 + 1e-4) / (0.6**2 + 0.5**2 + 1e-4))
    assert values["entropy"] == 0 and np.isfinite(list(values.values())).all()


def test_an_unchanged_image_has_a_finite_best_score():
    values = measure(ORIGINAL, ORIGINAL)
    assert (values["ssim"], values["psnr"]) == (1, 100)


def test_added_noise_is_recovered_without_the_original():
    ramp = np.tile(np.linspace(0.3, 0.7, 200, dtype=np.float32), (200, 1))
    assert after("noise:0.04", ramp)["noise"] == pytest.approx(0.04 * 255, rel=0.03)


@pytest.mark.parametrize(
    ("mild", "harsh", "rises"),
    [("blur:0.5", "blur:3", "blur"), ("downsample:1.5", "downsample:6", "blur"), ("jpeg:90", "jpeg:5", "blockiness")],
)
def test_a_harsher_degradation_shows_in_its_own_measure_and_in_ssim(mild, harsh, rises):
    assert after(harsh)[rises] > after(mild)[rises] and after(harsh)["ssim"] < after(mild)["ssim"]


def test_half_the_contrast_loses_one_bit_of_entropy():
    every_level = np.tile(np.arange(256, dtype=np.float32) / 255, (40, 1))
    assert after("contrast:0.5", every_level)["entropy"] == pytest.approx(7, abs=0.02)


@pytest.mark.parametrize("name", ["fog:1", "noise", "noise:much", "noise:nan", "jpeg:0", "blur:inf"])
def test_a_degradation_that_makes_no_sense_is_refused_by_name(name):
    with pytest.raises(UserError, match=name):
        Degradation.parse(name)
