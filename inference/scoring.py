"""Log-probabilities of several responses to one image, in one pass over all that they share.

An image's prompt and responses are a prefix tree in one row. Each token keeps the position that it has in
its own response, and the mask lets it see its ancestors alone, so the result is that of separate passes.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from inference.backbones.base import Backbone, EncodedInput, Prompt, Reply
from inference.cpu_speed import product
from inference.packing import Packing

LOGITS_PER_CHUNK = {"cpu": 2**24, "cuda": 2**28}
GPU_ROW_MULTIPLE = 128
"""cuDNN builds its attention anew for each width of rows that it meets."""


@dataclass(frozen=True)
class ScoringInput:
    input: EncodedInput
    replies: Sequence[Reply]
    start: int = 0
    """The first token of each reply that is scored."""


def first_difference(replies: Sequence[Reply]) -> int:
    columns = list(zip(*(reply.ids for reply in replies), strict=False))
    return next((index for index, tokens in enumerate(columns) if len(set(tokens)) > 1), len(columns))


def scored_indices(reply: Reply, start: int) -> list[int]:
    return [index for index in range(start, len(reply.ids)) if index not in reply.given]


@dataclass(frozen=True)
class TokenTree:
    ids: Tensor
    positions: Tensor
    visible: Tensor
    paths: list[list[int]]
    """For each reply, the place in the row of the token that predicts each of its tokens."""


def grow_tree(backbone: Backbone, prompt: Prompt, replies: Sequence[Reply]) -> TokenTree:
    ids, depths, paths = list(prompt.ids), [], []
    places: dict[tuple[int, int], int] = {}
    for reply in replies:
        path = [len(prompt.ids) - 1]
        for depth, token in enumerate(reply.ids[:-1]):  # The last token predicts nothing.
            if (path[-1], token) not in places:
                places[path[-1], token] = len(ids)
                ids.append(token)
                depths.append(depth)
            path.append(places[path[-1], token])
        paths.append(path)

    related = torch.zeros(len(ids), len(ids), dtype=torch.bool)
    related[:, : len(prompt.ids)] = True
    for path in paths:
        related[torch.tensor(path)[:, None], torch.tensor(path)] = True
    visible = related.tril() | backbone.within_images(row := torch.tensor(ids))
    onward = (prompt.positions.max() + 1 + torch.tensor(depths, dtype=torch.long)).expand(len(prompt.positions), -1)
    return TokenTree(row, torch.cat([prompt.positions, onward], dim=1), visible, paths)


def stack_trees(backbone: Backbone, trees: Sequence[TokenTree], multiple: int = 1) -> tuple[Tensor, Tensor, Tensor]:
    """Ids, positions and mask of a batch, padded on the right. Padding sees itself, and nothing sees it."""
    ids = pad_sequence([tree.ids for tree in trees], batch_first=True, padding_value=backbone.end_id)
    positions = pad_sequence([tree.positions.T for tree in trees], batch_first=True).permute(2, 0, 1)
    spare = (0, -ids.shape[1] % multiple)
    ids, positions = pad(ids, spare, value=backbone.end_id), pad(positions, spare)
    visible = torch.eye(ids.shape[1], dtype=torch.bool).repeat(len(trees), 1, 1)
    for row, tree in enumerate(trees):
        visible[row, : len(tree.ids), : len(tree.ids)] = tree.visible
    return ids.to(backbone.device), positions.to(backbone.device), visible.to(backbone.device)


def log_probabilities(backbone: Backbone, questions: Sequence[ScoringInput]) -> list[list[Tensor]]:
    """For each question and reply, the log-probability of each scored token, on the CPU.

    Questions that hold the very same input share one tree.
    """
    inputs = {id(question.input): question.input for question in questions}
    replies: dict[int, list[Reply]] = defaultdict(list)
    for question in questions:
        replies[id(question.input)] += question.replies
    trees = [grow_tree(backbone, each.prompt, replies[key]) for key, each in inputs.items()]
    hidden = _hidden_states(backbone, trees, list(inputs.values()))

    rows = {key: (row, iter(tree.paths)) for row, (key, tree) in enumerate(zip(inputs, trees, strict=True))}
    places, targets, lengths = [], [], []
    for question in questions:
        row, paths = rows[id(question.input)]
        row_start = row * hidden.shape[1]
        for reply in question.replies:
            path, scored = next(paths), scored_indices(reply, question.start)
            places += [row_start + path[index] for index in scored]
            targets += [reply.ids[index] for index in scored]
            lengths.append(len(scored))
    head = backbone.network.get_output_embeddings().weight
    chosen, wanted = torch.tensor([places, targets], dtype=torch.long, device=backbone.device)
    scores = iter(FrozenHead.apply(hidden.flatten(0, 1).index_select(0, chosen), head, wanted).cpu().split(lengths))
    return [[next(scores) for _ in question.replies] for question in questions]


def _hidden_states(backbone: Backbone, trees: Sequence[TokenTree], inputs: Sequence[EncodedInput]) -> Tensor:
    ids, positions, visible = stack_trees(backbone, trees, 1 if backbone.device.type == "cpu" else GPU_ROW_MULTIPLE)
    common = backbone.common_start([each.prompt.ids for each in inputs])
    features = [grid for each in inputs for grid in each.features]
    packing = Packing([len(tree.ids) for tree in trees], ids.shape[1], common, backbone.device)
    return backbone.hidden_states(backbone.embed(ids, features), positions, visible, positions, packing=packing)


class FrozenHead(torch.autograd.Function):
    """log softmax(hidden·headᵀ)[target], without ever holding all logits.

    The head is frozen, so the only gradient is head[target] − softmax·head, which is as small as `hidden`.
    """

    @staticmethod
    def forward(context: Any, hidden: Tensor, head: Tensor, targets: Tensor) -> Tensor:
        rows = max(1, LOGITS_PER_CHUNK[head.device.type] // len(head))
        values, gradients = [], []
        for chunk, wanted in zip(hidden.split(rows), targets.split(rows), strict=True):
            log_softmax = product(chunk, head).log_softmax(dim=1, dtype=torch.float32)
            values.append(log_softmax.gather(1, wanted[:, None])[:, 0])
            if context.needs_input_grad[0]:
                excess = log_softmax.exp_().scatter_(1, wanted[:, None], values[-1].expm1()[:, None])
                gradients.append(-product(excess.to(head.dtype), head.T))
        if gradients:
            context.save_for_backward(torch.cat(gradients))
        return torch.cat(values)

    @staticmethod
    def backward(context: Any, *upstream: Tensor) -> tuple[Tensor, None, None]:
        (gradients,) = context.saved_tensors
        return (upstream[0][:, None] * gradients).to(gradients.dtype), None, None
