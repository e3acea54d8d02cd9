"""What the rows of a batch have read so far, and the passes that make them read more."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import Cache, DynamicLayer

from inference.backbones.base import Backbone, EncodedInput

SPARE_TOKENS = 32


class DecodeState:
    """Each row stands at one token. It has that token's hidden state, and sees some of the keys in the cache."""

    hidden: Tensor

    def __init__(self, backbone: Backbone, inputs: Sequence[EncodedInput]) -> None:
        """One row an input, at the end of its prompt. The text that all start with is run once."""
        self.backbone, device = backbone, backbone.device
        prompts, features = [each.prompt for each in inputs], [grid for each in inputs for grid in each.features]
        ids = pad_sequence([torch.tensor(prompt.ids) for prompt in prompts], True, backbone.end_id).to(device)
        positions = pad_sequence([prompt.positions.T for prompt in prompts]).permute(2, 1, 0).to(device)
        visible = torch.ones(len(ids), ids.shape[1], ids.shape[1], dtype=torch.bool, device=device).tril()
        visible |= backbone.within_images(ids)

        shared = backbone.common_start([prompt.ids for prompt in prompts])
        self.cache = Cache(layer_class_to_replicate=KVCache)
        self.seen, self.key_positions = visible[:1, 0, :0], positions[:, :1, :0]
        hidden = self._run(ids[:1, :shared], positions[:, :1, :shared], visible[:1, :shared, :shared])
        self.stand_at(hidden, visible[:1, :shared, :shared], [-1])
        self.keep([0] * len(prompts))

        visible = visible[:, shared:, shared:]
        hidden = self._run(ids[:, shared:], positions[:, :, shared:], visible, features)
        self.stand_at(hidden, visible, [len(prompt.ids) - shared - 1 for prompt in prompts])

    def read(self, tokens: Sequence[int]) -> None:
        """Each row goes on by one token."""
        ids = torch.tensor(tokens, device=self.backbone.device)[:, None]
        itself = self.seen.new_ones(len(tokens), 1, 1)
        self.stand_at(self.look_ahead(ids, ids.new_zeros(1), itself), itself, [0] * len(tokens))

    def look_ahead(self, ids: Tensor, depths: Tensor, visible: Tensor) -> Tensor:
        """The hidden states of further tokens, which see each other as `visible` says. `stand_at` must follow."""
        onward = (self.key_positions * self.seen).amax(dim=(0, 2))[:, None] + 1 + depths
        return self._run(ids, onward.expand(len(self.key_positions), -1, -1), visible)

    def stand_at(self, hidden: Tensor, visible: Tensor, places: Sequence[int]) -> None:
        """Moves each row to one of the tokens that were run last."""
        rows = list(range(len(places)))
        self.hidden, self.seen = hidden[rows, places], torch.cat([self.seen, visible[rows, places]], dim=1)

    def keep(self, rows: Sequence[int]) -> None:
        """A row that is named twice becomes two."""
        if list(rows) != list(range(len(self.seen))):
            kept = torch.tensor(rows, device=self.backbone.device)
            self.hidden, self.seen = self.hidden[kept], self.seen[kept]
            self.key_positions = self.key_positions[:, kept]
            self.cache.batch_select_indices(kept)

    def _run(self, ids: Tensor, positions: Tensor, visible: Tensor, features: Sequence[Tensor] = ()) -> Tensor:
        self.key_positions = torch.cat([self.key_positions, positions], dim=2)
        visible = torch.cat([self.seen[:, None].expand(-1, ids.shape[1], -1), visible], dim=2)
        embeddings = self.backbone.embed(ids, features)
        return self.backbone.hidden_states(embeddings, positions, visible, self.key_positions, self.cache)


class KVCache(DynamicLayer):
    """Keys and values with room for more. transformers' own layer copies all of them for each new token."""

    room: Tensor
    """[keys or values, rows, heads, tokens, width]"""

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        start = self.get_seq_length()
        end = start + keys.shape[2]
        if not start or end > self.room.shape[3]:
            larger = keys.new_empty(2, *keys.shape[:2], end + SPARE_TOKENS, keys.shape[3])
            if start:
                larger[:, :, :, :start] = self.room[:, :, :, :start]
            self.room, self.is_initialized = larger, True
        self.room[0, :, :, start:end], self.room[1, :, :, start:end] = keys, values
        self.keys, self.values = self.room[:, :, :, :end]
        return self.keys, self.values

    def batch_select_indices(self, rows: Tensor) -> None:
        self.room = self.room.index_select(1, rows)
        self.keys, self.values = self.room[:, :, :, : self.get_seq_length()]
