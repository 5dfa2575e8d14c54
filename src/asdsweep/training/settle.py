"""Batch-norm's statistics under the final weights, as Ioffe and Szegedy prescribe for inference.

Running averages trail the weights by about 100 steps, so they fit neither the last nor the
averaged weights, and after a short schedule they have not converged.
"""

import math
from typing import Any

import torch

from asdsweep.frontends.network import Network
from asdsweep.training.cohort import Cohort
from asdsweep.training.sampler import epoch_seed
from asdsweep.training.state import Tensors

_MOST_BATCHES = 100
_MOST_WINDOWS = 1 << 14  # enough for a mean to within 1% of the spread


@torch.no_grad()
def settle(settings: Network, weights: Tensors, cohort: Cohort) -> Tensors:
    device, (_, _, mels) = cohort.windows.device, cohort.windows.shape
    alone = settings.objective([settings], mels, cohort.id_count).to(device)
    alone.scaler.load_state_dict(cohort.objective.scaler.state_dict())
    alone.network.load_state_dict(weights)
    norms: list[Any] = [module for module in alone.modules() if hasattr(module, "momentum")]
    torch.manual_seed(epoch_seed(cohort.seed, cohort.epoch))
    batches = min(_MOST_BATCHES, math.ceil(_MOST_WINDOWS / settings.batch_size))
    draws = (tensor[:batches].to(device) for tensor in cohort.sampler.draw(cohort.epoch))
    for seen, (starts, ids, chance) in enumerate(
        zip(*draws, strict=True) if norms else (), start=1
    ):
        for norm in norms:
            norm.momentum = 1 / seen  # the plain mean over batches
        alone(cohort.windows[starts], ids, chance)
    return alone.network.state_dict()
