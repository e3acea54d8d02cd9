"""Any server that speaks OpenAI's chat completions: vLLM, Ollama, llama.cpp, or a hosted one."""

import json
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from clients.direct import direct_client
from errors import EndpointError

Messages = list[dict[str, Any]]

_TOO_LONG = re.compile(r"context (length|window|size)|too (long|many tokens)|maximum.{0,20}(length|tokens)", re.I)


class ChatClient:
    """Lost connections, time-outs, 429 and 5xx are retried with back-off. What still fails is an EndpointError."""

    def __init__(
        self, url: str, model: str = "", api_key: str = "", concurrency: int = 4, retries: int = 3, timeout: float = 120
    ) -> None:
        import openai

        if not re.match(r"https?://[^/\s]", url):
            raise EndpointError(
                "The LLM endpoint's address must start with http:// or https://, and usually ends in /v1."
            )
        self.url, self.concurrency, self._model = url, max(1, concurrency), model
        self._api_key = api_key
        self._host = urlsplit(url).netloc.rpartition("@")[2]
        self._openai = openai.OpenAI(
            base_url=url,
            api_key=api_key or "none",  # Left empty, the library would send OPENAI_API_KEY to this server.
            max_retries=retries,
            timeout=timeout,
            http_client=direct_client(),
        )

    @cached_property
    def model(self) -> str:
        """The one named, else the only one that the server has."""
        if self._model:
            return self._model
        with self._explained():
            served = [model.id for model in self._openai.models.list().data]
        if len(served) != 1:
            raise EndpointError(
                f"{self._host} serves {len(served)} models ({', '.join(served[:5])}). Name the one to use."
            )
        return served[0]

    def complete(self, messages: Messages, schema: dict[str, Any] | None = None, **options: Any) -> str | None:
        """The answer's text. None where it was cut off or refused, or the prompt is too long for the model."""
        import openai

        if schema:
            described = {"name": "answer", "schema": schema, "strict": True}
            options["response_format"] = {"type": "json_schema", "json_schema": described}
        model = self.model
        with self._explained():
            try:
                answer = self._openai.chat.completions.create(model=model, messages=messages, **options)  # type: ignore[arg-type]
            except openai.BadRequestError as error:
                if _TOO_LONG.search(error.message):
                    return None
                raise
            if not answer.choices or answer.choices[0].finish_reason in ("length", "content_filter"):
                return None
            text = answer.choices[0].message.content
            return text if isinstance(text, str) else None

    def complete_all(
        self, conversations: Sequence[Messages], schema: dict[str, Any] | None = None, **options: Any
    ) -> Iterator[str | None]:
        """The answers in order, with at most `concurrency` requests open at once."""
        with ThreadPoolExecutor(self.concurrency) as pool:
            yield from pool.map(lambda messages: self.complete(messages, schema, **options), conversations)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        import openai

        try:
            yield
        except openai.APITimeoutError as error:
            raise EndpointError(
                f"{self._host} did not answer in time. Check its load, or lower the concurrency."
            ) from error
        except openai.APIConnectionError as error:
            raise EndpointError(
                f"Cannot reach the LLM endpoint {self._host}. Start it, or check its address."
            ) from error
        except openai.APIStatusError as error:
            remedy = {
                401: "Check the API key.",
                403: "Check the API key.",
                404: "Check the address and the model's name.",
            }
            said = error.message.replace(self._api_key, "…") if self._api_key else error.message
            raise EndpointError(
                f"{self._host} answered with status {error.status_code}. "
                + remedy.get(error.status_code, f"It said: {said[:200]}")
            ) from error
        except (AttributeError, TypeError, ValueError) as error:
            # The library hands over whatever came, such as a sign-in page.
            raise EndpointError(
                f"{self._host} did not answer as an OpenAI-compatible server. Check its address."
            ) from error


def json_object(answer: str | None) -> dict[str, Any] | None:
    """The object in an answer, or None. Servers that ignore the schema wrap it in reasoning or a code fence."""
    text = (answer or "").rpartition("</think>")[2].strip()
    try:
        value = json.loads(text.removeprefix("```json").removeprefix("```").removesuffix("```"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
