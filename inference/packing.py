"""Rows of unequal length as one line of tokens, without padding and with their common start once.

Only attention needs to know which token belongs to which row. So every other layer runs on the line, and attention
unpacks its inputs and packs its output again.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

PACKED_ATTENTION = "packed_sdpa"


class Packing:
    def __init__(self, lengths: Sequence[int], width: int, common: int, device: torch.device) -> None:
        """For rows padded on the right to `width`, whose first `common` tokens are the same and see nothing else."""
        kept = torch.arange(width) < torch.tensor(lengths)[:, None]
        kept[1:, :common] = False
        in_line = kept.flatten().cumsum(0).view_as(kept) - 1  # Padding repeats a token, which nothing will look at.
        in_line[:, :common] = torch.arange(common)
        self._in_line, self._in_rows = in_line.to(device), kept.flatten().nonzero()[:, 0].to(device)

    def pack(self, rows: Tensor) -> Tensor:
        """From [rows, width, ...] to [1, tokens, ...]."""
        return rows.flatten(0, 1).index_select(0, self._in_rows)[None]

    def unpack(self, line: Tensor) -> Tensor:
        return line.squeeze(0).index_select(0, self._in_line.flatten()).unflatten(0, self._in_line.shape)


def _attention(
    layer: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Any, packing: Packing | None = None, **rest: Any
) -> Any:
    """Without a packing, this is transformers' own SDPA."""
    if packing is None:
        return sdpa_attention_forward(layer, query, key, value, mask, **rest)
    query, key, value = (packing.unpack(heads.transpose(1, 2)).transpose(1, 2) for heads in (query, key, value))
    if query.is_cpu:  # Its kernel takes a mask with grouped heads. For a GPU's, transformers has to repeat them.
        attended = scaled_dot_product_attention(query, key, value, mask, scale=rest["scaling"], enable_gqa=True)
        return packing.pack(attended.transpose(1, 2)), None
    return packing.pack(sdpa_attention_forward(layer, query, key, value, mask, **rest)[0]), None


AttentionInterface.register(PACKED_ATTENTION, _attention)
AttentionMaskInterface.register(PACKED_ATTENTION, sdpa_mask)
