import pytest

from inference.backbones.base import Backbone
from inference.backbones.nv_reason import NVReason
from inference.backbones.smolvlm import SmolVLM
from inference.vllm import connection
from tests.inference.vllm.models import with_random_adapter
from tests.vllm_server import vllm_server


@pytest.fixture(autouse=True)
def site(db):
    """A loaded model reads the site's vocabulary."""


@pytest.fixture
def short_responses(monkeypatch):
    for kind in (Backbone, SmolVLM, NVReason):
        monkeypatch.setattr(kind, "max_response_tokens", 6)


@pytest.fixture
def server(tiny_backbone, settings, monkeypatch, short_responses):
    monkeypatch.setattr(connection, "PAUSES", (0, 0, 0))
    monkeypatch.setattr(connection, "SECONDS_BETWEEN_LOOKS", 0.02)
    with vllm_server(tiny_backbone) as mock:
        settings.VLLM_URL = mock.url
        yield mock


@pytest.fixture
def adapted(tiny_backbone, settings):
    model = with_random_adapter(tiny_backbone, settings.FILE_STORE / "adapter")
    model.adapter = "adapter"
    return model
