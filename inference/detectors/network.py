"""A detector as it runs: heads on a frozen encoder and, if it has them, the tuned parts beside them."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, interpolate, one_hot

from errors import UserError
from inference.backbones.location import gist
from inference.detectors import heat_maps
from inference.detectors.encoders import Encoder, load_encoder, read_frames
from inference.detectors.framing import Box
from inference.detectors.heads import FOLDS, Heads
from inference.detectors.tuned import TunedParts
from inference.inputs import ImageFile
from storage.disk_cache import DiskCache
from studies.findings import Subtype

SURE = 0.7
"""Below this probability, a side or a grade is left open."""


@dataclass(frozen=True)
class Outline:
    """What the weights do not say of themselves."""

    encoder: str
    image_size: int | None
    layers: list[int]
    network_size: int | None
    """None without a fine-tuned network."""
    findings: list[str]
    qualifiers: list[list[list[str]]]
    """For each finding, its sides and its grades."""


@dataclass(frozen=True)
class Found:
    """In one image, as a `Detection` stores it."""

    scores: dict[str, float]
    subtypes: dict[str, str]
    heat_maps: dict[str, str]


@dataclass(frozen=True)
class DetectorNetwork:
    outline: Outline
    encoder: Encoder
    heads: Heads
    tuned: TunedParts | None

    @classmethod
    def load(cls, folder: Path, cache: DiskCache) -> "DetectorNetwork":
        try:
            outline = Outline(**json.loads((folder / "detector.json").read_text()))
            heads, tuned = Heads.restored(load_file(folder / "heads.safetensors")), None
            if outline.network_size:
                sizes = (outline.network_size, heads.projection.shape[1], len(outline.findings))
                tuned = TunedParts.load(folder / "network", *sizes)
        except (OSError, ValueError, SafetensorError) as error:
            raise UserError(f"Cannot read the detector's weights ({gist(error)}). Restore the file store.") from error
        return cls(outline, load_encoder(outline.encoder, outline.image_size, outline.layers, cache), heads, tuned)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        (folder / "detector.json").write_text(json.dumps(asdict(self.outline)))
        save_file(
            {name: one.contiguous() for name, one in self.heads.state_dict().items()}, folder / "heads.safetensors"
        )
        if self.tuned:
            self.tuned.save(folder / "network")

    @torch.inference_mode()
    def detect(self, images: Sequence[ImageFile], folds: Sequence[int | None]) -> list[Found]:
        """An image with a fold is read by that fold's heads alone, since the tuned parts have seen every fold."""
        encoded = self.encoder.encode(images)
        if encoded.grids.shape[-1] != self.heads.mean.shape[-1]:
            raise UserError(f"{self.outline.encoder} is not the encoder that the detector was fitted on. Restore that.")
        reading = self.heads(cells := self.heads.reduce(encoded.grids))
        shares = torch.stack([_shares(fold) for fold in folds])
        scores, evidence, qualifiers = (
            torch.einsum("nk,nk...->n...", shares, each)
            for each in (reading.scores, reading.evidence, self.heads.qualifiers(reading))
        )
        boxes = torch.tensor(encoded.boxes, dtype=torch.float32)
        if self.tuned and (new := [index for index, fold in enumerate(folds) if fold is None]):
            frames, framed = read_frames([images[index] for index in new], self.tuned.network.size)
            scores[new], seen = self.tuned(scores[new], cells[new], frames)
            parts = boxes.new_tensor(framed)
            # A backbone's grid covers an image's padding too, which the network never sees.
            evidence[new], boxes[new] = _cropped(evidence[new], boxes[new], parts), parts
            evidence[new] += interpolate(seen, evidence.shape[-2:], mode="bilinear")
        if not scores.isfinite().all():
            raise UserError(
                "The detector gave scores that are not numbers. Its encoder may be damaged: fetch it again."
            )
        return list(map(self._found, scores, evidence, qualifiers, boxes.tolist()))

    def _found(self, scores: Tensor, evidence: Tensor, qualifiers: Tensor, box: Box) -> Found:
        found = Found({}, {}, {})
        for index, (finding, values) in enumerate(zip(self.outline.findings, self.outline.qualifiers, strict=True)):
            side, grade = map(_sure_of, values, qualifiers[index])
            found.scores[finding] = round(float(scores[index]), 5)
            found.subtypes[finding] = Subtype(finding, grade, side).slug
            found.heat_maps[finding] = heat_maps.pack(heat_maps.over_image(evidence[index].numpy(), box))
        return found


def _cropped(grids: Tensor, boxes: Tensor, parts: Tensor) -> Tensor:
    """From grids over the boxes to grids over a part of each."""
    sizes, offsets = boxes[:, 2:] - boxes[:, :2], parts - boxes
    zoom, shift = (parts[:, 2:] - parts[:, :2]) / sizes, (offsets[:, :2] + offsets[:, 2:]) / sizes
    places = affine_grid(torch.cat([zoom.diag_embed(), shift[..., None]], -1), list(grids.shape), align_corners=False)
    return grid_sample(grids, places, padding_mode="border", align_corners=False)


def _shares(fold: int | None) -> Tensor:
    return torch.full([FOLDS], 1 / FOLDS) if fold is None else one_hot(torch.tensor(fold), FOLDS).float()


def _sure_of(values: Sequence[str], probabilities: Tensor) -> str:
    return next((value for value, chance in zip(values, probabilities, strict=False) if chance >= SURE), "")
