"""The formulas of the losses.

For a pair, a⁺ states the subtype and a⁻ does not, whatever the report said. Its margin is
z = β·[(log π(a⁺) − log π_ref(a⁺)) − (log π(a⁻) − log π_ref(a⁻))], and it is *labeled* if the report states the subtype.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import softplus

GRPO_CLIP = (0.80, 1.28)


def pu_dpo_loss(margins: Tensor, labeled: Tensor, hidden_rate: float) -> Tensor:
    """PU-DPO's loss for a batch of pairs: z for each, whether each is labeled, and P(finding | not labeled)."""
    positive, negative = pu_risks(softplus(-margins), softplus(margins), labeled, hidden_rate)
    return positive + negative.clamp(min=0)


def pu_risks(
    if_present: Tensor,
    if_absent: Tensor,
    labeled: Tensor,
    hidden_rate: float,
    labeled_share: float | None = None,
    read: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """α·mean_P ℓ⁺, and mean_all ℓ⁻ − α·mean_P ℓ⁻ before its clamp, with α = (n_P + n_U·π)/n.

    A pair that was `read` is labeled if a radiologist saw the subtype. It takes its own loss, outside the clamp, and
    P and U are the others.
    """
    if not 0 <= hidden_rate < 1:
        raise ValueError(f"The hidden rate is {hidden_rate}, outside [0, 1).")
    if labeled.dtype != torch.bool or labeled.shape != if_present.shape:
        raise ValueError("`labeled` must be a boolean tensor with one value for each pair.")
    read = torch.zeros_like(labeled) if read is None else read
    share = int(labeled.sum()) / len(labeled) if labeled_share is None else labeled_share
    absent, unlabeled = ~labeled & read, ~labeled & ~read
    stated = labeled & ~read if (labeled & ~read).any() else labeled
    of_absent = (1 - share) * int(absent.sum()) / max(1, int((~labeled).sum()))
    of_unlabeled = 1 - share - of_absent
    certain = share * _mean(if_present[labeled]) + of_absent * _mean(if_absent[absent])
    # mean_all is share·mean_P + (1 − share)·mean_U, which lets the labeled part cancel exactly at π = 0.
    negative = of_unlabeled * (_mean(if_absent[unlabeled]) - hidden_rate * _mean(if_absent[stated]))
    return certain + of_unlabeled * hidden_rate * _mean(if_present[stated]), negative


def dpo_loss(margins: Tensor, labeled: Tensor, labeled_share: float | None = None) -> Tensor:
    return (_weights(labeled, labeled_share) * _believing_the_report(margins, labeled)).sum()


def dr_dpo_loss(margins: Tensor, labeled: Tensor, labeled_share: float | None = None) -> Tensor:
    """−β′·log mean exp(−ℓ/β′), at β′ = 1."""
    return -(_weights(labeled, labeled_share).log() - _believing_the_report(margins, labeled)).logsumexp(0)


def kl_term(policy: Tensor, reference: Tensor) -> Tensor:
    """The mean over tokens of e^d − d − 1, with d = log π_ref − log π."""
    return _mean((reference - policy).expm1() - (reference - policy))


def advantages(rewards: Sequence[float]) -> Tensor:
    values = torch.tensor(rewards, dtype=torch.float32)
    return (values - values.mean()) / (values.std() + 1e-4)


def grpo_loss(policy: Tensor, reference: Tensor, advantage: float) -> Tensor:
    """The clipped objective of one rollout, averaged over its tokens. The reference is the model that wrote it."""
    ratio = (policy - reference).exp()
    return -_mean(torch.minimum(ratio * advantage, ratio.clamp(*GRPO_CLIP) * advantage))


def _believing_the_report(margins: Tensor, labeled: Tensor) -> Tensor:
    return softplus(torch.where(labeled, -margins, margins))


def _weights(labeled: Tensor, labeled_share: float | None) -> Tensor:
    if labeled_share is None:
        return torch.full(labeled.shape, 1 / len(labeled), device=labeled.device)
    return torch.where(labeled, labeled_share / labeled.sum(), (1 - labeled_share) / (~labeled).sum())


def _mean(values: Tensor) -> Tensor:
    return values.sum() / max(1, len(values))
