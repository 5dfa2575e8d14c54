"""A model's weights, to and from the arrays that are stored."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from asdsweep.frontends.base import FrontEnd, Model
from asdsweep.seeding import seeded
from asdsweep.workspace.records import Arrays


def as_arrays(tensors: Mapping[str, Tensor]) -> dict[str, np.ndarray]:
    """numpy has no bfloat16. Loading casts it back."""
    return {
        name: (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)
        for name, tensor in tensors.items()
    }


def as_tensors(arrays: Arrays) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def new_model(front: FrontEnd, width: int, id_count: int, seed: int) -> Model:
    """Seeded, since a user's constructor may draw numbers that it saves nowhere."""
    with seeded(seed):
        return front.build(width, id_count).eval()
