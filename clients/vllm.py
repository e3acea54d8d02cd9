"""The three calls that Overread makes to a vLLM server."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from clients.direct import direct_client
from errors import EndpointError

SECONDS_TO_CONNECT = 10
SECONDS_TO_LIST = 30


class Unavailable(EndpointError):
    """What a restart looks like: no connection, an engine that has died, or a model that is no longer known."""


@dataclass(frozen=True)
class ServedModel:
    name: str
    source: str
    """The hub name or folder that it was loaded from."""
    is_adapter: bool


@dataclass(frozen=True)
class Completion:
    prompt: list[int]
    prompt_log_probabilities: list[float]
    """If they were asked for: of each token of the prompt but the first."""
    choices: list[list[int]]


class VllmClient:
    """Nothing is retried here, since a server that has restarted must be prepared again first."""

    def __init__(self, url: str, api_key: str = "", timeout: float = 1800) -> None:
        import openai

        self.host = _host_of(url)
        self._openai = openai.OpenAI(
            base_url=url.rstrip("/").removesuffix("/v1") + "/v1",
            api_key=api_key or "none",  # Left empty, the library would send OPENAI_API_KEY to this server.
            max_retries=0,
            timeout=openai.Timeout(timeout, connect=SECONDS_TO_CONNECT),
            http_client=direct_client(),
        )

    def models(self) -> list[ServedModel]:
        with self._explained():
            listing: Any = self._openai.get("/models", cast_to=object, options={"timeout": SECONDS_TO_LIST})
            return [ServedModel(own["id"], own.get("root") or "", bool(own.get("parent"))) for own in listing["data"]]

    def load_adapter(self, name: str, path: str) -> None:
        import openai

        with self._explained():
            try:
                self._openai.post("/load_lora_adapter", cast_to=str, body={"lora_name": name, "lora_path": path})
            except openai.APIStatusError as error:
                if any(model.name == name for model in self.models()):
                    return  # Another worker was quicker.
                raise EndpointError(
                    f"The vLLM server at {self.host} cannot load the adapter at {path} ({_reason(error)}). It needs "
                    "--enable-lora, a --max-lora-rank no lower than the adapter's, VLLM_ALLOW_RUNTIME_LORA_UPDATING="
                    "True, and the file store at that path or at OVERREAD_VLLM_FILE_STORE."
                ) from error

    def complete(self, **request: Any) -> Completion:
        """A chat completion, as tokens."""
        with self._explained():
            body = request | {"return_token_ids": True}
            answer: Any = self._openai.post("/chat/completions", cast_to=object, body=body)
            choices = sorted(answer["choices"], key=lambda choice: choice["index"])
            if any(choice["finish_reason"] not in ("stop", "length") for choice in choices):
                raise Unavailable(f"The vLLM server at {self.host} broke off an answer. Check its log.")
            if len(choices) != request.get("n", 1):
                raise ValueError("other choices than were asked for")
            prompt, scores = list(answer["prompt_token_ids"]), []
            if "prompt_logprobs" in request:
                places = zip(prompt[1:], answer["prompt_logprobs"][1:], strict=True)
                scores = [float(place[str(token)]["logprob"]) for token, place in places]
            return Completion(prompt, scores, [list(choice["token_ids"]) for choice in choices])

    def close(self) -> None:
        self._openai.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        import openai

        server = f"The vLLM server at {self.host}"
        try:
            yield
        except openai.APITimeoutError as error:
            raise Unavailable(f"{server} did not answer in time. Check its log and its load.") from error
        except openai.APIConnectionError as error:
            raise Unavailable(f"{server} cannot be reached. Start it, or check OVERREAD_VLLM_URL.") from error
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            raise EndpointError(f"{server} refused the key. Set OVERREAD_VLLM_KEY to its API key.") from error
        except openai.APIStatusError as error:
            may_pass = error.status_code in (404, 408, 429) or error.status_code >= 500
            raise (Unavailable if may_pass else EndpointError)(
                f"{server} answered with status {error.status_code} ({_reason(error)}). Check its log and its options."
            ) from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise EndpointError(
                f"The server at {self.host} did not answer as vLLM does. Check OVERREAD_VLLM_URL and vLLM's version."
            ) from error


def _host_of(url: str) -> str:
    """Without the user and password that an address may hold."""
    with suppress(ValueError):
        if re.fullmatch(r"https?://\S+", url) and (parts := urlsplit(url)).hostname and parts.port != 0:
            return parts.netloc.rpartition("@")[2]
    raise EndpointError("OVERREAD_VLLM_URL is no address. Give one such as http://127.0.0.1:8001/v1.")


def _reason(error: Any) -> str:
    said = error.body.get("message") or error.body.get("detail") if isinstance(error.body, dict) else error.body
    return " ".join(str(said).split())[:300].rstrip(".")
