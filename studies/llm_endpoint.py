from django.conf import settings

from clients.chat import ChatClient
from errors import UserError


def require_llm() -> None:
    if not settings.LLM_URL:
        raise UserError("No LLM endpoint is set. Set OVERREAD_LLM_URL, such as http://127.0.0.1:8001/v1.")


def configured_llm() -> ChatClient:
    """The endpoint that the operator chose. No page can point reports at another."""
    require_llm()
    return ChatClient(
        settings.LLM_URL,
        settings.LLM_MODEL,
        settings.LLM_KEY,
        settings.LLM_CONCURRENCY,
        settings.LLM_RETRIES,
        settings.LLM_TIMEOUT_SECONDS,
    )
