import json
import re
import time
from collections import Counter

import pytest
from django.core.management import CommandError

from inference.responses import Response
from tests.chat_server import chat_server
from tests.servers import free_port
from tests.training.wards import REST, STATING
from training.models import Drop, EditorAnswer, Pair


def prompt_of(request):
    return request["messages"][0]["content"]


def is_contrast(request):
    return "with_finding" in request["response_format"]["json_schema"]["schema"]["properties"]


def careful_editor(request):
    draft = json.loads(re.search(r'\{"(?:reasoning|findings)".*\}', prompt_of(request))[0])
    if not is_contrast(request):
        return {key: text.replace("intact", "sound") for key, text in draft.items()}
    silent = {key: re.sub(r"(The heart|Heart)[^.]*\. ?", "", text) for key, text in draft.items()} | {"impression": ""}
    stating = {key: text and f"Mild cardiomegaly. {text}" for key, text in silent.items()}
    return {"with_finding": stating, "without_finding": silent}


@pytest.fixture
def make(command, ward, generator, settings):
    generator.script = lambda image, seed: f"Findings: {REST} Marker {image.study_id} of {seed}."

    def run(url, *flags, pairs=8):
        settings.LLM_URL, settings.LLM_CONCURRENCY, settings.LLM_RETRIES = url, 2, 1
        options = ("--model", "scripted", "--subtypes", "cardiomegaly/mild", "--editor", "llm", "--pairs", pairs)
        return command("pairs", "--dataset", "ward", *options, *flags)

    return run


def test_the_second_stage_edits_what_the_first_corrected(make):
    with chat_server(careful_editor) as server:
        assert make(server.url)["pairs"] == 8
    assert Counter(map(is_contrast, server.requests)) == {False: 8, True: 8}
    assert sum(STATING in prompt_of(request) for request in server.requests) == 4
    assert all("bones are sound" in pair.with_finding and "intact" in pair.base for pair in Pair.objects.all())
    assert Pair.objects.first().pair_set.options["llm_model"] == "scripted"
    assert not EditorAnswer.objects.exists()


def test_requests_are_bounded_and_retried(make):
    seen = set()

    def busy_at_first(request):
        time.sleep(0.01)
        is_new = prompt_of(request) not in seen
        seen.add(prompt_of(request))
        return 503 if is_new else careful_editor(request)

    with chat_server(busy_at_first) as server:
        assert make(server.url)["pairs"] == 8
    assert (len(server.requests), server.most_at_once) == (32, 2)


def test_a_trace_is_edited_with_its_answer(make, generator):
    generator.script = lambda image, seed: Response(REST, trace="The heart looks normal. The ribs are intact.").text
    with chat_server(careful_editor) as server:
        make(server.url)
    assert {Response.parse(pair.with_finding).trace for pair in Pair.objects.all()} == {
        "Mild cardiomegaly. The ribs are sound."
    }


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("Certainly! Here you are.", "no_answer"),
        ({"with_finding": 1, "without_finding": {"findings": ["x"]}}, "no_answer"),
        ({"with_finding": {"findings": f"{REST}\0"}, "without_finding": {"findings": REST}}, "not_stated"),
    ],
)
def test_its_output_passes_the_same_filters(make, answer, cause):
    with (
        chat_server(lambda request: answer if is_contrast(request) else careful_editor(request)) as server,
        pytest.raises(CommandError, match="No subtype has both labeled and unlabeled pairs"),
    ):
        make(server.url, pairs=2)
    assert set(Drop.objects.values_list("cause", flat=True)) == {cause}


def test_a_dead_endpoint_keeps_the_pairs_and_no_answer_is_asked_for_twice(make):
    answered, is_down = [], True

    def dying(request):
        if is_down and len(answered) >= 19:
            return 500
        answered.append(prompt_of(request))
        return careful_editor(request)

    with chat_server(dying) as server:
        with pytest.raises(CommandError, match=r"status 500.*pairs made so far are kept"):
            make(server.url, pairs=16)
        assert Pair.objects.count() == 8
        is_down = False
        assert make(server.url, pairs=16)["pairs"] == 16
    assert len(answered) == len(set(answered)) == 32


def test_an_endpoint_that_is_not_there_is_named(make):
    with pytest.raises(CommandError, match=r"Cannot reach the LLM endpoint 127\.0\.0\.1"):
        make(f"http://127.0.0.1:{free_port()}/v1")


def test_a_researchers_prompt_is_sent_and_makes_a_new_set(make, tmp_path):
    (tmp_path / "prompt.txt").write_text("Mend {this} for $$5.\n$draft\n$report")
    with chat_server(careful_editor) as server:
        first = make(server.url)["pair_set"]
        assert make(server.url, "--correction-prompt", tmp_path / "prompt.txt")["pair_set"] != first
    assert sum(prompt_of(request).startswith("Mend {this} for $5.") for request in server.requests) == 8


@pytest.mark.parametrize(("prompt", "message"), [("$draft", r"lacks \$report"), ("$draft $report $x", r"unknown \$x")])
def test_a_prompt_with_wrong_placeholders_is_refused(make, tmp_path, prompt, message):
    (tmp_path / "prompt.txt").write_text(prompt)
    with chat_server(careful_editor) as server, pytest.raises(CommandError, match=message):
        make(server.url, "--correction-prompt", tmp_path / "prompt.txt")


def test_both_strata_are_told_the_same_statement_and_deny_as_often(make):
    with chat_server(careful_editor) as server:
        make(server.url)
    prompts = [prompt_of(request) for request in server.requests if is_contrast(request)]
    assert all('adds "The heart is mildly enlarged." word for word' in prompt for prompt in prompts)
    denying = [prompt for prompt in prompts if 'has "Heart size is normal." in that place' in prompt]
    markers = [int(re.search(r"Marker (\d+)", prompt)[1]) for prompt in denying]
    assert Counter(pair.labeled for pair in Pair.objects.filter(study__in=markers)) == {True: 2, False: 2}
