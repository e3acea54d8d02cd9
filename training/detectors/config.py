"""What a detector is made of, and the defaults for this hardware."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from errors import UserError

ENCODER = "facebook/dinov2-small"
ITS_LAYERS = (6,)
"""Of 12. Later ones learned what matters in photographs: on radiographs they do worse, at twice the cost."""
SMALL_NETWORK = "microsoft/resnet-18"
NO_NETWORK, WHOLE_ENCODER = "none", "encoder"
SMALL_NETWORK_SIZE = 192
FEWEST_TO_FINE_TUNE = 1000
"""Images. With fewer, a network learns less than the heads know."""
EPOCHS_ON_A_GPU, EPOCHS_ON_A_CPU = 6, 10
MOST_STEPS_ON_A_CPU = 1100
LEAST_IMAGE_SIZE, LARGEST_IMAGE_SIZE = 32, 1024


@dataclass(frozen=True)
class DetectorConfig:
    encoder: str = ENCODER
    image_size: int | None = None
    layers: Sequence[int] = ()
    """Of the encoder. Empty for its middle one and its last."""
    network: str = ""
    """A hub name or a folder, `encoder` or `none`. Empty chooses by the hardware and the data."""
    steps: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.image_size is not None and not LEAST_IMAGE_SIZE <= self.image_size <= LARGEST_IMAGE_SIZE:
            raise UserError(
                f"Give an image size from {LEAST_IMAGE_SIZE} to {LARGEST_IMAGE_SIZE:,} px, or leave it out."
            )
        if self.steps is not None and (self.steps < 1 or self.network == NO_NETWORK):
            raise UserError("Steps are those of fine-tuning: give at least 1 and a network, or leave them out.")
        if self.seed < 0:
            raise UserError("The seed must not be negative.")

    def network_for(self, images: int, on_gpu: bool, encoder_is_backbone: bool) -> tuple[str, int | None] | None:
        """What to fine-tune, and at which size."""
        if self.network == NO_NETWORK or not (self.network or self.steps or images >= FEWEST_TO_FINE_TUNE):
            return None
        network = self.network or (WHOLE_ENCODER if on_gpu and not encoder_is_backbone else SMALL_NETWORK)
        if network == WHOLE_ENCODER and encoder_is_backbone:
            raise UserError("A backbone's encoder stays frozen. Choose another encoder, or another network.")
        if network == WHOLE_ENCODER:
            return self.encoder, self.image_size
        return network, self.image_size or (None if on_gpu else SMALL_NETWORK_SIZE)

    def steps_for(self, steps_per_epoch: float, on_gpu: bool) -> int:
        steps = max(1, round((EPOCHS_ON_A_GPU if on_gpu else EPOCHS_ON_A_CPU) * steps_per_epoch))
        return self.steps or (steps if on_gpu else min(steps, MOST_STEPS_ON_A_CPU))


def located(name: str) -> str:
    """A folder by its whole path, since a worker starts elsewhere."""
    folder = Path(name).expanduser()
    return str(folder.resolve()) if name not in ("", NO_NETWORK, WHOLE_ENCODER) and folder.is_dir() else name
