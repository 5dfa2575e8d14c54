"""Log-mels that come as `.npy` files, with their recipe in a `features.json` above them."""

import json
from pathlib import Path

import numpy as np

from asdsweep.errors import UserError, require
from asdsweep.features.base import Features
from asdsweep.features.log_mel import LogMel

_KEYS = ("sample_rate", "n_fft", "hop", "mels")


def as_log_mel(features: Features) -> LogMel:
    if type(features) is not LogMel:
        raise UserError("is a log-mel, but a model reads something else. Give the audio.")
    return features


def require_recipe(folder: Path, recipe: LogMel) -> None:
    """Refuse a recipe other than the one that the files in `folder` were made with."""
    candidates = (parent / "features.json" for parent in (folder, *folder.parents))
    path = next((path for path in candidates if path.exists()), None)
    form = f"a JSON object with the whole numbers {', '.join(_KEYS)}"
    if path is None:
        raise UserError(f"the .npy files in {folder} need a features.json in or above it: {form}.")
    try:
        fields = json.loads(path.read_bytes())
        held = {key: float(fields[key]) for key in _KEYS}
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} must be {form} ({type(error).__name__}: {error}).") from error
    differing = [key for key in _KEYS if held[key] != getattr(recipe, key)]
    have = " ".join(f"{key}={held[key]:g}" for key in differing)
    asked = " ".join(f"{key}={getattr(recipe, key)}" for key in differing)
    require(
        not differing,
        f"{path.parent} holds log-mels made with {have}, so it can't give {asked}. "
        f"Use {have}, or the audio.",
    )


def read_precomputed(path: Path, recipe: LogMel) -> np.ndarray:
    """Errors leave out the file's name; the caller puts it in front."""
    try:
        return checked_log_mel(np.load(path, "r"), recipe)
    except (ValueError, EOFError, TypeError, AttributeError) as error:
        raise UserError("is not a readable .npy array of numbers.") from error


def checked_log_mel(frames: np.ndarray, recipe: LogMel) -> np.ndarray:
    require(
        frames.ndim == 2 and frames.shape[1] == recipe.mels,
        f"has the shape {frames.shape}, not (frames, {recipe.mels}).",
    )
    recipe.require_short(len(frames))
    frames = np.array(frames, np.float32, order="C")
    require(np.isfinite(frames).all(), "holds NaN or infinite values.")
    return frames
