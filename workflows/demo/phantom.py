"""A PA chest radiograph, drawn as the sum of what the beam passes through."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from workflows.demo.anatomy import Build, bones, vessels
from workflows.demo.canvas import Field, X, Y, curve, dome, ellipse, mottle, outline, painted, step, uniform
from workflows.demo.cases import PhantomCase

BITS = 12
MILLIMETRES_PER_PIXEL = 0.78
MARGIN = 16
SIDE_NAMES = {-1: "right", 1: "left"}

# Each by severity, from none to the highest grade.
CARDIOTHORACIC_RATIOS = ((0.39, 0.46), (0.54, 0.58), (0.61, 0.65), (0.68, 0.74))
FLUID_DEPTHS = ((0, 0), (-0.18, 0.04), (0.2, 0.36), (0.54, 0.66))
COLLAPSED_PLATES = (0, 2, 3, 3)


def draw_phantom(case: PhantomCase) -> NDArray[np.uint16]:
    """12-bit pixels, with bone white."""
    random = case.random("anatomy")
    build = Build.draw(random, case.sex, case.age)
    heart = _heart(build, case)
    air = sum(_lung(build, case, side) for side in SIDE_NAMES) * _beside_mediastinum(build) * (1 - 0.86 * heart)
    markings = 0.26 * vessels(build, random) + 0.022 * mottle(random, 90) + 0.02 * mottle(random, 36)
    attenuation = (
        _soft_tissue(build, case.sex)
        - 0.52 * air * (1 - markings)
        - _airways(build)
        - _stomach_bubble(build, random)
        + bones(build, random) * (0.45 + 0.8 * air)
    )
    return _exposed(_positioned(attenuation, random), random)


def _soft_tissue(build: Build, sex: str) -> Field:
    flank = outline(Y, (-0.5, 0.3), (-0.1, 0.12), (0.3, 0.08), (1, 0.07)) + build.half_width + build.fat
    shoulder_line = outline(np.abs(X), (0.2, -0.22), (0.35, -0.12), (0.7, -0.02), (1, 0.03)) + build.apex - 0.03
    trunk = dome((flank - np.abs(X)) / 0.45) * dome((Y - shoulder_line) / 0.45)
    neck = 0.8 * dome((0.29 - np.abs(X)) / 0.25)
    tissue = (0.58 + 0.5 * build.fat + 0.07 * step(Y - 0.2, 0.6)) * (trunk**4 + (neck * (1 - trunk**4)) ** 4) ** 0.25
    if sex == "female":
        breast = dome(2 * ellipse(0.52, build.level(0.68), 0.36, 0.36)) * step(Y - build.level(0.72), 0.2)
        tissue += 0.06 * (breast + breast[:, ::-1])
    return tissue


def _lung(build: Build, case: PhantomCase, side: int) -> Field:
    """The air in one half of the chest, from 0 to 1."""
    outward = side * X
    across = np.clip(outward / build.half_width, 0, 1.1)
    collapse = case.severity("atelectasis", SIDE_NAMES[side])
    # The liver lifts the right dome, and a lung that has lost volume pulls its own up.
    top = build.diaphragm + 0.025 * side - 0.025 * collapse
    diaphragm = top + outline(across, (0, 0.05), (0.42, 0), (0.8, 0.085), (1, 0.25), (1.1, 0.4))
    apex = build.apex + 2.2 * (outward - 0.27) ** 2 * (outward < 0.27)
    air = dome((build.chest_wall(Y) - outward) / 0.3) ** 0.8 * dome((Y - apex) / 0.4) ** 0.8 * (outward > 0)
    air *= 0.86 * step(diaphragm - Y, 0.01) + 0.14 * step(diaphragm + 0.05 - Y, 0.1)
    floor = top
    if fluid := case.severity("pleural_effusion", SIDE_NAMES[side]):
        # Fluid fills the costophrenic angle first, and climbs the chest wall in a meniscus.
        surface = top + 0.15 - case.random(f"fluid {side}").uniform(*FLUID_DEPTHS[fluid])
        above_surface = surface - 0.2 * across**5 - Y
        air *= 0.72 * step(above_surface, 0.018 * fluid) + 0.28 * step(above_surface, 0.13)
        floor = min(top, surface)
    if collapse:
        air *= 1 - _atelectasis(collapse, side, floor, build, case.random(f"collapse {side}"))
    return air


def _atelectasis(severity: int, side: int, floor: float, build: Build, random: np.random.Generator) -> Field:
    """Plates of airless lung above the diaphragm or the fluid, in a haze that thickens with the grade."""
    plates = []
    for plate in range(COLLAPSED_PLATES[severity]):
        y = floor - 0.13 - 0.1 * plate + random.normal(0, 0.015)
        tilt, sag, short = uniform(random, (0.02, 0.16), (-0.02, 0.03), (0.02, 0.1))
        wall = float(build.chest_wall(np.array(y - tilt)))
        points = curve((0.22, y + 0.03), (0.46, y - tilt / 2 + sag), (wall - short, y - tilt)) * (side, 1)
        plates += [(points, 0.012, 0.7), (points[2:-2], 0.02, 0.9), (points[4:-4], 0.02 + 0.006 * severity, 1)]
    haze = step(ellipse(0.48 * side, floor - 0.12 - 0.03 * severity, 0.32, 0.1 + 0.06 * severity), 0.45)
    haze *= (0.12 + 0.17 * severity) * (1 + 0.12 * mottle(random, 40))
    return 1 - (1 - 0.62 * painted(plates, 2 + 0.6 * severity) * (1 + 0.15 * mottle(random, 24))) * (1 - haze)


def _heart(build: Build, case: PhantomCase) -> Field:
    """The share of the lung's depth that the heart takes."""
    ratio = case.random("heart").uniform(*CARDIOTHORACIC_RATIOS[case.severity("cardiomegaly")])
    half_width = ratio * build.half_width
    depth = ellipse(0.3 * half_width, build.level(0.85), half_width, 0.23 + 0.32 * half_width, shear=0.22)
    return 0.62 * step(depth, 0.025) + 0.38 * dome(1.6 * depth)


def _beside_mediastinum(build: Build) -> Field:
    right = outline(Y, *((build.level(y), x) for y, x in ((0, 0.1), (0.2, 0.11), (0.5, 0.135), (0.8, 0.11), (1, 0.09))))
    left = outline(Y, *((build.level(y), x) for y, x in ((0, 0.1), (0.2, 0.11), (0.45, 0.16), (0.65, 0.2), (1, 0.1))))
    aortic_knob = step(ellipse(0.11, build.level(0.34), 0.095, 0.09), 0.15)
    return (step(-X - right, 0.028) + step(X - left, 0.024)) * (1 - 0.8 * aortic_knob)


def _airways(build: Build) -> Field:
    carina = (-0.01, build.level(0.4))
    trachea = (curve((0, -1), (-0.005, build.level(0.2)), carina), 0.07, 1.0)
    bronchi = [(curve(carina, (0.14 * side, build.level(0.53))), 0.045, 0.6) for side in SIDE_NAMES]
    return 0.11 * painted([*bronchi, trachea], 2.5)


def _stomach_bubble(build: Build, random: np.random.Generator) -> Field:
    x, half_width, darkness = uniform(random, (0.32, 0.42), (0.08, 0.15), (0.03, 0.18))
    fluid_level = build.diaphragm + 0.2
    return darkness * dome(ellipse(x, fluid_level, half_width, 0.11)) * step(fluid_level + 0.02 - Y, 0.02)


def _positioned(attenuation: Field, random: np.random.Generator) -> Field:
    """Nobody stands quite straight or quite in the middle."""
    degrees, across, down = uniform(random, (-1.5, 1.5), (-7, 7), (-7, 7))
    padded = Image.fromarray(np.pad(attenuation, MARGIN, mode="edge"))
    turned = padded.rotate(degrees, Image.Resampling.BILINEAR, translate=(across, down))  # type: ignore[arg-type]
    return np.asarray(turned)[MARGIN:-MARGIN, MARGIN:-MARGIN]


def _exposed(attenuation: Field, random: np.random.Generator) -> NDArray[np.uint16]:
    gain, gamma, noise = uniform(random, (1.02, 1.16), (1.0, 1.3), (0.005, 0.011))
    brightness = 0.02 + gain * np.maximum(attenuation, 0) ** gamma
    brightness += noise * (0.4 + brightness) * random.standard_normal(attenuation.shape, dtype=np.float32)
    return np.round(np.clip(brightness, 0, 1) * (2**BITS - 1)).astype(np.uint16)
