"""One model on a server, through that server's restarts."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from clients.vllm import Completion, ServedModel, Unavailable, VllmClient
from errors import EndpointError, UserError
from inference.backbones.location import name_and_revision
from inference.vllm.process import OwnServer

logger = logging.getLogger(__name__)

PAUSES = (1, 2, 4, 8)
"""Seconds before each repeat of a request. A server whose engine has died still lists its models for a moment."""
SECONDS_BETWEEN_LOOKS = 1.0


@dataclass(frozen=True)
class Adapter:
    name: str
    """Follows from its files, so that no server ever takes one adapter for another."""
    path: str
    """As the server sees it."""


def served_name(backbone: str, models: Sequence[ServedModel], host: str) -> str:
    """What the server calls this backbone. It was loaded from it or from the hub's cache of it, or given its name."""
    backbone, revision = name_and_revision(backbone)
    cached = "models--" + backbone.replace("/", "--")
    for model in models:
        source = PurePosixPath(model.source)
        if not model.is_adapter and (backbone in (model.name, str(source)) or cached in source.parts):
            if revision and source.parent.name == "snapshots" and source.name != revision:
                raise UserError(
                    f"The vLLM server at {host} holds {backbone} at the commit {source.name}, and this model was made "
                    f"for {revision}. Start it with that one: in Compose, set OVERREAD_BACKBONE={backbone}@{revision}."
                )
            return model.name
    raise UserError(
        f"The vLLM server at {host} holds {backbones_in(models)}, but this model's backbone is {backbone}. "
        "Start it with that backbone, or unset OVERREAD_VLLM_URL to write in the worker."
    )


def backbones_in(models: Sequence[ServedModel]) -> str:
    sources = dict.fromkeys(model.source or model.name for model in models if not model.is_adapter)
    return ", ".join(sources) or "no model"


class Connection:
    """Shared by the threads of a job. When the server is lost, the first of them to notice mends it for all."""

    def __init__(
        self, client: VllmClient, backbone: str, adapter: Adapter | None, patience: float, own: OwnServer | None = None
    ) -> None:
        self.client, self.backbone, self.adapter, self.patience, self.own = client, backbone, adapter, patience, own
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._name, self._repairs = "", 0
        self._failure: Exception | None = None

    def open(self) -> None:
        """A server of somebody else's that is down from the start is reported at once."""
        if not self._name:
            self._name = self._prepare_when_up() if self.own else self._prepare()

    def complete(self, **request: Any) -> Completion:
        for pause in PAUSES:
            repairs = self._repairs
            try:
                return self.client.complete(model=self._name, **request)
            except Unavailable as error:
                self._repair(repairs, pause, error)
        return self.client.complete(model=self._name, **request)

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            if self.own:
                self.own.stop()
        self.client.close()

    def _repair(self, repairs_seen: int, pause: float, cause: Unavailable) -> None:
        with self._lock:
            if self._failure:
                raise self._failure
            if self._closed.is_set():
                raise cause
            if self._repairs == repairs_seen:
                logger.warning("%s Waiting for it for up to %g s.", cause, self.patience)
                if self.own:
                    self.own.was_lost = True
                try:
                    self._closed.wait(pause)
                    self._name = self._prepare_when_up()
                except (EndpointError, UserError) as error:
                    self._failure = error
                    raise
                self._repairs += 1

    def _prepare_when_up(self) -> str:
        deadline = time.monotonic() + self.patience
        while not self._closed.is_set():
            if self.own:
                self.own.keep_running()
            with suppress(Unavailable):
                name = self._prepare()
                if self.own:
                    self.own.has_answered = True
                return name
            if time.monotonic() > deadline:
                break
            self._closed.wait(SECONDS_BETWEEN_LOOKS)
        raise EndpointError(
            f"The vLLM server at {self.client.host} was not up within {self.patience:g} s. Check its log"
            f"{f' at {self.own.log}' if self.own else ''}, or raise OVERREAD_VLLM_WAIT_SECONDS, then try again: "
            "finished work is kept."
        )

    def _prepare(self) -> str:
        """The name to ask for, once the backbone is checked and the adapter loaded."""
        models = self.client.models()
        name = served_name(self.backbone, models, self.client.host)
        if self.adapter and not any(model.name == self.adapter.name for model in models):
            self.client.load_adapter(self.adapter.name, self.adapter.path)
        return self.adapter.name if self.adapter else name
