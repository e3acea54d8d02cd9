import shutil
import subprocess
import sys

import pytest
import torch
from django.core.management import CommandError
from peft import PeftModel
from safetensors.torch import load_file
from transformers import AutoModelForImageTextToText

from inference.models import ReportModel
from inference.registry import load

FLAGS = ["--dataset", "ward", "--steps", 2, "--batch", 4, "--validations", 0, "--learning-rate", 0.01]
WITHOUT_DJANGO = (
    "import runpy, sys; sys.modules['django'] = None; runpy.run_module('training.trainer', run_name='__main__')"
)


@pytest.mark.system
def test_a_run_trained_without_django_or_the_file_store_comes_back_as_the_same_model(
    command, ward, tmp_path, settings, subprocess_environment
):
    command("train", *FLAGS, "--method", "sft")
    flags = [*FLAGS, "--method", "pu-dpo", "--hidden-rates", 0.2, "--preset", "paper"]
    (run,) = command("train", *flags, "--elsewhere")["runs"]
    command("export_run", run, tmp_path / "exported")
    node = shutil.move(tmp_path / "exported", tmp_path / "node")
    hidden = settings.FILE_STORE.rename(settings.FILE_STORE.with_name("out-of-reach"))
    try:
        subprocess.run([sys.executable, "-c", WITHOUT_DJANGO, node], env=subprocess_environment, check=True)
    finally:
        hidden.rename(settings.FILE_STORE)

    imported = ReportModel.objects.get(name=command("import_run", node)["model"])
    assert imported.parent.name == "ward-sft"
    assert imported.fitted_patients.exists()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("inference.backbones.smolvlm.SmolVLM.max_response_tokens", 256)
        shutil.rmtree(settings.CACHE_FOLDER)
        here = ReportModel.objects.get(name=command("train", *flags)["model"])
    weights = [load_file(model.adapter_folder / "adapter_model.safetensors") for model in (imported, here)]
    torch.testing.assert_close(*weights, atol=1e-4, rtol=0)
    with pytest.raises(CommandError, match="already has its model"):
        command("import_run", node)


def test_what_is_no_result_is_refused(command, tmp_path):
    (tmp_path / "result.zip").write_text("not a zip")
    with pytest.raises(CommandError, match="no finished run"):
        command("import_run", tmp_path)


def test_plain_peft_loads_an_exported_model_with_both_trainings_in_it(command, ward, tiny_backbone, tmp_path):
    command("train", *FLAGS, "--method", "sft")
    name = command("train", *FLAGS, "--method", "dpo")["model"]
    command("export_model", name, tmp_path / "adapter")
    plain = PeftModel.from_pretrained(AutoModelForImageTextToText.from_pretrained(tiny_backbone), tmp_path / "adapter")
    ids = torch.arange(10, 30)[None]
    ours = load(ReportModel.objects.get(name=name)).backbone.network(input_ids=ids).logits
    torch.testing.assert_close(plain(input_ids=ids).logits, ours, atol=1e-4, rtol=0)
    with plain.disable_adapter():
        assert not torch.allclose(plain(input_ids=ids).logits, ours, atol=1e-2)
    card = (tmp_path / "adapter" / "README.md").read_text()
    assert card.index("## SFT on ward") < card.index("## DPO on ward")
