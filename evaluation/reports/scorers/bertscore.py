"""BERTScore F1 as RadCliQ uses it: distilroberta-base, layer 5, without idf weights, rescaled."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel, AutoTokenizer

from evaluation.reports.scorers.scorer import unwrapped
from jobs.cards import model_device

LAYER = 5
BASELINE = 0.8473319
"""The F1 of unrelated sentences at that layer, from the bert-score package's table. Rescaling maps it to 0."""
MAX_TOKENS = 512
TEXTS_PER_BATCH = 16


class BertScore:
    name = "bertscore"

    def __init__(self, folder: Path) -> None:
        self.version = str(folder)
        self._device = model_device()
        self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        encoder = AutoModel.from_pretrained(
            folder, num_hidden_layers=LAYER, add_pooling_layer=False, trust_remote_code=False
        )
        self._encoder = encoder.to(self._device).eval()

    def score(self, drafts: Sequence[str], reports: Sequence[str]) -> list[dict[str, Any]]:
        tokens = self._token_vectors([*drafts, *reports])
        f1s = (_matching_f1(tokens[draft], tokens[report]) for draft, report in zip(drafts, reports, strict=True))
        return [{"bertscore": (f1 - BASELINE) / (1 - BASELINE)} for f1 in f1s]

    @torch.inference_mode()
    def _token_vectors(self, texts: Sequence[str]) -> dict[str, torch.Tensor]:
        distinct, vectors = sorted(set(texts), key=lambda text: (len(text), text)), {}
        for start in range(0, len(distinct), TEXTS_PER_BATCH):
            batch = distinct[start : start + TEXTS_PER_BATCH]
            # RoBERTa's tokens carry their leading space, so the first word gets one too.
            spaced = [f" {unwrapped(text)}".rstrip() for text in batch]
            inputs = self._tokenizer(spaced, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
            states = self._encoder(**inputs.to(self._device)).last_hidden_state
            for text, state, mask in zip(batch, states, inputs["attention_mask"], strict=True):
                vectors[text] = torch.nn.functional.normalize(state[mask.bool()].float(), dim=1)
        return vectors


def _matching_f1(draft: torch.Tensor, report: torch.Tensor) -> float:
    """Each word takes its most similar token on the other side. The two end markers can be taken, but do not count."""
    if len(draft) <= 2 or len(report) <= 2:
        return 0.0
    similarity = draft @ report.T
    precision, recall = similarity[1:-1].amax(dim=1).mean(), similarity[:, 1:-1].amax(dim=0).mean()
    return float(2 * precision * recall / (precision + recall))
