"""The PU-DPO paper's step on a GPU, beside TRL: 64 pairs, in bf16, on random weights in MedGemma-4B's architecture.

python -m benchmarks.gpu_step [--json] [--pairs 128] [--trl '{"per_device_train_batch_size": 4}']

It needs no database, data or download. Images are noise, each in one pair. A response is 120 to 280 random tokens, and
a pair's two differ in one sentence of 8, anywhere. The model takes 9 GB of disk in the temporary folder.
Allow ten minutes. Without a network, set USE_HUB_KERNELS=NO, or TRL's side fails to fetch its kernels.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.beside_trl import compare, in_a_process, report
from inference.inputs import ModelInput
from training.batches import Example
from training.presets import PAPER_PAIRS

MEDGEMMA_4B = {
    "text_config": {"vocab_size": 262_208, "num_hidden_layers": 34, "hidden_size": 2560, "intermediate_size": 10_240}
    | {"num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256, "sliding_window": 1024},
    "vision_config": {"num_hidden_layers": 27, "hidden_size": 1152, "intermediate_size": 4304}
    | {"num_attention_heads": 16, "image_size": 896, "patch_size": 14, "vision_use_head": False},
    "mm_tokens_per_image": 256,
}
WORDS = ["is", "mild", "moderate", "severe", "heart", "size", "normal", "lungs", "are", "clear", "small", "large"]
"""One token each."""
RESPONSE_TOKENS, SENTENCE_TOKENS, IMAGE_SIDE = (120, 280), 8, 1024
TRL = {"per_device_train_batch_size": 4, "activation_checkpointing": False, "dataloader_num_workers": 8}
LOSS_TOLERANCE = 0.02


def save_model(folder: Path) -> None:
    import torch

    from tests.tiny_backbones import medgemma

    with torch.device("cuda"):
        medgemma.save(folder, MEDGEMMA_4B, torch.bfloat16)


def random_pair(folder: Path, index: int) -> Example:
    rng, path = random.Random(index), folder / f"{index}.png"
    Image.frombytes("L", (IMAGE_SIDE, IMAGE_SIDE), rng.randbytes(IMAGE_SIDE**2)).save(path, compress_level=1)
    words = rng.choices(WORDS, k=rng.randint(*RESPONSE_TOKENS) - SENTENCE_TOKENS)
    place = rng.randint(0, len(words))
    sentences = ([first, *rng.choices(WORDS, k=SENTENCE_TOKENS - 1)] for first in ("cardiomegaly", "no"))
    responses = [" ".join([*words[:place], *sentence, *words[place:]]) for sentence in sentences]
    return Example(ModelInput.of_file(path, str(index)), responses, subtype="cardiomegaly", labeled=index % 2 == 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--pairs", type=int, default=128)
    parser.add_argument("--trl", type=json.loads, default={}, help=f"DPOConfig's settings, over {json.dumps(TRL)}")
    options = parser.parse_args()
    if options.pairs < PAPER_PAIRS.batch or options.pairs % PAPER_PAIRS.batch:
        parser.error(f"The pairs must be a multiple of {PAPER_PAIRS.batch}.")

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        in_a_process(save_model, scratch / "model")
        pairs = [random_pair(scratch, index) for index in range(options.pairs)]
        figures = compare(scratch, str(scratch / "model"), None, pairs, PAPER_PAIRS, TRL | options.trl)
    report(figures, options.json, LOSS_TOLERANCE)


if __name__ == "__main__":
    main()
