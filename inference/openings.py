"""Scoring the same few starts of a response for every row of a batch, in one pass over their prefix tree."""

from collections.abc import Sequence

import torch
from torch import Tensor

from inference.decoding import DecodeState

LOGITS_PER_CHUNK = 2**23


class OpeningTree:
    """Node 0 is the end of the prompt. Every other node is a token, and sees the prompt and its own ancestors."""

    def __init__(self, openings: Sequence[Sequence[int]]) -> None:
        self.openings = openings
        self.children: dict[tuple[int, int], int] = {}
        self.paths: list[list[int]] = []
        """For each opening, the node that predicts each of its tokens."""
        for opening in openings:
            path = [0]
            for token in opening[:-1]:  # The last token predicts nothing.
                path.append(self.children.setdefault((path[-1], token), len(self.children) + 1))
            self.paths.append(path)
        self.visible = torch.zeros(len(self.children) + 1, len(self.children) + 1, dtype=torch.bool)
        for (parent, _), node in self.children.items():
            self.visible[node] = self.visible[parent]
            self.visible[node, node] = True

    def score(self, context: DecodeState, follow: bool) -> tuple[Tensor, list[list[int]]]:
        """The log-probability of each opening, [rows, openings], and what each row has written meanwhile.

        With `follow`, a row moves along the tree for as long as greedy decoding would: a draft that starts as an
        opening does gets those tokens without a pass of their own. Otherwise rows stay where they are.
        """
        rows, device = len(context.hidden), context.backbone.device
        ids = torch.tensor([token for _, token in self.children], device=device).expand(rows, -1)
        visible = self.visible[:, 1:].to(device).expand(rows, -1, -1)
        ahead = context.look_ahead(ids, visible[0, 1:].sum(dim=1) - 1, visible[:, 1:])
        hidden = torch.cat([context.hidden[:, None], ahead], dim=1)

        totals, likeliest = self._read_off(context, hidden)
        walks = [self._walk(choices) if follow else (0, []) for choices in likeliest.tolist()]
        context.stand_at(hidden, visible, [node for node, _ in walks])
        return totals, [written for _, written in walks]

    def _read_off(self, context: DecodeState, hidden: Tensor) -> tuple[Tensor, Tensor]:
        head = context.backbone.network.get_output_embeddings()
        totals, likeliest = [], []
        for chunk in hidden.split(max(1, LOGITS_PER_CHUNK // (hidden.shape[1] * len(head.weight)))):
            scores = head(chunk).log_softmax(dim=2, dtype=torch.float32)
            steps = zip(self.paths, self.openings, strict=True)
            totals.append(torch.stack([scores[:, path, opening].sum(dim=1) for path, opening in steps], dim=1))
            likeliest.append(scores.max(dim=2).indices)
        return torch.cat(totals), torch.cat(likeliest)

    def _walk(self, choices: list[int]) -> tuple[int, list[int]]:
        node, written = 0, []
        while (node, choices[node]) in self.children:
            written.append(choices[node])
            node = self.children[node, choices[node]]
        return node, written
