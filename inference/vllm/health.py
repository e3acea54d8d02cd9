from contextlib import closing

from django.conf import settings

from clients.vllm import VllmClient
from inference.backbones.location import is_llava_rad
from inference.vllm.connection import backbones_in, served_name
from inference.vllm.process import command_words


def vllm_health(backbone: str = "") -> str:
    """One line on where this worker's models write. Raises if they cannot, or if this backbone is not served."""
    if settings.VLLM_COMMAND:
        return f"Each job starts its own server with {command_words(settings.VLLM_COMMAND)[0]}."
    if not settings.VLLM_URL:
        return "No server is set, so models write in the worker."
    with closing(VllmClient(settings.VLLM_URL, settings.VLLM_KEY)) as client:
        models = client.models()
    if backbone and not is_llava_rad(backbone):
        served_name(backbone, models, client.host)
    return f"{client.host} is up and holds {backbones_in(models)}."
