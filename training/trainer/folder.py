"""A run as files. The same folder is trained by a worker, or copied to a machine that has no database."""

import json
import os
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from errors import UserError
from storage.files import written_whole
from studies.findings import BUILT_IN, Vocabulary
from training.batches import Example, HiddenRates
from training.methods import TrainingMethod
from training.presets import Settings
from training.trainer.streaming import ExampleFile

FORMAT = 2
"""Format 1 had no vocabulary, no prompt and no input but the frontal image."""
PARTS = ("train", "validation", "choice")
"""The examples to train on, to measure the validation loss on, and to choose a checkpoint by F1 on."""
RESULT_FILES = ("adapter/adapter_config.json", "adapter/adapter_model.safetensors", "metrics.jsonl", "result.json")


@dataclass(frozen=True)
class RunConfig:
    run: str
    """Tells this run's result from any other's."""
    method: TrainingMethod
    backbone: str
    image_size: int | None
    settings: Settings
    hidden_rates: HiddenRates = field(default_factory=dict)
    prevalence: HiddenRates = field(default_factory=dict)
    keep_last: bool = False
    """Whether the last step is the result, whatever validation says."""
    choice_findings: list[str] = field(default_factory=list)
    vocabulary: Vocabulary = BUILT_IN
    """The site's, by which drafts are read to choose a checkpoint."""
    prompt: str | None = ""
    """As `Backbone.ask_with` takes it."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.recipe_file = path / "run.json"
        self.sources_file = path / "sources.json"
        """The digest of each study that the examples came from. It stays with the database."""
        self.start = path / "start"
        """The adapter of the model that the run starts from, if it has one."""
        self.checkpoint = path / "checkpoint.pt"
        self.adapter = path / "adapter"
        self.metrics_file = path / "metrics.jsonl"
        self.result_file = path / "result.json"
        self.result_zip = path / "result.zip"
        self.status_file = path / "status.json"

    def write_recipe(self, recipe: RunConfig) -> None:
        write_json(self.recipe_file, {"format": FORMAT, **asdict(recipe), "vocabulary": recipe.vocabulary.as_json()})

    def recipe(self) -> RunConfig:
        stored = read_json(self.recipe_file)
        if stored.pop("format", None) not in (1, FORMAT):
            raise UserError(f"{self.path} is no run of this version of Overread. Make one with `export_run`.")
        stored.setdefault("prompt", None)
        if "vocabulary" in stored:
            stored["vocabulary"] = Vocabulary.from_json(stored["vocabulary"])
        return RunConfig(
            method=TrainingMethod(stored.pop("method")), settings=Settings(**stored.pop("settings")), **stored
        )

    def examples_file(self, part: str) -> Path:
        return self.path / f"{part}.jsonl"

    def write_examples(self, part: str, examples: Iterable[Example]) -> None:
        _write_lines(self.examples_file(part), (each.as_json() for each in examples))

    def examples(self, part: str) -> ExampleFile:
        return ExampleFile(self.examples_file(part))

    def zip_result(self) -> None:
        with written_whole(self.result_zip) as partial, zipfile.ZipFile(partial, "w") as archive:
            for name in RESULT_FILES:
                archive.write(self.path / name, name)

    def metrics(self) -> list[dict[str, Any]]:
        """One record a step."""
        return _read_lines(self.metrics_file) if self.metrics_file.exists() else []

    def write_metrics(self, records: Iterable[dict[str, Any]]) -> None:
        _write_lines(self.metrics_file, records)

    def append_metrics(self, record: dict[str, Any]) -> None:
        with self.metrics_file.open("a") as file:
            file.write(json.dumps(record) + "\n")


@contextmanager
def written_to_last(path: Path) -> Iterator[Path]:
    """`written_whole`, and on the disk before it replaces anything: a power cut must not cost hours of training."""
    with written_whole(path) as partial:
        yield partial
        for file in partial.iterdir() if partial.is_dir() else [partial]:
            with file.open("rb+") as written:
                os.fsync(written.fileno())


def write_json(path: Path, value: object) -> None:
    with written_to_last(path) as partial:
        partial.write_text(json.dumps(value, indent=2))


def read_json(path: Path) -> dict[str, Any]:
    """Empty where the file is not there yet."""
    try:
        return dict(json.loads(path.read_text()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        raise UserError(f"{path.name} is damaged. Copy the run's folder again.") from error


def _write_lines(path: Path, records: Iterable[dict[str, Any]]) -> None:
    with written_to_last(path) as partial, partial.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def _read_lines(path: Path) -> list[dict[str, Any]]:
    with path.open() as file:
        return [json.loads(line) for line in file if line.endswith("\n")]  # A line without its end is being written.
