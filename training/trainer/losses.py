"""Each method's loss, from the token log-probabilities of a whole batch.

A new method is one function here. `step` sees to it that micro-batches and processes do not change its gradient.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import softplus

from training import objectives
from training.batches import Batch
from training.methods import TrainingMethod
from training.presets import Settings

Scores = list[list[Tensor]]
"""For each example and each of its responses, the log-probability of each scored token."""
Terms = dict[str, Tensor]
"""`loss`, and whatever else a run's page should draw."""


@dataclass(frozen=True)
class ScoredBatch:
    batch: Batch
    settings: Settings
    policy: Scores
    reference: Scores
    token_weights: Scores
    known: Tensor
    """Which examples have been scored so far. The others' scores are zeros."""

    @property
    def labeled(self) -> Tensor:
        return torch.tensor([example.labeled for example in self.batch.examples])

    def margins(self) -> Tensor:
        gains = _by_response(self.policy, torch.sum) - _by_response(self.reference, torch.sum)
        return self.settings.beta * (gains[:, 0] - gains[:, 1])


def sft(scored: ScoredBatch) -> Terms:
    tokens, weights = _all_tokens(scored.policy), _all_tokens(scored.token_weights)
    return {"loss": -(tokens * weights).sum() / weights.sum()}


def pu_sft(scored: ScoredBatch) -> Terms:
    if_present, if_absent = -_by_response(scored.policy, torch.mean).T
    return _pu_terms(scored, if_present, if_absent)


def dpo(scored: ScoredBatch) -> Terms:
    loss = objectives.dpo_loss(scored.margins(), scored.labeled, scored.batch.labeled_share)
    return _with_margins(scored, _with_kl(scored, {"loss": loss}))


def dr_dpo(scored: ScoredBatch) -> Terms:
    loss = objectives.dr_dpo_loss(scored.margins(), scored.labeled, scored.batch.labeled_share)
    return _with_margins(scored, _with_kl(scored, {"loss": loss}))


def pu_dpo(scored: ScoredBatch) -> Terms:
    margins = scored.margins()
    return _with_margins(scored, _with_kl(scored, _pu_terms(scored, softplus(-margins), softplus(margins))))


def grpo(scored: ScoredBatch) -> Terms:
    losses = [
        objectives.grpo_loss(policy, reference, float(advantage))
        for example, policies, references in zip(scored.batch.examples, scored.policy, scored.reference, strict=True)
        for policy, reference, advantage in zip(
            policies, references, objectives.advantages(example.rewards), strict=True
        )
    ]
    return _with_kl(scored, {"loss": torch.stack(losses).mean()})


@dataclass(frozen=True)
class Loss:
    terms: Callable[[ScoredBatch], Terms]
    needs_reference: bool = True
    scores_first: bool = False
    """Whether every example's gradient depends on all scores, so that guessing would always run the batch twice."""
    from_first_difference: bool = False
    """Whether the start that a pair's responses share can be left unscored, since it cancels."""


LOSSES = {
    TrainingMethod.SFT: Loss(sft, needs_reference=False),
    TrainingMethod.PU_SFT: Loss(pu_sft, needs_reference=False),
    TrainingMethod.DPO: Loss(dpo, from_first_difference=True),
    TrainingMethod.DR_DPO: Loss(dr_dpo, scores_first=True, from_first_difference=True),
    TrainingMethod.PU_DPO: Loss(pu_dpo, from_first_difference=True),
    TrainingMethod.GRPO: Loss(grpo),
}


def _pu_terms(scored: ScoredBatch, if_present: Tensor, if_absent: Tensor) -> Terms:
    """The clamp is decided by the examples that are known: a guess until all are, and then the formula itself."""
    labeled, known, batch = scored.labeled, scored.known, scored.batch
    rates = batch.hidden_rate, batch.labeled_share
    read = torch.tensor([example.read for example in batch.examples])
    positive, negative = objectives.pu_risks(if_present, if_absent, labeled, *rates, read)
    clamped = objectives.pu_risks(if_present[known], if_absent[known], labeled[known], *rates, read[known])[1] < 0
    loss = positive + negative * ~clamped
    return {"loss": loss, "positive_risk": positive, "negative_risk": negative, "clamped": clamped.float()}


def _with_kl(scored: ScoredBatch, terms: Terms) -> Terms:
    kl = objectives.kl_term(_all_tokens(scored.policy), _all_tokens(scored.reference))
    return terms | {"loss": terms["loss"] + scored.settings.kl * kl, "kl": kl}


def _with_margins(scored: ScoredBatch, terms: Terms) -> Terms:
    margins, labeled = scored.margins().detach(), scored.labeled
    return terms | {"labeled_margin": margins[labeled].mean(), "unlabeled_margin": margins[~labeled].mean()}


def _all_tokens(scores: Scores) -> Tensor:
    return torch.cat([tokens for example in scores for tokens in example])


def _by_response(scores: Scores, reduce: Callable[[Tensor], Tensor]) -> Tensor:
    return torch.stack([torch.stack([reduce(tokens) for tokens in example]) for example in scores])
