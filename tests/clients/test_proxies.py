from clients.chat import ChatClient
from clients.dicomweb import Pacs
from clients.vllm import VllmClient
from tests.chat_server import chat_server
from tests.pacs_server import pacs_server


def test_a_proxy_for_the_hub_gets_nothing(monkeypatch):
    with pacs_server() as proxy, chat_server(lambda request: "Yes") as llm, pacs_server() as pacs:
        proxy.script = lambda request: 400
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.server_port}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)

        assert ChatClient(llm.url, "scripted").complete([{"role": "user", "content": "A report."}]) == "Yes"
        assert [model.name for model in VllmClient(llm.url).models()] == ["scripted"]
        Pacs(pacs.url).check()

    assert pacs.requests and not proxy.requests
