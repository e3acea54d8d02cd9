import tracemalloc
from itertools import islice
from pathlib import Path

import pytest

from errors import UserError
from inference.inputs import ModelInput
from training.batches import Example, batches
from training.methods import TrainingMethod
from training.presets import Settings
from training.trainer.folder import RunFolder


def pair(folder, index):
    responses = [f"Naïve\n{index} " * 400, "No."]
    return Example(
        ModelInput.of_file(folder / f"{index}.png", str(index)),
        responses,
        [],
        subtype="a",
        labeled=index % 3 == 0,
        rewards=[],
    )


@pytest.mark.parametrize("method", [TrainingMethod.SFT, TrainingMethod.DPO])
def test_batches_from_a_file_equal_those_from_a_list_in_a_fraction_of_the_memory(tmp_path, method):
    examples, folder = [pair(tmp_path, index) for index in range(1000)], RunFolder(tmp_path)
    folder.write_examples("train", examples)
    expected = list(islice(batches(method, examples, Settings(batch=4), {}, {}), 300))

    tracemalloc.start()
    streamed = batches(method, folder.examples("train"), Settings(batch=4), {}, {})
    equal = all(batch == next(streamed) for batch in expected)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert equal
    assert peak < (tmp_path / "train.jsonl").stat().st_size / 4


def test_a_file_of_examples_that_was_cut_short_is_named(tmp_path):
    folder = RunFolder(tmp_path)
    folder.write_examples("train", [pair(Path(), 0), pair(Path(), 1)])
    (file := tmp_path / "train.jsonl").write_bytes(file.read_bytes()[:-20])
    assert folder.examples("train")[0].input.frontal.path == tmp_path / "0.png"
    with pytest.raises(UserError, match=r"train\.jsonl is damaged"):
        list(folder.examples("train"))
