"""A trained model on disk, as safetensors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from asdsweep.models.family import Model
from asdsweep.models.spec import family_from
from asdsweep.workspace.records import read_arrays, write_arrays


def as_arrays(tensors: Mapping[str, Tensor]) -> dict[str, np.ndarray]:
    """numpy has no bfloat16. Loading casts it back."""
    return {
        name: (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)
        for name, tensor in tensors.items()
    }


def save_model(model: Model, path: Path) -> None:
    write_arrays(path, as_arrays(model.state_dict()))


def load_model(spec: dict[str, Any], mels: int, id_count: int, path: Path, mend: str = "") -> Model:
    model, (arrays, _) = family_from(spec).build(mels, id_count), read_arrays(path, mend)
    model.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
    return model.eval()
