"""Teaching a detector's networks, in steps that a later process can take up."""

import io
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import affine_grid, grid_sample

from errors import UserError
from inference.detectors.committee import Member
from inference.detectors.framing import GREY
from inference.detectors.heads import soft_maximum
from inference.detectors.tuned import TunedNetwork
from storage.disk_cache import DiskCache
from training.detectors.objective import pu_loss
from training.detectors.targets import Targets, is_stated

IMAGES_PER_STEP = 32
SECONDS_BETWEEN_CHECKPOINTS = 120
LEARNING_RATES = {"convolutional": 7e-4, "transformer": 5e-5, "head": 2e-3}
STATED_DRAWN_MORE = 2.5
STATED_WEIGHT, WEIGHT_OF_OTHERS = 2.0, 0.3
MOST_TURN, MOST_ZOOM, MOST_SHIFT, MOST_CONTRAST = math.radians(8), 0.12, 0.06, 0.2


@dataclass(frozen=True)
class Checkpoint:
    """In the cache, under a key from all that the weights depend on. A deletion or an erasure empties that."""

    cache: DiskCache
    key: str

    def write(self, state: dict[str, Any]) -> None:
        torch.save(state, stream := io.BytesIO())
        self.cache.put(self.key, stream.getvalue())

    def read(self) -> dict[str, Any] | None:
        stored = self.cache.get(self.key)
        return torch.load(io.BytesIO(stored), map_location="cpu", weights_only=True) if stored else None


@dataclass(frozen=True)
class Course:
    """What a network is to learn, and in how many steps."""

    targets: Targets
    foremost: Sequence[bool]
    """For each finding, whether most of the effort goes to it."""
    steps: int
    seed: int
    checkpoint: Checkpoint
    progress: Callable[[int, int], None]


def fine_tune(network: TunedNetwork, frames_of: Callable[[Sequence[int]], Tensor], course: Course) -> None:
    _economise(network.train())
    rate = LEARNING_RATES["convolutional" if network.trunk.is_convolutional else "transformer"]
    _learn(network, rate, lambda rows: augmented(frames_of(rows).to(network.device)), course)


def new_member(cells: Tensor, course: Course) -> Member:
    torch.manual_seed(course.seed % 2**63)
    member = Member(cells.shape[-1], len(course.foremost))
    _learn(member, LEARNING_RATES["head"], lambda rows: _half_mirrored(cells[rows], axis=2), course)
    return member


def _learn(
    network: TunedNetwork | Member, body_rate: float, inputs_of: Callable[[list[int]], Tensor], course: Course
) -> None:
    """A step depends on its number and the seed alone, so a resumed run equals a straight one."""
    targets, foremost, steps, checkpoint = course.targets, course.foremost, course.steps, course.checkpoint
    device = network.head.weight.device
    nn.init.zeros_(network.head.weight)
    nn.init.constant_(network.head.get_parameter("bias"), -2)
    offsets = nn.Embedding(int(targets.sources.max()) + 1, targets.said.shape[1], device=device)
    nn.init.zeros_(offsets.weight)
    learning = nn.ModuleList([network, offsets])
    body = [each for name, each in network.named_parameters() if each.requires_grad and not name.startswith("head.")]
    groups = [body, [*network.head.parameters(), offsets.weight]]
    optimizer = torch.optim.AdamW([{"params": each} for each in groups], weight_decay=0.05, fused=True)
    done, saved = 0, time.monotonic()
    if state := checkpoint.read():
        done = int(state["step"])
        learning.load_state_dict(state["weights"])
        optimizer.load_state_dict(state["optimizer"])

    chances = np.where(is_stated(targets.said[:, foremost]).any(axis=1), STATED_DRAWN_MORE, 1.0)
    weights = torch.tensor([1 if each else WEIGHT_OF_OTHERS for each in foremost], device=device)
    for step in range(done, steps):
        course.progress(step, steps)
        rng = np.random.default_rng([course.seed, step])
        torch.manual_seed(int(rng.integers(2**62)))
        rows = rng.choice(len(chances), min(IMAGES_PER_STEP, len(chances)), replace=False, p=chances / chances.sum())
        said, sources = (torch.from_numpy(each[rows]).to(device) for each in (targets.said, targets.sources))
        logits = soft_maximum(network(inputs_of(rows.tolist()))) + offsets(sources)
        loss = (pu_loss(logits, said) * weights * torch.where(is_stated(said), STATED_WEIGHT, 1)).mean()
        if not loss.isfinite():
            raise UserError("Fine-tuning diverged. Choose another network or seed, or do without one.")
        optimizer.zero_grad()
        loss.backward()
        for group, rate in zip(optimizer.param_groups, (body_rate, LEARNING_RATES["head"]), strict=True):
            group["lr"] = rate * _schedule((step + 0.5) / steps)
        optimizer.step()
        if step + 1 == steps or time.monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS:
            checkpoint.write({"step": step + 1, "weights": learning.state_dict(), "optimizer": optimizer.state_dict()})
            saved = time.monotonic()
    network.eval().zero_grad()


def _economise(network: TunedNetwork) -> None:
    """A large transformer's activations would not fit. A ResNet's first layers are slow, and need no teaching."""
    if not network.trunk.is_convolutional:
        network.trunk.model.gradient_checkpointing_enable({"use_reentrant": False})
    elif network.device.type == "cpu":
        for layer in (network.trunk.model.embedder, network.trunk.model.encoder.stages[0]):
            layer.requires_grad_(False).eval()


def _schedule(share: float) -> float:
    """Up over the first tenth, then down along a cosine."""
    return min(10 * share, 1) * (1 + math.cos(math.pi * share)) / 2


def _half_mirrored(batch: Tensor, axis: int) -> Tensor:
    """That swaps the sides, which is why they are told by the linear heads alone."""
    half = len(batch) // 2
    return torch.cat([batch[:half].flip(axis), batch[half:]])


def augmented(frames: Tensor) -> Tensor:
    """Turned, zoomed and shifted a little, with another contrast, and half of them mirrored."""
    frames = _half_mirrored(frames, axis=-1)
    turn, zoom, across, down, contrast, brightness = (2 * torch.rand(6, len(frames)) - 1).to(frames.device)
    cos, sin = ((1 + MOST_ZOOM * zoom) * part(MOST_TURN * turn) for part in (torch.cos, torch.sin))
    affine = torch.stack([cos, -sin, 2 * MOST_SHIFT * across, sin, cos, 2 * MOST_SHIFT * down], dim=1).view(-1, 2, 3)
    places = affine_grid(affine, [len(frames), 1, *frames.shape[1:]], align_corners=False)
    moved = grid_sample(frames[:, None].float(), places, padding_mode="border", align_corners=False)[:, 0]
    return GREY + (moved - GREY + brightness[:, None, None] / 20) * (1 + MOST_CONTRAST * contrast[:, None, None])
