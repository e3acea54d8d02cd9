from collections.abc import Sequence
from dataclasses import dataclass

from django.urls import reverse

from studies.models import Study


@dataclass(frozen=True)
class HeatMap:
    caption: str
    cells: str
    """A square grid over the whole image: a byte for each cell, row by row, in base64."""


@dataclass(frozen=True)
class Pane:
    """One image in the viewer."""

    name: str
    url: str
    """Of a view that answers with `studies.images.responses.pixels_response`."""
    heat_maps: Sequence[HeatMap] = ()
    image_id: int | None = None


def panes_of(study: Study) -> list[Pane]:
    """The frontal image that models see comes first, and lateral views last."""
    images = sorted(
        study.images.all(),
        key=lambda image: (
            image.pk != study.frontal_image_id,
            image.view == "lateral" or image.looks_lateral,
            image.pk,
        ),
    )
    return [
        Pane(
            image.view[:1].upper() + image.view[1:] or f"Image {number}",
            reverse("images:pixels", args=[image.pk]),
            image_id=image.pk,
        )
        for number, image in enumerate(images, 1)
    ]
