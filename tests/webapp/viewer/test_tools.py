"""Each tool, judged by the canvas's pixels. Starting the viewer is slow, so a test tries several."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.canvas import assert_shows, canvas_pixels, shown_pane
from tests.studies.images.dicom_factory import dicom
from tests.webapp.viewer.scene import COLUMNS, SCENE, choose, drag, press, scene_file, spot


def test_turns_flips_and_inversion_act_on_what_is_on_screen_and_reset_keeps_polarity(page, study_of):
    page.goto(f"/bench/{study_of(scene_file()).pk}/")
    assert_shows(page, SCENE, tolerance=0.8)
    expect(page.locator(".viewer-levels")).to_contain_text("W 4081 L 2041")

    expected = SCENE
    changes = {"r": lambda image: np.rot90(image, -1), "l": np.rot90, "h": np.fliplr, "v": np.flipud, "i": np.invert}
    for key in "rhlvi":
        press(page, key)
        expected = changes[key](expected)
        assert_shows(page, expected)
    choose(page, "Flip horizontally")
    assert_shows(page, np.fliplr(expected))
    expect(page.locator(".viewer-changes")).to_contain_text("Inverted Flipped")

    press(page, "+", ".", "Space")
    assert_shows(page, SCENE)
    expect(page.locator(".viewer-changes")).to_be_empty()


def test_zoom_and_pan_move_the_image_by_keys_wheel_and_drag(page, study_of):
    page.goto(f"/bench/{study_of(scene_file()).pk}/")
    x, y, size = spot(page)
    height, width = canvas_pixels(page).shape

    press(page, "+", "+", "-")
    zoomed = (width / 2 + (x - width / 2) * 1.25, height / 2 + (y - height / 2) * 1.25, size * 1.25)
    assert spot(page) == pytest.approx(zoomed, abs=1)

    press(page, "=")
    box = shown_pane(page).bounding_box()
    page.mouse.move(box["x"] + x, box["y"] + y)
    page.mouse.wheel(0, -500)
    expect(page.locator(".viewer-levels")).to_contain_text("Zoom 200%")
    assert spot(page) == pytest.approx((x, y, size * 2), abs=2)

    press(page, "=", "Shift+ArrowRight")
    assert spot(page) == pytest.approx((x + 0.08 * height, y, size), abs=1)

    press(page, "=")
    drag(page, (300, 200), (340, 170), "middle")
    choose(page, "Pan")
    drag(page, (200, 300), (210, 360))
    assert spot(page) == pytest.approx((x + 50, y + 30, size), abs=1)

    drag(page, (300, 100), (300, 140), "right")
    assert spot(page)[2] > size * 1.3


def test_windowing_reaches_single_steps_of_sixteen_bits(page, study_of):
    # Two halves one step apart, which 8 bits, or a half-float texture, would show as the same grey.
    stored = np.where(COLUMNS < 150, 40000, 40001).astype(np.uint16)
    stored[0, :2] = 0, 65535
    page.goto(f"/bench/{study_of(dicom(stored, WindowCenter=40001, WindowWidth=5)).pk}/")

    def halves():
        return [int(level) for level in canvas_pixels(page)[200, [200, 450]]]

    assert halves() == pytest.approx([255 * 1.5 / 4, 255 * 2.5 / 4], abs=2)
    press(page, "}")
    assert np.diff(halves()) == pytest.approx(255 / 3.2, abs=2)
    press(page, ",")
    expect(page.locator(".viewer-preset")).to_have_text("Preset: Full range")
    assert halves() == pytest.approx([255 * 40000 / 65535] * 2, abs=1)


def test_dragging_and_presets_change_the_window(page, study_of):
    page.goto(f"/bench/{study_of(scene_file()).pk}/")

    def dark_and_bright():
        return canvas_pixels(page)[[40, 350], [130, 520]].astype(int)

    dark, bright = dark_and_bright()
    drag(page, (300, 200), (300, 280))
    assert dark_and_bright() - (dark, bright) == pytest.approx([-20, -20], abs=2)  # 4 of 4,080 for each pixel.
    expect(page.locator(".viewer-preset")).to_have_text("Preset: Custom")

    press(page, "Space")
    drag(page, (450, 100), (246, 100))
    assert np.diff(dark_and_bright()) == pytest.approx((bright - dark) * 1.25, abs=3)

    press(page, "Space", ">")
    assert dark_and_bright() - (dark, bright) == pytest.approx([0.08 * 255] * 2, abs=2)

    press(page, ".")
    expect(page.locator(".viewer-preset")).to_have_text("Preset: Lungs")
    assert dark_and_bright()[1] == 255
    press(page, ".")
    assert dark_and_bright()[0] == 0


def test_lengths_are_millimetres_or_pixels_and_two_make_a_cardiothoracic_ratio(page, study_of):
    page.goto(f"/bench/{study_of(scene_file(PixelSpacing=[0.5, 0.8]), scene_file()).pk}/")

    def on_canvas(column, row, index=0, row_height=0.5 / 0.8):
        height, width = canvas_pixels(page, index).shape
        return column * width / 300, height / 2 + (row - 120) * row_height * width / 300

    def measured(index, unit):
        label = shown_pane(page, index).locator("svg text")
        expect(label).to_contain_text(unit)
        canvas_pixels(page, index)
        return float(label.text_content().split()[0])

    choose(page, "Length")
    drag(page, on_canvas(50, 0), on_canvas(250, 240))
    assert measured(0, "mm") == pytest.approx(200, abs=1)  # 160 mm across and 120 down.
    press(page, "+", "r")
    assert measured(0, "mm") == pytest.approx(200, abs=1)
    press(page, "Space", "Delete")
    expect(page.locator("svg text")).to_have_count(0)

    choose(page, "CTR")
    drag(page, on_canvas(100, 40), on_canvas(220, 100))
    drag(page, on_canvas(30, 200), on_canvas(270, 200))
    expect(shown_pane(page).locator(".viewer-measure")).to_have_text("CTR 0.50")

    choose(page, "Length")
    drag(page, on_canvas(30, 30, 1, 1), on_canvas(270, 210, 1, 1), index=1)
    assert measured(1, "px") == pytest.approx(300, abs=1.5)
    expect(shown_pane(page, 1)).to_contain_text("No pixel spacing: lengths are in pixels")


@pytest.mark.system
def test_oblong_pixels_are_shown_and_measured_as_square_ones_without_a_spacing(page, study_of):
    squat = scene_file(SCENE[::2], PixelAspectRatio=[2, 1])
    page.goto(f"/bench/{study_of(squat).pk}/")
    assert_shows(page, SCENE)
    height, width = canvas_pixels(page).shape
    choose(page, "Length")
    drag(page, (width / 2, height / 4), (width / 2, height * 3 / 4))
    label = shown_pane(page).locator("svg text")
    expect(label).to_contain_text("px")
    canvas_pixels(page)
    assert float(label.text_content().split()[0]) == pytest.approx(len(SCENE) / 2, abs=1.5)
