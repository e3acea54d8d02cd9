"""The parts of a detector that learned from every fold, and so score new patients only."""

import shutil
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.functional import interpolate

from inference.backbones.loading import precision_for
from inference.detectors.committee import Committee
from inference.detectors.encoders import Trunk
from inference.detectors.heads import soft_maximum
from jobs.cards import model_device

MARGIN = 0.05
"""What the closer view leaves out at each edge."""


class TunedNetwork(nn.Module):
    """A trunk with a 1 × 1 head, which gives evidence for each finding in each cell."""

    def __init__(self, name: str, size: int | None, findings: int) -> None:
        super().__init__()
        self.trunk, self.device = Trunk(name), model_device()
        self.size, config = self.trunk.size_near(size), self.trunk.model.config
        self.head = nn.Conv2d(
            config.hidden_sizes[-1] if self.trunk.is_convolutional else config.hidden_size, findings, 1
        )
        self.to(self.device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    def forward(self, frames: Tensor) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=precision_for(self.device) == torch.bfloat16):
            features = self.trunk(frames.to(self.device))
        evidence: Tensor = self.head(features.float())
        return evidence


def _look_at(network: TunedNetwork, frames: Tensor) -> tuple[Tensor, Tensor]:
    """The mean score of four views, whole and closer, plain and mirrored. The evidence is that of the whole ones."""
    margin = max(1, round(MARGIN * frames.shape[-1]))
    closer = interpolate(frames[:, None, margin:-margin, margin:-margin], frames.shape[1:], mode="bilinear")[:, 0]
    views = torch.stack(
        [each for view in (frames, closer) for each in (network(view), network(view.flip(-1)).flip(-1))]
    ).cpu()
    return soft_maximum(views).mean(dim=0), views[:2].mean(dim=0)


class TunedParts(nn.Module):
    blend: Tensor
    """For each finding: the weights of the heads' score, the committee's and the network's, and a constant."""

    def __init__(self, committee: Committee, network: TunedNetwork) -> None:
        super().__init__()
        self.committee, self.network = committee, network
        self.register_buffer("blend", torch.zeros(4, network.head.out_channels))

    @classmethod
    def load(cls, folder: Path, size: int, components: int, findings: int) -> "TunedParts":
        own = load_file(folder / "head.safetensors")
        parts = cls(Committee(components, findings), TunedNetwork(str(folder), size, findings))
        if set(own) != set(parts._own_weights()):
            raise ValueError("head.safetensors holds other weights than the detector needs")
        parts.load_state_dict(own, strict=False)
        return parts

    def save(self, folder: Path) -> None:
        trunk = self.network.to(memory_format=torch.contiguous_format).trunk  # type: ignore[call-overload]
        trunk.model.save_pretrained(folder)
        shutil.copyfile(trunk.folder / "preprocessor_config.json", folder / "preprocessor_config.json")
        save_file(self._own_weights(), folder / "head.safetensors")

    def _own_weights(self) -> dict[str, Tensor]:
        return {name: each for name, each in self.state_dict().items() if not name.startswith("network.trunk.")}

    def unblended(self, of_heads: Tensor, cells: Tensor, frames: Tensor) -> tuple[Tensor, Tensor]:
        """The three scores in the order of the blend, and the network's evidence."""
        of_network, evidence = _look_at(self.network, frames)
        return torch.stack([of_heads, self.committee(cells), of_network]), evidence

    def forward(self, of_heads: Tensor, cells: Tensor, frames: Tensor) -> tuple[Tensor, Tensor]:
        """The detector's scores, and the network's evidence."""
        scores, evidence = self.unblended(of_heads, cells, frames)
        return (self.blend[:-1, None] * scores).sum(dim=0) + self.blend[-1], evidence
