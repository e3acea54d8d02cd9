import threading

import pytest

from clients.chat import ChatClient, json_object
from errors import EndpointError
from tests.chat_server import chat_server, completion


def asking(text):
    return [{"role": "user", "content": text}]


def test_answers_keep_their_order_with_no_more_requests_open_than_allowed():
    three_are_open = threading.Barrier(3, timeout=60)

    def echo(request):
        three_are_open.wait()
        return request["messages"][0]["content"]

    with chat_server(echo) as server:
        answers = list(ChatClient(server.url, concurrency=3).complete_all([asking(str(n)) for n in range(12)]))
    assert answers == [str(n) for n in range(12)]
    assert server.most_at_once == 3


def test_a_busy_server_is_asked_again():
    script = iter([429, 503, "at last"])
    with chat_server(lambda request: next(script)) as server:
        assert ChatClient(server.url).complete(asking("?")) == "at last"


def test_the_schema_and_the_only_served_model_are_sent_but_no_key_meant_for_another_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant for another server")
    with chat_server(lambda request: {}) as server:
        ChatClient(server.url).complete(asking("?"), {"type": "object"})
    assert server.requests[0]["model"] == "scripted"
    assert server.requests[0]["response_format"]["json_schema"]["schema"] == {"type": "object"}
    assert server.keys == {"Bearer none"}


@pytest.mark.parametrize(
    "answer",
    [
        (200, completion("cut o", "length")),
        (200, '{"choices": []}'),
        (400, '{"message": "maximum context length is 9"}'),
    ],
)
def test_an_unfinished_answer_is_none(answer):
    with chat_server(lambda request: answer) as server:
        assert ChatClient(server.url).complete(asking("?")) is None


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(401, "API key"), (404, "model's name"), (500, "status 500"), ((200, "<html>"), "OpenAI-compatible")],
)
def test_a_refusal_names_its_cause(answer, cause):
    with chat_server(lambda request: answer) as server, pytest.raises(EndpointError, match=cause):
        ChatClient(server.url, retries=1).complete(asking("?"))


def test_a_stopped_server_is_named():
    with chat_server(str) as server:
        pass
    with pytest.raises(EndpointError, match=f"Cannot reach the LLM endpoint 127.0.0.1:{server.server_port}"):
        ChatClient(server.url, retries=0).complete(asking("?"))


def test_one_of_several_models_must_be_named():
    with chat_server(str, models=("a", "b")) as server, pytest.raises(EndpointError, match=r"2 models \(a, b\)"):
        ChatClient(server.url).complete(asking("?"))


def test_json_is_found_behind_reasoning_and_fences_and_nothing_else_passes():
    assert json_object('<think>{"a": 2}</think>\n```json\n{"a": 1}\n```') == {"a": 1}
    assert [json_object(text) for text in (None, "", "[1]", '{"a":', "Sure!")] == [None] * 5
