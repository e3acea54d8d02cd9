"""CheXbert, from its published checkpoint: BERT with one linear head for each finding."""

import hashlib
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import try_to_load_from_cache
from transformers import BertConfig, BertModel, BertTokenizer

from errors import UserError
from jobs.cards import model_device
from studies.findings import CHEXPERT_FINDINGS, Label, Subtype, stated_findings
from studies.labelers.interface import ReportLabels
from studies.labelers.rules import read_report
from studies.reports.sections import section_text

REPOSITORY, FILE_NAME = "StanfordAIMI/RRG_scorers", "chexbert.pth"
VOCABULARY = "google-bert/bert-base-uncased"
HEADS = (*CHEXPERT_FINDINGS[1:], "no_finding")
CLASSES = (None, Label.PRESENT, Label.ABSENT, Label.UNCERTAIN)
MAX_TOKENS = 512
TOKENS_PER_BATCH = 4096


def find_checkpoint(configured: str) -> Path:
    """The file or folder that the operator named, else the copy in the model hub's cache."""
    if configured:
        path = Path(configured).expanduser()
        if (path := path / FILE_NAME if path.is_dir() else path).is_file():
            return path
        raise UserError(f"There is no file {path}. Set OVERREAD_CHEXBERT to CheXbert's checkpoint.")
    if isinstance(cached := try_to_load_from_cache(REPOSITORY, FILE_NAME), str):
        return Path(cached)
    raise UserError(
        f"CheXbert's checkpoint is missing. Run `hf download {REPOSITORY} {FILE_NAME}`, or set OVERREAD_CHEXBERT."
    )


class Chexbert:
    """A config.json and a vocab.txt beside the checkpoint take the place of bert-base-uncased's."""

    name = "chexbert"
    findings = CHEXPERT_FINDINGS
    batch_size = 128

    def __init__(self, checkpoint: Path) -> None:
        with checkpoint.open("rb") as file:
            self.version = hashlib.file_digest(file, "sha256").hexdigest()[:8]
        self._device = model_device()
        self._network = _load_network(checkpoint).to(self._device).eval()
        self._tokenizer = _load_tokenizer(checkpoint.parent)

    def label(self, texts: Sequence[str], section: str = "report") -> list[ReportLabels | None]:
        reports = [section_text(text, section) for text in texts]
        found = self.labels_of(self.vectors(reports))
        unread = [read_report(text, section).unread for text in texts]  # It knows English only, as the rules do.
        return [
            labels if report and not reason else ReportLabels({}, unread=reason)
            for report, reason, labels in zip(reports, unread, found, strict=True)
        ]

    @torch.inference_mode()
    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """The CLS vector (not the pooler's) of each text's first 512 tokens."""
        bert = self._network["bert"]
        vectors = np.zeros((len(texts), bert.config.hidden_size), np.float32)
        if not texts:
            return vectors
        tokens = self._tokenizer([" ".join(text.split()) for text in texts], truncation=True, max_length=MAX_TOKENS)[
            "input_ids"
        ]
        waiting = sorted(range(len(texts)), key=lambda index: -len(tokens[index]))  # Like lengths need little padding.
        while waiting:
            size = TOKENS_PER_BATCH // len(tokens[waiting[0]])
            batch, waiting = waiting[:size], waiting[size:]
            inputs = self._tokenizer.pad({"input_ids": [tokens[index] for index in batch]}, return_tensors="pt")
            vectors[batch] = bert(**inputs.to(self._device)).last_hidden_state[:, 0].cpu().numpy()
        return vectors

    @torch.inference_mode()
    def labels_of(self, vectors: np.ndarray) -> list[ReportLabels]:
        hidden = torch.from_numpy(vectors).to(self._device)
        classes = torch.stack([head(hidden).argmax(-1) for head in self._network["linear_heads"]], dim=1)
        return [_report_labels(row) for row in classes.tolist()]


def _report_labels(classes: list[int]) -> ReportLabels:
    labels = {finding: label for finding, index in zip(HEADS, classes, strict=True) if (label := CLASSES[index])}
    return ReportLabels(labels, [Subtype(finding) for finding in stated_findings(labels)])


def blank_network(folder: Path) -> Any:
    own_config = folder / "config.json"
    config = BertConfig.from_json_file(own_config) if own_config.is_file() else BertConfig()
    heads = [torch.nn.Linear(config.hidden_size, 2 if finding == "no_finding" else len(CLASSES)) for finding in HEADS]
    return torch.nn.ModuleDict(
        {"bert": BertModel(config, add_pooling_layer=False), "linear_heads": torch.nn.ModuleList(heads)}
    )


def _load_network(checkpoint: Path) -> Any:
    network = blank_network(checkpoint.parent)
    try:
        # weights_only: a checkpoint is a pickle, which could otherwise run code.
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)["model_state_dict"]
        weights = {name.removeprefix("module."): tensor for name, tensor in saved.items()}
        network.load_state_dict({name: weights[name] for name in network.state_dict()})
    except (pickle.UnpicklingError, LookupError, RuntimeError, EOFError, TypeError, OSError) as error:
        raise UserError(
            f"{checkpoint} is not CheXbert's checkpoint, or is damaged. Download {FILE_NAME} again."
        ) from error
    return network


def _load_tokenizer(folder: Path) -> Any:
    try:
        return BertTokenizer.from_pretrained(folder if (folder / "vocab.txt").is_file() else VOCABULARY)
    except OSError as error:
        raise UserError(f"Cannot download the vocabulary of {VOCABULARY}. Put its vocab.txt into {folder}.") from error
