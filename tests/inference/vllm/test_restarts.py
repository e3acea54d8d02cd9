import itertools
import threading

import pytest
from django.core.management import CommandError

from errors import UserError
from inference.models import Draft
from inference.registry import load, load_here
from tests.vllm_server import Down, error


def at_request(number, action):
    tickets = itertools.count(1)
    return lambda request: action() if next(tickets) == number else None


def restart(server, name=None):
    server.is_down, server.adapters, server.name = True, {}, name or server.name
    threading.Timer(0.1, setattr, [server, "is_down", False]).start()
    raise Down


BROKEN_OFF = (200, {"choices": [{"index": 0, "finish_reason": "abort", "token_ids": [7]}]})


@pytest.mark.parametrize("last_words", [None, BROKEN_OFF, error(500, "InternalServerError", "EngineCore has died")])
def test_a_restart_midway_costs_only_the_answers_under_way(server, adapted, files, settings, last_words):
    settings.VLLM_CONCURRENCY = 3

    def fail():
        server.adapters = {}
        return last_words or restart(server)

    server.before_completion = at_request(5, fail)
    with load(adapted) as generator:
        assert generator.write(files * 3) == load_here(adapted).write(files) * 3
    assert (len(server.requests), len(server.loads)) == (9, 2)


def test_a_server_that_comes_back_with_another_backbone_is_refused(server, adapted, files, settings):
    settings.VLLM_CONCURRENCY = 1
    server.before_completion = at_request(2, lambda: restart(server, "another/backbone"))
    with load(adapted) as generator, pytest.raises(UserError, match="holds another/backbone"):
        generator.write(files)


@pytest.mark.system
def test_a_server_that_stays_away_fails_the_job_and_a_retry_writes_only_the_rest(server, command, ward, settings):
    settings.VLLM_CONCURRENCY, settings.VLLM_WAIT_SECONDS = 1, 0.1
    draft = ("draft", "--dataset", "ward", "--model", server.name, "--split", "all", "--limit", 3)

    def go_down():
        server.is_down = True
        raise Down

    requests_a_study = 1 + 15
    server.before_completion = at_request(2 * requests_a_study + 1, go_down)
    with pytest.raises(CommandError, match=r"was not up within 0.1 s.*finished work is kept"):
        command(*draft)
    assert Draft.objects.count() == 2

    server.is_down = False
    command(*draft)
    assert (Draft.objects.count(), len(server.requests)) == (3, 3 * requests_a_study)
