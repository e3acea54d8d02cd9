"""A run from start to end: encode, score the reference, train, choose a checkpoint."""

import functools
import math
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from importlib.metadata import version
from itertools import chain, islice
from typing import Any, Protocol

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list
from peft import get_peft_model_state_dict, set_peft_model_state_dict

from errors import UserError
from inference.adapters import adapter_digest, add_adapter, load_adapter
from inference.backbones.loading import load_backbone
from inference.backbones.location import name_and_revision
from inference.features import images_in
from inference.local_generator import LocalGenerator
from jobs.cards import model_device
from storage.disk_cache import DiskCache
from training.batches import Batch, Example, batches
from training.presets import Settings
from training.trainer.choice import shortlist, validation_f1, validations_since_best
from training.trainer.folder import RunFolder, write_json, written_to_last
from training.trainer.losses import LOSSES
from training.trainer.room import OWN_CACHES, Room, room_for
from training.trainer.scorer import LogProbScorer
from training.trainer.step import Stepper
from training.trainer.streaming import BatchSchedule
from training.trainer.tracking import tracked

SECONDS_BETWEEN_CHECKPOINTS = 20
EXAMPLES_SORTED_AT_ONCE = 2**14
EXAMPLES_BETWEEN_REPORTS = 32
LONGEST_WAIT = timedelta(days=7)


class Watcher(Protocol):
    def progress(self, activity: str, done: int = 0, total: int = 0) -> None: ...

    def log(self, text: str) -> None: ...


def learning_rate_at(step: int, steps: int, settings: Settings) -> float:
    """For steps counted from 1. Neither the first nor the last is wasted on a rate of zero."""
    warm_up = round(settings.warm_up * steps)
    if step <= warm_up:
        return settings.learning_rate * step / warm_up
    decay = (1 + math.cos(math.pi * (step - warm_up - 1) / (steps - warm_up))) / 2
    return settings.learning_rate * (decay if settings.cosine else 1)


class Trainer:
    def __init__(self, folder: RunFolder, cache: DiskCache, watcher: Watcher, backbone: str | None = None) -> None:
        self.folder, self.watcher, self.recipe = folder, watcher, folder.recipe()
        self.settings = settings = self.recipe.settings
        self.processes = PartialState(cpu=model_device().type == "cpu")

        watcher.progress("Loading the backbone")
        self.backbone = load_backbone(backbone or self.recipe.backbone, self.recipe.image_size, self.processes.device)
        self.backbone.ask_with(self.recipe.prompt)
        torch.manual_seed(settings.seed)
        if folder.start.exists():
            self.model = load_adapter(self.backbone, folder.start, settings.dropout)
            start_digest = adapter_digest(folder.start)
        else:
            self.model = add_adapter(
                self.backbone, settings.rank, settings.alpha, settings.dropout, settings.all_linear
            )
            start_digest = ""
        self.model.eval()

        self.generator, loss = LocalGenerator(self.backbone, cache, self.recipe.vocabulary), LOSSES[self.recipe.method]
        self.scorer = LogProbScorer(self.generator.features, start_digest, loss.from_first_difference)
        self.stepper = Stepper(loss, settings, self.scorer, watcher.log)
        self.optimizer = torch.optim.AdamW(self.stepper.parameters, weight_decay=0, fused=True)
        self.schedule, self.validation = self._schedule("train"), list(self._schedule("validation"))
        self.metrics: list[dict[str, Any]] = []
        self.candidates: dict[int, dict[str, torch.Tensor]] = {}
        """The adapter's weights at the steps that may still be chosen."""

    def run(self) -> None:
        with self._room_for_features(), tracked(self.recipe, self.folder.path, self.processes.is_main_process) as track:
            self.prepare()
            if self.scorer.features.store:
                self.backbone.release_encoder()
            self._resume()
            self._wait_patiently()  # The first must not remove a checkpoint that others have yet to read.
            self._train(track)
            if self.processes.is_main_process:
                self._finish()

    def _train(self, track: Callable[[dict[str, Any]], None]) -> None:
        steps, saved = len(self.schedule), time.monotonic()
        for batch in islice(self.schedule, len(self.metrics), None):
            if self._stops_early():
                break
            self.watcher.progress("Training", len(self.metrics), steps)
            step = len(self.metrics) + 1
            record = self._step(step, batch)
            if (
                self.validation
                and step * self.settings.validations // steps > (step - 1) * self.settings.validations // steps
            ):
                record |= self._validate()
            self._record(record)
            track(record)
            if (
                step in (1, steps)
                or "validation_loss" in record
                or time.monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS
            ):
                self._save_checkpoint()
                saved = time.monotonic()

    @contextmanager
    def _room_for_features(self) -> Iterator[None]:
        """In the shared cache where they fit, else beside it while the run lasts, else nowhere."""
        features = self.scorer.features
        images = {image.digest: image for each in self._drawn() for image in each.input.images.values()}
        needed = len(images) * features.of(next(iter(images.values()))).nbytes if images else 0
        (room,) = broadcast_object_list([room_for(needed, features.cache)])
        if room == Room.CACHE:
            yield
            return
        self.watcher.log(room.explained(needed))
        own = features.cache.folder / OWN_CACHES / self.recipe.run
        features.store = DiskCache(own, sys.maxsize) if room == Room.DISK else None
        try:
            yield
        finally:
            if self.processes.is_local_main_process:
                shutil.rmtree(own, ignore_errors=True)

    def _wait_patiently(self) -> None:
        """One process may encode for hours longer than another, and NCCL gives up after ten minutes."""
        if self.processes.num_processes > 1:
            torch.distributed.barrier(torch.distributed.new_group(backend="gloo", timeout=LONGEST_WAIT))

    def prepare(self) -> None:
        """Stores all that the frozen parts contribute, if there is room. Otherwise each step sees to its own."""
        if self.scorer.features.store is None:
            return
        for examples in self._examples_by_image("Encoding images"):
            self.scorer.features.prepare(images_in(each.input for each in examples))
        self._wait_patiently()
        if self.stepper.loss.needs_reference:
            for examples in self._examples_by_image("Scoring the reference"):
                self.stepper.references(examples)

    def _drawn(self) -> Iterator[Example]:
        return (example for batch in chain(self.schedule, self.validation) for example in batch.examples)

    def _examples_by_image(self, activity: str) -> Iterator[Sequence[Example]]:
        """This process's share of what the run will draw, a few at a time, with an image's examples side by side."""
        drawn, done, total = self._drawn(), 0, (len(self.schedule) + len(self.validation)) * self.settings.batch
        while window := list(islice(drawn, EXAMPLES_SORTED_AT_ONCE)):
            distinct = {(example.digest, *example.responses): example for example in window}
            own = self.stepper.own_share([distinct[key] for key in sorted(distinct)])
            for start in range(0, len(own), EXAMPLES_BETWEEN_REPORTS):
                self.watcher.progress(activity, done + len(window) * start // len(own), total)
                yield own[start : start + EXAMPLES_BETWEEN_REPORTS]
            done += len(window)

    def _schedule(self, part: str) -> BatchSchedule:
        recipe, settings, examples = self.recipe, self.settings, self.folder.examples(part)
        if part == "train":
            count = settings.steps_for(len(examples))
        else:
            count = min(settings.validation_batches, math.ceil(len(examples) / settings.batch)) * bool(
                settings.validations
            )
        return BatchSchedule(
            functools.partial(batches, recipe.method, examples, settings, recipe.hidden_rates, recipe.prevalence), count
        )

    def _step(self, step: int, batch: Batch) -> dict[str, Any]:
        started = time.monotonic()
        self.backbone.language_model.train()
        terms = self.stepper.backward(batch, step)
        self.backbone.language_model.eval()
        norm = float(torch.nn.utils.clip_grad_norm_(self.stepper.parameters, self.settings.gradient_norm))
        self._require_finite(step, terms["loss"], norm)
        self.optimizer.param_groups[0]["lr"] = learning_rate_at(step, len(self.schedule), self.settings)
        self.optimizer.step()
        return {"step": step, **terms, "gradient_norm": norm, "seconds": time.monotonic() - started}

    def _validate(self) -> dict[str, Any]:
        loss = sum(self.stepper.measure(batch)["loss"] for batch in self.validation) / len(self.validation)
        self._require_finite(len(self.metrics) + 1, loss)
        examples = self.validation[0].examples
        shown = [examples[0], examples[-1]] if self.processes.is_main_process else []
        samples = {
            example.input.frontal.digest: text
            for example, (text,) in zip(shown, self.generator.write([each.input for each in shown]), strict=True)
        }
        return {"validation_loss": loss, "samples": samples}

    def _require_finite(self, step: int, *values: float) -> None:
        if not all(map(math.isfinite, values)):
            raise UserError(
                f"The loss or its gradient is not finite at step {step}. The last checkpoint is kept. "
                "Clone the run with a lower learning rate."
            )

    def _record(self, record: dict[str, Any]) -> None:
        self.metrics.append(record)
        if not self.processes.is_main_process:
            return
        self.folder.append_metrics(record)
        if "validation_loss" in record:
            self.watcher.log(
                f"Step {record['step']}: loss {record['loss']:.4f}, validation {record['validation_loss']:.4f}"
            )
            self.candidates[record["step"]] = self.adapter_weights()
            self.candidates = {step: self.candidates[step] for step in shortlist(self.metrics)}

    def _stops_early(self) -> bool:
        return not self.recipe.keep_last and 0 < self.settings.patience <= validations_since_best(self.metrics)

    def adapter_weights(self) -> dict[str, torch.Tensor]:
        weights = get_peft_model_state_dict(self.model, save_embedding_layers=False)
        return {name: tensor.detach().to("cpu", copy=True) for name, tensor in weights.items()}

    def _save_checkpoint(self) -> None:
        if self.processes.is_main_process:
            state = {"weights": self.adapter_weights(), "optimizer": self.optimizer.state_dict()}
            # Through a Python file, since torch's own generator hides a full disk behind another error.
            with written_to_last(self.folder.checkpoint) as partial, partial.open("wb") as file:
                torch.save(state | {"metrics": self.metrics, "candidates": self.candidates}, file)

    def _resume(self) -> None:
        if self.folder.checkpoint.exists():
            state = torch.load(self.folder.checkpoint, map_location="cpu", weights_only=True)
            set_peft_model_state_dict(self.model, state["weights"])
            self.optimizer.load_state_dict(state["optimizer"])
            self.metrics, self.candidates = state["metrics"], state["candidates"]
            self.watcher.log(f"Resuming after step {len(self.metrics)}.")
        if self.processes.is_main_process:
            self.folder.write_metrics(self.metrics)

    def _finish(self) -> None:
        chosen, scores = len(self.metrics), {}
        if self.candidates and not self.recipe.keep_last:
            if examples := self.folder.examples("choice"):
                for step, weights in self.candidates.items():
                    set_peft_model_state_dict(self.model, weights)
                    scores[step] = validation_f1(
                        self.generator,
                        examples,
                        self.recipe.choice_findings,
                        self.settings.choose_by_errors,
                        self.watcher.progress,
                    )
                    self.watcher.log(f"Step {step}: F1 {scores[step]:.4f} on {len(examples)} validation studies")
            chosen = max(self.candidates, key=lambda step: scores.get(step, 0))  # Of equals, the lower loss.
            set_peft_model_state_dict(self.model, self.candidates[chosen])
        self.model.peft_config["default"].base_model_name_or_path = name_and_revision(self.recipe.backbone)[0]
        with written_to_last(self.folder.adapter) as partial:
            self.model.save_pretrained(partial, save_embedding_layers=False)
            (partial / "README.md").unlink(missing_ok=True)
        result = {
            "run": self.recipe.run,
            "step": chosen,
            "prompt": self.backbone.prompting.instruction,
            "validation_loss": self.metrics[chosen - 1].get("validation_loss"),
            "validation_f1": scores.get(chosen),
            "precision": str(self.backbone.dtype).removeprefix("torch."),
            "versions": {name: version(name) for name in ("torch", "transformers", "peft", "accelerate")},
        }
        write_json(self.folder.result_file, result)
        self.folder.checkpoint.unlink(missing_ok=True)
