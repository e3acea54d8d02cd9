"""Greedy drafts of the real SmolVLM in fp32: Overread beside transformers' `generate`, image by image.

python -m benchmarks.generation IMAGES [--images 20] [--image-size 256] [--longest 256] [--adapter FOLDER] [--profile]

Both sides start from the image's file and end with text. Loading is timed for neither. It fails if a text differs.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel
from PIL import Image
from transformers import AutoModelForImageTextToText

from inference.backbones.smolvlm import SmolVLM
from inference.inputs import FRONTAL_ALONE
from inference.local_generator import LocalGenerator
from storage.disk_cache import DiskCache
from studies.findings import TARGET_FINDINGS
from studies.images.decoding import decode

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


@dataclass(frozen=True)
class File:
    path: Path
    digest: str


class Peer:
    """The library's own model and loop, with SDPA, its cache of keys and values, and the adapter merged."""

    def __init__(self, generator: LocalGenerator, adapter: Path | None) -> None:
        self.backbone = backbone = generator.backbone
        network = AutoModelForImageTextToText.from_pretrained(backbone.folder, dtype=torch.float32)
        self.network = (PeftModel.from_pretrained(network, adapter).merge_and_unload() if adapter else network).eval()
        self.prompt = backbone.processor.apply_chat_template(
            backbone.prompting.messages(FRONTAL_ALONE), add_generation_prompt=True
        )

    @torch.inference_mode()
    def write(self, file: File) -> list[int]:
        picture = Image.fromarray(decode(file.frontal.path).display()).convert("RGB")
        inputs = self.backbone.processor(
            text=self.prompt, images=[[picture]], add_special_tokens=False, return_tensors="pt"
        )
        options = {"max_new_tokens": self.backbone.max_response_tokens, "eos_token_id": list(self.backbone.stop_ids)}
        tokens = self.network.generate(**inputs, do_sample=False, **options)
        return tokens[0, inputs.input_ids.shape[1] :].tolist()


def timed(name: str, work: Callable[[], Any]) -> tuple[float, Any]:
    """On one thread it is CPU time, which other work on the machine disturbs less than the clock."""
    clock = time.process_time if torch.get_num_threads() == 1 else time.perf_counter
    start = clock()
    outcome = work()
    seconds = clock() - start
    print(f"{name}: {seconds:.1f} s", file=sys.stderr)
    return seconds, outcome


def shares_of_time(work: Callable[[], Any]) -> dict[str, float]:
    """The five costliest of torch's operations, each as a share of the time of all."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        work()
    own = sorted(((event.self_cpu_time_total, event.key) for event in profile.key_averages()), reverse=True)
    return {name: round(spent / sum(each for each, _ in own), 3) for spent, name in own[:5]}


def measure(generator: LocalGenerator, peer: Peer, files: list[File], warm_up: File) -> dict[str, Any]:
    generator.write([warm_up])
    peer.write(warm_up)
    peer_seconds, tokens = timed("generate", lambda: [peer.write(file) for file in files])
    cold_seconds, cold = timed("nothing cached", lambda: generator.write(files))
    seconds, texts = timed("features cached", lambda: generator.write(files))
    scoring_seconds, answers = timed(
        "with preferences", lambda: generator.answer_in_order(files, findings=TARGET_FINDINGS)
    )
    ours = zip(cold, texts, (answer.texts for answer in answers), strict=True)
    lengths = sorted(map(len, tokens))
    return {
        "images": len(files),
        "threads": torch.get_num_threads(),
        "tokens": {"fewest": lengths[0], "mean": round(sum(lengths) / len(files), 1), "most": lengths[-1]},
        "same_texts": sum(own == ([generator.text_of(theirs)],) * 3 for own, theirs in zip(ours, tokens, strict=True)),
        "drafts_per_second": {
            "generate": round(len(files) / peer_seconds, 3),
            "nothing_cached": round(len(files) / cold_seconds, 3),
            "features_cached": round(len(files) / seconds, 3),
            "features_cached_with_preferences": round(len(files) / scoring_seconds, 3),
        },
        "speedup": round(peer_seconds / seconds, 2),
        "speedup_nothing_cached": round(peer_seconds / cold_seconds, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=20)
    parser.add_argument("--image-size", type=int, default=256)
    parser.add_argument("--longest", type=int, default=SmolVLM.max_response_tokens, help="tokens in a draft")
    parser.add_argument("--adapter", type=Path)
    parser.add_argument("--profile", action="store_true")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    paths = sorted(path for path in options.folder.rglob("*") if path.suffix in (".dcm", ".jpg", ".png"))
    if not 0 < options.images < len(paths):
        parser.error(f"{options.folder} has {len(paths)} images, of which one is for warming up.")
    warm_up, *files = [File(path, str(path)) for path in paths[:: len(paths) // (options.images + 1)]]
    files = files[: options.images]

    SmolVLM.max_response_tokens = options.longest
    os.environ |= {"OVERREAD_PRECISION": "fp32", "CUDA_VISIBLE_DEVICES": ""}
    with tempfile.TemporaryDirectory() as cache:
        generator = LocalGenerator.load(SMOLVLM, options.image_size, options.adapter, DiskCache(Path(cache), 2**30))
        figures = measure(generator, Peer(generator, options.adapter), files, warm_up)
        if options.profile:
            figures["profile"] = shares_of_time(lambda: generator.write(files))
    print(json.dumps(figures) if options.json else "\n".join(f"{name}: {value}" for name, value in figures.items()))
    if figures["same_texts"] != len(files):
        sys.exit("Some texts differ.")


if __name__ == "__main__":
    main()
