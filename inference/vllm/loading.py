"""From the operator's settings to a model on a server."""

import hashlib
from pathlib import Path

import torch
from django.conf import settings

from clients.vllm import VllmClient
from errors import UserError
from inference.backbones.base import Backbone
from inference.backbones.loading import load_backbone
from inference.backbones.location import locate, read_config
from inference.cpu_speed import release_memory
from inference.models import ReportModel
from inference.vllm.chats import require_servable, server_options
from inference.vllm.connection import Adapter, Connection
from inference.vllm.generator import VllmGenerator
from inference.vllm.process import OwnServer
from studies.findings.store import site_vocabulary

LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
"""What --max-lora-rank takes."""


def load_served(model: ReportModel, source: str) -> VllmGenerator:
    """A server of the job's own is started only once there is something to write."""
    backbone = load_backbone(source, model.image_size, torch.device("meta"))
    backbone.ask_with(model.prompt)
    if settings.VLLM_COMMAND:
        own = _own_server(model, backbone)
        url, key, file_store = own.url, own.key, settings.FILE_STORE
    else:
        own, url, key, file_store = None, settings.VLLM_URL, settings.VLLM_KEY, settings.VLLM_FILE_STORE
    adapter = None
    if folder := model.adapter_folder:
        adapter = Adapter(f"overread-{_digest(folder)}", str(Path(file_store or settings.FILE_STORE, model.adapter)))
    client = VllmClient(url, key, settings.VLLM_TIMEOUT_SECONDS)
    connection = Connection(client, source, adapter, settings.VLLM_WAIT_SECONDS, own)
    if not own:
        connection.open()
    require_servable(backbone)
    return VllmGenerator(backbone, connection, settings.VLLM_CONCURRENCY, site_vocabulary())


def _own_server(model: ReportModel, backbone: Backbone) -> OwnServer:
    options = ["--served-model-name", model.backbone, *server_options(backbone)]
    if model.adapter_folder:
        rank = read_config(model.adapter_folder / "adapter_config.json")["r"]
        options += ["--enable-lora", "--max-lora-rank", str(next((most for most in LORA_RANKS if most >= rank), rank))]
    release_memory()
    torch.cuda.empty_cache()  # An earlier stage may have trained.
    return OwnServer(settings.VLLM_COMMAND, locate(model.source), options, settings.OVERREAD_HOME / "logs")


def _digest(adapter: Path) -> str:
    digest = hashlib.sha256()
    for name in ("adapter_config.json", "adapter_model.safetensors"):
        try:
            digest.update((adapter / name).read_bytes())
        except FileNotFoundError as error:
            raise UserError(f"{adapter} lacks {name}. Check that this worker has the whole file store.") from error
    return digest.hexdigest()[:32]
