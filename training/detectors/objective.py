"""Learning from reports that omit."""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from training.detectors.targets import Said, is_stated

OMITTED_IN_SILENCE, OMITTED_IN_DENIAL = 0.1, 0.02
WEIGHT_OF_A_READING = 3


def pu_loss(logits: Tensor, said: Tensor) -> Tensor:
    """The negative log-likelihood of what each report says, if σ(logit) is the chance that the finding is there.

    A report that does not state a finding may have omitted it. So it costs −log(1 − p + omitted·p), which stays bounded
    however plainly the image shows the finding, where a negative's −log(1 − p) would teach the detector to overlook it.
    A reading omits nothing, and weighs more.
    """
    there, not_there = logsigmoid(logits), logsigmoid(-logits)
    omitted = torch.where(said == Said.DENIED, OMITTED_IN_DENIAL, OMITTED_IN_SILENCE)
    unstated = torch.logaddexp(not_there, there + omitted.log())
    likelihood = torch.where(is_stated(said), there, torch.where(said == Said.READ_ABSENT, not_there, unstated))
    return -likelihood * (said != Said.NOT_ASKED) * torch.where(said >= Said.READ_ABSENT, WEIGHT_OF_A_READING, 1)
