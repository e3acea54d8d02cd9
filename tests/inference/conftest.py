import numpy as np
import pytest
from PIL import Image

from inference.backbones.loading import ARCHITECTURES, load_backbone
from inference.inputs import ModelInput


@pytest.fixture(params=[path.split(".")[0] for path in ARCHITECTURES.values()])
def architecture(request):
    return request.param


@pytest.fixture
def backbone(architecture, tiny_backbone_of, monkeypatch):
    monkeypatch.setenv("OVERREAD_PRECISION", "fp32")
    return load_backbone(str(tiny_backbone_of(architecture)), None)


@pytest.fixture
def images():
    """Square, tall and wide, since a backbone's number of tokens and their positions may follow the shape."""
    rng = np.random.default_rng(0)
    shapes = ((60, 60), (120, 64), (60, 150))
    return [Image.fromarray(rng.integers(0, 256, shape, np.uint8)).convert("RGB") for shape in shapes]


@pytest.fixture
def files(images, tmp_path):
    saved = [ModelInput.of_file(tmp_path / f"{name}.png", name) for name in "abc"]
    for image, file in zip(images, saved, strict=True):
        image.save(file.frontal.path)
    return saved
