"""A trained model on disk, as safetensors."""

from pathlib import Path
from typing import Any

from safetensors.torch import load, save

from asdsweep.models.family import Model
from asdsweep.models.spec import family_from


def save_model(model: Model, path: Path) -> None:
    state = model.state_dict()
    path.write_bytes(save({name: t.to("cpu", copy=True).contiguous() for name, t in state.items()}))


def load_model(spec: dict[str, Any], mels: int, id_count: int, path: Path) -> Model:
    model = family_from(spec).build(mels, id_count)
    model.load_state_dict(load(path.read_bytes()))
    return model.eval()
