"""From examples to a detector's weights."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor

from errors import UserError
from inference.backbones.loading import precision_for
from inference.backbones.location import fingerprint, pinned
from inference.cpu_speed import keep_freed_memory
from inference.detectors.committee import MEMBERS, Committee
from inference.detectors.detecting import IMAGES_PER_BATCH
from inference.detectors.encoders import (
    BackboneEncoder,
    Encoder,
    load_encoder,
    read_frames,
)
from inference.detectors.heads import Heads
from inference.detectors.network import DetectorNetwork, Outline
from inference.detectors.tuned import TunedNetwork, TunedParts
from jobs.cards import model_device
from jobs.running import RunningJob
from storage.batching import batches
from storage.disk_cache import DiskCache, cache_key
from storage.shared_cache import shared_cache
from studies.findings import TARGET_FINDINGS
from studies.images.decoding import DECODING_VERSION
from studies.models import Image
from training.detectors.config import DetectorConfig
from training.detectors.examples import Examples
from training.detectors.head_fitting import fit_heads, new_heads
from training.detectors.targets import Targets
from training.detectors.tuning import IMAGES_PER_STEP, Checkpoint, Course, fine_tune, new_member

MOST_FOR_HEADS = 20_000
"""Images, which take 64 kB of memory each. The committee learns from the same, and a fine-tuned network from all."""
MOST_FOR_COMPONENTS = 1000
EPOCHS_OF_A_MEMBER = 9


def fit_detector(
    job: RunningJob, examples: Examples, held_out: Sequence[Image], recipe: DetectorConfig
) -> tuple[DetectorNetwork, dict[str, Any]]:
    """With what its lineage says of the fitting. `held_out` brings the parts to one scale, by no label."""
    cache, device = shared_cache(), model_device()
    job.progress("Loading the encoder")
    encoder, on_gpu = load_encoder(recipe.encoder, recipe.image_size, recipe.layers, cache), device.type == "cuda"
    chosen = recipe.network_for(len(examples.images), on_gpu, isinstance(encoder, BackboneEncoder))
    network = _network_to_tune(job, recipe, *chosen, len(examples.findings)) if chosen else None
    if not on_gpu:
        keep_freed_memory()
    heads, cells, targets = _encode(job, encoder, examples, recipe.seed)
    fit_heads(heads, cells, targets, partial(job.progress, "Fitting the heads"))
    lineage: dict[str, Any] = {
        "image_size": encoder.size,
        "layers": encoder.layers,
        "precision": str(precision_for(device)).removeprefix("torch."),
        "versions": {name: version(name) for name in ("torch", "transformers")},
    }
    tuned = None
    if chosen and network:
        steps = recipe.steps_for(len(examples.images) / IMAGES_PER_STEP, on_gpu)
        lineage["network"] = {"name": chosen[0], "image_size": network.size, "steps": steps}
        checkpoint = Checkpoint(
            cache, cache_key(examples.digest, fingerprint(network.trunk.folder), lineage, recipe.seed)
        )
        foremost = [finding in TARGET_FINDINGS for finding in examples.findings]
        course = Course(
            examples.targets, foremost, steps, recipe.seed, checkpoint, partial(job.progress, "Fine-tuning")
        )
        try:
            fine_tune(network, partial(_cached_frames, cache, examples.images, network.size), course)
        except torch.OutOfMemoryError as error:
            raise UserError("Out of memory while fine-tuning. Give a smaller image size or network.") from error
        tuned = TunedParts(_fit_committee(job, cells, replace(course, targets=targets)), network)
        _blend(job, encoder, heads, tuned, held_out)
    outline = Outline(
        pinned(recipe.encoder),
        encoder.size,
        encoder.layers,
        network.size if network else None,
        examples.findings,
        examples.qualifiers,
    )
    return DetectorNetwork(outline, encoder, heads, tuned), lineage


def _network_to_tune(
    job: RunningJob, recipe: DetectorConfig, name: str, size: int | None, findings: int
) -> TunedNetwork | None:
    """A site without a hub gives its encoder as a folder, and can do without the small network."""
    try:
        return TunedNetwork(name, size, findings)
    except UserError as error:
        if recipe.network or recipe.steps:
            raise
        job.note(f"No network was fine-tuned, so the detector is less accurate. {error}")
        return None


def _encode(job: RunningJob, encoder: Encoder, examples: Examples, seed: int) -> tuple[Heads, Tensor, Targets]:
    """Heads that have yet to learn, and the cells and targets that they learn from."""
    rows = np.random.default_rng(seed).permutation(len(examples.images))[:MOST_FOR_HEADS]
    images = [examples.images[row] for row in rows]
    first = _in_batches(job, "Encoding the first images", images[:MOST_FOR_COMPONENTS])
    heads = new_heads(torch.cat([encoder.encode(batch).grids for batch in first]), len(examples.findings))
    batched = _in_batches(job, "Encoding images", images)
    cells = torch.cat([heads.reduce(encoder.encode(batch).grids) for batch in batched])
    return heads, cells, examples.targets.of(rows)


def _fit_committee(job: RunningJob, cells: Tensor, course: Course) -> Committee:
    committee = Committee(cells.shape[-1], len(course.foremost))
    steps = max(1, round(EPOCHS_OF_A_MEMBER * len(cells) / IMAGES_PER_STEP))
    # The cells stand for the encoder, which the network's key does not name.
    key = cache_key(course.checkpoint.key, hashlib.sha256(cells.numpy().data).hexdigest())
    for index in range(MEMBERS):
        own = replace(
            course,
            steps=steps,
            seed=course.seed * MEMBERS + index,
            checkpoint=replace(course.checkpoint, key=cache_key(key, index)),
            progress=partial(job.progress, f"Fitting member {index + 1} of the committee"),
        )
        committee[index] = new_member(cells, own)
    return committee


def _in_batches(job: RunningJob, activity: str, images: Sequence[Image]) -> Iterator[list[Image]]:
    return batches(job.track(activity, images, len(images)), IMAGES_PER_BATCH)


def _cached_frames(cache: DiskCache, images: Sequence[Image], size: int, rows: Sequence[int]) -> Tensor:
    """A radiograph takes longer to decode than to learn from."""
    keys = {row: cache_key("frame", images[row].digest, size, DECODING_VERSION) for row in rows}
    stored = {row: cache.get(key) for row, key in keys.items()}
    if missing := [row for row in rows if stored[row] is None]:
        for row, frame in zip(missing, read_frames([images[row] for row in missing], size)[0], strict=True):
            stored[row] = packed = save({"frame": frame.half()})
            cache.put(keys[row], packed)
    return torch.stack([load(stored[row] or b"")["frame"] for row in rows])


@torch.no_grad()
def _blend(job: RunningJob, encoder: Encoder, heads: Heads, tuned: TunedParts, images: Sequence[Image]) -> None:
    """All three count alike. Their sum gets the mean and spread of the heads' score, which is all that a fold has."""
    batched = []
    for batch in _in_batches(job, "Weighing the parts", images):
        cells = heads.reduce(encoder.encode(batch).grids)
        frames, _ = read_frames(batch, tuned.network.size)
        batched.append(tuned.unblended(heads(cells).scores.mean(dim=1), cells, frames)[0])
    scores = torch.cat(batched, dim=1)
    spreads = scores.std(dim=1, correction=0).clamp(min=1e-6)
    weights = spreads[0] / spreads / (scores / spreads[:, None]).sum(dim=0).std(dim=0, correction=0).clamp(min=1e-6)
    constant = scores[0].mean(dim=0) - (weights * scores.mean(dim=1)).sum(dim=0)
    tuned.blend.copy_(torch.cat([weights, constant[None]]))
