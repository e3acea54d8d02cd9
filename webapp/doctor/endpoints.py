"""The servers that the operator has named. None of them is sent anything about a patient."""

from django.conf import settings

from clients.chat import ChatClient
from inference.vllm.health import vllm_health
from studies.pacs.endpoint import check_pacs
from webapp.doctor.model_work import drafting_models
from webapp.doctor.outcomes import NotChecked

SECONDS_OF_PATIENCE = 30


def vllm() -> str:
    if not (settings.VLLM_URL or settings.VLLM_COMMAND):
        raise NotChecked("OVERREAD_VLLM_URL is not set, so models write in the worker.")
    for backbone in {model.source for model in drafting_models()}:
        vllm_health(backbone)
    return vllm_health()


def llm() -> str:
    if not settings.LLM_URL:
        raise NotChecked("OVERREAD_LLM_URL is not set, so reports are labelled and edited by rules.")
    client = ChatClient(settings.LLM_URL, settings.LLM_MODEL, settings.LLM_KEY, retries=0, timeout=SECONDS_OF_PATIENCE)
    client.complete([{"role": "user", "content": "Say yes."}], max_tokens=1)
    return f"{client.model} answers."


def pacs() -> str:
    if not settings.PACS_URL:
        raise NotChecked("OVERREAD_PACS_URL is not set.")
    return check_pacs()
