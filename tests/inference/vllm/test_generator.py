import json
import shutil
import threading

import pytest
import torch

from errors import EndpointError, UserError
from inference.backbones.nv_reason import FOLLOW_UP, NVReason
from inference.inputs import ModelInput
from inference.local_generator import LocalGenerator
from inference.models import ReportModel
from inference.registry import SMOLVLM, bare_model, load
from inference.sampling import Sampling
from inference.vllm.health import vllm_health
from tests.inference.vllm.models import answers_of, assert_as_in_process, assert_different, with_random_adapter
from tests.servers import free_port
from tests.training.wards import labelled
from tests.vllm_server import error, vllm_server
from training.models import Rollouts, Sample


@pytest.mark.parametrize("architecture", ["smolvlm", "medgemma", "nv_reason"])
def test_a_served_model_answers_as_in_process(
    architecture, tiny_backbone_of, files, tmp_path, settings, short_responses
):
    model = with_random_adapter(folder := tiny_backbone_of(architecture), tmp_path / "adapter")
    with vllm_server(folder, architecture) as server:
        settings.VLLM_URL = server.url.removesuffix("/v1")
        served = answers_of(model, files)
        assert_as_in_process(served, model, files, 1e-3)
        assert_different(served[:1], answers_of(ReportModel(backbone=str(folder)), files[:1]))


def test_the_worker_needs_no_weights(server, tiny_backbone, files, tmp_path):
    server.name = str(shutil.copytree(tiny_backbone, tmp_path / "bare", ignore=shutil.ignore_patterns("*.safetensors")))
    assert_as_in_process(
        answers_of(ReportModel(backbone=server.name), files[:1]),
        ReportModel(backbone=str(tiny_backbone)),
        files[:1],
        1e-3,
    )


def test_a_model_that_reasons_is_asked_for_its_report(tiny_backbone_of, files, settings):
    turns = ["<think> It is large. </think>\n<answer> Cardiomegaly </answer>", "Findings: There is cardiomegaly."]
    with vllm_server(folder := tiny_backbone_of("nv_reason"), "nv_reason") as server:
        settings.VLLM_URL = server.url

        def scripted(index, inputs, request):
            tokens = [*server.backbone.tokenize(turns[len(server.requests) - 1]), server.backbone.end_id]
            return {"index": index, "finish_reason": "stop", "token_ids": tokens}

        server.choice = scripted
        with load(ReportModel(backbone=str(folder))) as generator:
            assert generator.write(files[:1]) == [[f"<think>It is large.</think><answer>{turns[1]}</answer>"]]
    assert server.requests[1]["messages"][-1]["content"][0]["text"] == turns[0] + NVReason.end_of_turn + FOLLOW_UP


def test_samples_follow_the_seed_and_the_image(server, adapted, files):
    with load(adapted) as generator:
        drawn = generator.write(files, Sampling(2, 0.7, 0.95, seed=1))
        assert len({text for texts in drawn for text in texts}) == 6
        assert generator.write(files[::-1], Sampling(2, 0.7, 0.95, seed=1)) == drawn[::-1]
        assert generator.write(files, Sampling(2, 0.7, 0.95, seed=2)) != drawn
        assert {(request["temperature"], request["top_p"]) for request in server.requests} == {(0.7, 0.95)}
        assert generator.write(files[:1], Sampling(2)) == [generator.write(files[:1])[0] * 2]


def test_the_server_is_kept_full_past_a_slow_answer_and_never_fuller(server, adapted, files, settings):
    settings.VLLM_CONCURRENCY = 3
    together, rest_done, tickets, taken = threading.Barrier(3), threading.Event(), iter(range(9)), []

    def hold_the_first(request):
        if (ticket := next(tickets)) < 3:
            together.wait(60)
        if ticket == 0:
            rest_done.wait(60)

    server.before_completion = hold_the_first
    finished = 0
    with load(adapted) as generator:
        for lot in generator.answer(taken.append(file) or file for file in files * 3):
            assert len(taken) - finished <= 3
            if (finished := finished + len(lot)) == 8:
                rest_done.set()
    assert rest_done.is_set() and not together.broken and finished == 9


def test_base_samples_and_rollouts_come_from_the_server(server, command, ward, monkeypatch):
    monkeypatch.setattr(type(server.backbone), "max_response_tokens", 3)
    labelled(ward)
    command("pairs", "--dataset", "ward", "--model", server.name, "--pairs", 4)
    assert len(server.requests) == Sample.objects.count() > 0
    server.requests.clear()
    command("train", "--dataset", "ward", "--method", "grpo", "--steps", 1, "--batch", 2, "--validations", 0)
    assert [request["n"] for request in server.requests] == [4] * Rollouts.objects.count() != []


def test_an_adapter_is_loaded_once_and_from_where_the_server_has_the_file_store(
    server, adapted, files, settings, tmp_path
):
    settings.VLLM_FILE_STORE = str(tmp_path / "mounted")
    with pytest.raises(EndpointError, match=r"cannot load the adapter at .*mounted/adapter .*No adapter found"):
        answers_of(adapted, files)
    shutil.copytree(settings.FILE_STORE, settings.VLLM_FILE_STORE)
    assert answers_of(adapted, files[:1]) == answers_of(adapted, files[:1])
    assert server.loads == [str(tmp_path / "mounted" / "adapter")]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"name": "google/gemma-3-4b-it"}, "holds google/gemma-3-4b-it, but this model's backbone is .*tiny-smolvlm"),
        ({"takes_adapters": False}, "VLLM_ALLOW_RUNTIME_LORA_UPDATING"),
        ({"key": "secret"}, "refused the key"),
        ({"is_down": True}, "cannot be reached"),
        ({"before_completion": lambda request: (200, "<html>Sign in</html>")}, "did not answer as vLLM does"),
        ({"before_completion": lambda request: error(400, "BadRequestError", "Too long.")}, r"400 \(Too long\)"),
        ({"before_completion": lambda request: error(500, "InternalServerError", "Broken.")}, r"500 \(Broken\)"),
    ],
)
def test_a_server_that_cannot_serve_the_model_is_refused_by_name(server, adapted, files, fault, message):
    vars(server).update(fault)
    with pytest.raises((UserError, EndpointError), match=message):
        answers_of(adapted, files)


def test_another_image_size_or_chat_template_is_refused(server, adapted, files):
    server.backbone.processor.chat_template = "Hello. " + server.backbone.processor.chat_template
    with pytest.raises(UserError, match="makes another prompt"):
        answers_of(adapted, files)
    server.inputs_of = lambda request: {"input_ids": torch.tensor([[server.backbone.image_token_id]])}
    with pytest.raises(UserError, match=r'makes 1 tokens of an image, where this model takes 4.*"longest_edge":32'):
        answers_of(adapted, files)
    adapted.image_size = 16
    with pytest.raises(UserError, match="only at 32 px, and this model takes 16 px"):
        answers_of(adapted, files)


def test_smolvlm_starts_at_the_size_that_vllm_runs_where_one_is_set(db, settings, monkeypatch):
    monkeypatch.setattr("inference.registry.has_gpu", lambda: False)
    assert bare_model(SMOLVLM).image_size == 256
    settings.VLLM_URL = "http://127.0.0.1:8001"
    assert bare_model(SMOLVLM).image_size is None


def test_llava_rad_writes_in_the_worker(server, tiny_backbone_of):
    folder = str(tiny_backbone_of("llava_rad"))
    assert isinstance(load(ReportModel(backbone=folder)), LocalGenerator)
    assert "is up" in vllm_health(folder)


def test_health_names_the_backbone_or_the_fault(server, settings):
    server.name = "/models/hub/models--google--medgemma-4b-it/snapshots/1"
    assert vllm_health("google/medgemma-4b-it") == f"127.0.0.1:{server.port} is up and holds {server.name}."
    with pytest.raises(UserError, match="backbone is google/medgemma-4b"):
        vllm_health("google/medgemma-4b")
    settings.VLLM_URL = f"http://me:secret@127.0.0.1:{free_port()}"
    with pytest.raises(EndpointError, match=r"at 127.0.0.1:\d+ cannot be reached"):
        vllm_health()
    settings.VLLM_URL = "127.0.0.1:port"
    with pytest.raises(EndpointError, match="is no address"):
        vllm_health()


def test_a_backbone_whose_images_the_server_would_not_normalise_is_refused(tiny_backbone_of, tmp_path, settings):
    folder = shutil.copytree(tiny_backbone_of("nv_reason"), tmp_path / "backbone")
    file = folder / "preprocessor_config.json"
    file.write_text(file.read_text().replace("image_mean", "unknown"))
    settings.VLLM_COMMAND = "true {model}"
    with pytest.raises(UserError, match="Add image_mean and image_std"):
        load(ReportModel(backbone=str(folder)))


@pytest.mark.parametrize("architecture", ["smolvlm", "medgemma", "nv_reason"])
@pytest.mark.system
def test_a_server_is_shown_every_input_as_the_worker_is(
    architecture, tiny_backbone_of, files, settings, short_responses
):
    first, second, third = (each.frontal for each in files)
    inputs = [ModelInput(first, second, third, "Cough <image>.", "Clear."), ModelInput(first, indication="Pain.")]
    model = ReportModel(backbone=str(folder := tiny_backbone_of(architecture)), prompt="Report this.")
    with vllm_server(folder, architecture) as server:
        settings.VLLM_URL = server.url
        assert_as_in_process(answers_of(model, inputs), model, inputs, 1e-3)
    assert "Report this.\\nIndication: Pain." in json.dumps(server.requests)
