"""The same pairs, batches and first weights through Overread's trainer and through TRL's DPOTrainer.

Each side has a fresh process, so that its peak memory is its own, and imports what it needs there. Overread runs PU-DPO
at a hidden rate of 0 without the KL term, which is TRL's loss, so the two must agree at every step. Loading the model
is timed for neither. All else is: decoding, encoding, the reference's scores, and Overread's checkpoints.
"""

import json
import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import Any, TypeVar
from unittest.mock import Mock

from inference.inputs import FRONTAL_ALONE
from storage.disk_cache import DiskCache
from training.batches import Batch, Example, batches
from training.methods import TrainingMethod
from training.presets import Settings
from training.trainer.folder import RunConfig, RunFolder

T = TypeVar("T")
PASSES = 2
LEARNING_RATE = 1e-4
"""High enough that a few steps move the loss by far more than the two sides may differ."""
HIDDEN_RATE = 0.15
clock = time.process_time if os.environ.get("OMP_NUM_THREADS") == "1" else time.perf_counter
"""On one thread of a CPU, other work on the machine need not count."""


@dataclass(frozen=True)
class Side:
    losses: list[float]
    step_seconds: list[float]
    run_seconds: float
    peak_gb: float
    prepare_seconds: float = 0
    images_encoded: int = 0
    step_operations: list[int] = field(default_factory=list)
    precision: str = ""

    @property
    def first_pass(self) -> int:
        return len(self.losses) // PASSES

    @property
    def steady_seconds(self) -> float:
        return mean(self.step_seconds[self.first_pass :])


def compare(
    scratch: Path, backbone: str, image_size: int | None, pairs: Sequence[Example], settings: Settings, trl: dict
) -> dict[str, Any]:
    """`trl` holds DPOConfig's settings for speed."""
    settings = for_passes(settings, len(pairs))
    matched = write_run(scratch / "matched", backbone, image_size, pairs, replace(settings, kl=0), 0)
    second = write_run(scratch / "second", backbone, image_size, pairs, settings, HIDDEN_RATE)
    ours = run_side("Overread", overread, matched)
    again = run_side("Overread, a second method", overread, second)
    theirs = run_side("TRL", dpo_trainer, matched, trl)
    hardware, peak = in_a_process(matrix_peak)

    first = ours.first_pass
    uncached = (ours.prepare_seconds + sum(ours.step_seconds[:first])) / first
    achieved = mean(ours.step_operations[first:]) / ours.steady_seconds
    return {
        "hardware": hardware,
        "precision": ours.precision,
        "pairs": len(pairs),
        "batch": settings.batch,
        "step_speedup": theirs.steady_seconds / ours.steady_seconds,
        "run_speedup": theirs.run_seconds / ours.run_seconds,
        "uncached_speedup": mean(theirs.step_seconds[:first]) / uncached,
        "peak_memory_gb": {"overread": ours.peak_gb, "trl": theirs.peak_gb},
        "memory_ratio": ours.peak_gb / theirs.peak_gb,
        "step_seconds": {"overread": ours.steady_seconds, "uncached": uncached, "trl": theirs.steady_seconds},
        "run_seconds": {"overread": ours.run_seconds, "trl": theirs.run_seconds},
        "matmul_peak_gflops": peak / 1e9,
        "share_of_matmul_peak": achieved / peak,
        "second_method": {
            "images_encoded": again.images_encoded,
            "prepare_seconds": again.prepare_seconds,
            "step_seconds": again.steady_seconds,
        },
        "losses": {"overread": ours.losses, "trl": theirs.losses},
        "largest_loss_gap": max(abs(one - other) for one, other in zip(ours.losses, theirs.losses, strict=True)),
    }


def report(figures: dict[str, Any], as_json: bool, tolerance: float) -> None:
    rounded = json.loads(json.dumps(figures), parse_float=lambda text: float(f"{float(text):.5g}"))
    print(json.dumps(rounded) if as_json else "\n".join(f"{name:22}{value}" for name, value in rounded.items()))
    if not figures["largest_loss_gap"] <= tolerance:
        sys.exit(f"The two sides' losses differ by more than {tolerance}, so their times cannot be compared.")


def for_passes(settings: Settings, pairs: int) -> Settings:
    steps = PASSES * pairs // settings.batch
    return replace(settings, steps=steps, learning_rate=LEARNING_RATE, cosine=False, warm_up=0, validations=0)


def write_run(
    path: Path, backbone: str, image_size: int | None, pairs: Sequence[Example], settings: Settings, hidden_rate: float
) -> RunFolder:
    folder, rates = RunFolder(path), {pairs[0].subtype: {"": hidden_rate}}
    folder.write_examples("train", pairs)
    folder.write_examples("validation", [])
    folder.write_recipe(RunConfig(path.name, TrainingMethod.PU_DPO, backbone, image_size, settings, rates))
    return folder


def run_side(name: str, train: Callable[..., Side], *arguments: Any) -> Side:
    """Says what it measured at once, so that a benchmark that is cut short has not run in vain."""
    side = in_a_process(train, *arguments)
    times = f"{side.steady_seconds:.2f} s a step, {side.prepare_seconds:.1f} s to prepare"
    print(f"{name}: {times}, {side.peak_gb:.1f} GB", file=sys.stderr, flush=True)
    return side


def in_a_process(work: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def overread(folder: RunFolder) -> Side:
    import torch

    from training.trainer.loop import Trainer

    moments = {}
    watcher = Mock(progress=lambda activity, *_: moments.setdefault(activity, clock()))
    watcher.log = lambda line: print(line, file=sys.stderr)
    trainer = Trainer(folder, DiskCache(folder.path.parent / "cache", 2**36), watcher)
    torch.save(trainer.adapter_weights(), folder.path / "first-weights.pt")
    encode, encoded = trainer.backbone.encode_all, []
    trainer.backbone.encode_all = lambda images: encoded.extend(each.size for each in images) or encode(images)

    take_step, steps = trainer._step, []

    def timed_step(*arguments: Any) -> Any:
        before, record = clock(), take_step(*arguments)
        steps.append(clock() - before)
        return record

    trainer._step, started = timed_step, clock()
    trainer.run()
    seconds, peak, records = clock() - started, peak_gb(), folder.metrics()
    losses = [record["loss"] for record in records]
    operations = [needed_operations(trainer, batch) for batch in trainer.schedule]
    return Side(
        losses,
        steps,
        seconds,
        peak,
        moments["Training"] - started,
        len(encoded),
        operations,
        str(trainer.backbone.dtype),
    )


def needed_operations(trainer: Any, batch: Batch) -> int:
    """Of the frozen matrices, forward and back: 4 for each weight and token. Attention and LoRA are not counted."""
    backbone, tokens = trainer.backbone, []
    layers = [weights for weights in backbone.language_model.layers.parameters() if not weights.requires_grad]
    hook = backbone.language_model.norm.register_forward_hook(lambda _, __, line: tokens.append(line.shape[1]))
    trainer.stepper.measure(batch)
    hook.remove()
    scored = sum(len(response) for pair in batch.examples for response in trainer.scorer.token_weights(pair))
    head = backbone.network.get_output_embeddings().weight
    return 4 * (sum(tokens) * sum(weights.numel() for weights in layers) + scored * head.numel())


def dpo_trainer(folder: RunFolder, options: dict[str, Any]) -> Side:
    import torch
    from datasets import Dataset, Image, List, disable_progress_bars
    from peft import LoraConfig, set_peft_model_state_dict
    from transformers import AutoModelForImageTextToText, PrinterCallback, TrainerCallback
    from trl import DPOConfig, DPOTrainer

    from inference.backbones.loading import load_backbone, precision_for

    multiprocessing.set_start_method(None, force=True)  # Its loader's workers would inherit spawn, and start slowly.
    disable_progress_bars()
    recipe, on_gpu = folder.recipe(), torch.cuda.is_available()
    settings, dtype = recipe.settings, precision_for(torch.device("cuda" if on_gpu else "cpu"))
    backbone = load_backbone(recipe.backbone, recipe.image_size, torch.device("meta"))  # For its prompt and processor.
    prompt = backbone.processor.apply_chat_template(
        backbone.prompting.messages(FRONTAL_ALONE), add_generation_prompt=True
    )
    drawn = batches(recipe.method, folder.examples("train"), settings, recipe.hidden_rates, {})
    rows = [
        {
            "images": [str(pair.input.frontal.path)],
            "prompt": prompt,
            "chosen": backbone.tokenizer.decode(backbone.reply(pair.responses[not pair.labeled]).ids),
            "rejected": backbone.tokenizer.decode(backbone.reply(pair.responses[pair.labeled]).ids),
        }
        for batch in islice(drawn, settings.steps)
        for pair in batch.examples
    ]
    config = DPOConfig(
        str(folder.path / "trl"),
        beta=settings.beta,
        learning_rate=settings.learning_rate,
        lr_scheduler_type="constant",
        max_grad_norm=settings.gradient_norm,
        gradient_accumulation_steps=settings.batch // options["per_device_train_batch_size"],
        num_train_epochs=1,
        train_sampling_strategy="sequential",
        max_length=None,
        use_cpu=not on_gpu,
        bf16=dtype == torch.bfloat16,
        logging_steps=1,
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
        **options,
    )
    moments = []

    class Clock(TrainerCallback):
        def on_log(self, *_: Any, **__: Any) -> None:
            moments.append(clock())

    trainer = DPOTrainer(
        AutoModelForImageTextToText.from_pretrained(backbone.folder, dtype=dtype, attn_implementation="sdpa"),
        args=config,
        train_dataset=Dataset.from_list(rows).cast_column("images", List(Image(mode="RGB"))),
        processing_class=backbone.processor,
        peft_config=replace(
            LoraConfig.from_pretrained(folder.adapter), inference_mode=False, base_model_name_or_path=None
        ),
        callbacks=[Clock()],
    )
    trainer.remove_callback(PrinterCallback)
    set_peft_model_state_dict(trainer.model, torch.load(folder.path / "first-weights.pt"))

    moments.append(clock())
    trainer.train()
    steps = [moments[step + 1] - moments[step] for step in range(settings.steps)]
    losses = [record["loss"] for record in trainer.state.log_history if "loss" in record]
    return Side(losses, steps, sum(steps), peak_gb())


def peak_gb() -> float:
    """What torch allocated on the GPU, or else all that the process held."""
    import torch

    if torch.cuda.is_available():
        return torch.cuda.max_memory_allocated() / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def matrix_peak() -> tuple[str, float]:
    """The hardware, and its best rate of operations in a large product of random matrices, by either library."""
    import torch
    from torch.utils.benchmark import Timer

    from inference.backbones.loading import precision_for
    from inference.cpu_speed import product

    threads = torch.get_num_threads()
    if torch.cuda.is_available():
        hardware, matrix = torch.cuda.get_device_name(), torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
    else:
        hardware, matrix = f"CPU, {threads} threads", torch.randn(2048, 2048, dtype=precision_for(torch.device("cpu")))
    timing: dict[str, Any] = {"num_threads": threads} | ({} if torch.cuda.is_available() else {"timer": clock})
    timers = [Timer("f(m, m)", globals={"f": f, "m": matrix}, **timing) for f in (torch.mm, product)]
    return hardware, 2 * len(matrix) ** 3 / min(timer.timeit(3).mean for timer in timers for _ in range(4))
