"""A run's record: a folder under `out/runs/`, renamed into place when it is whole."""

import platform
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

import numpy as np

from asdsweep.data.logmel import Recipe
from asdsweep.errors import SWEEP_AGAIN
from asdsweep.scoring.metrics import Metrics
from asdsweep.settings import adapter
from asdsweep.terminal import short
from asdsweep.training.hardware import Execution
from asdsweep.workspace.files import fingerprint
from asdsweep.workspace.out import RunFolder
from asdsweep.workspace.records import read_arrays, read_record, write_arrays

_LIBRARIES = (
    *("asdsweep", "torch", "pytorch-lightning", "torchmetrics", "numpy", "librosa", "av"),
    *("hydra-core", "optuna", "mlflow"),
)


@dataclass(frozen=True, kw_only=True)
class RunSpec:
    """All that decides a run's weights."""

    machine: str
    model: dict[str, Any]
    code: str
    recipe: Recipe
    seed: int
    precision: str
    training_clips: str

    @cached_property
    def key(self) -> str:
        return fingerprint(asdict(self))


@dataclass(frozen=True, kw_only=True)
class Run:
    spec: RunSpec
    params: dict[str, str]
    aggregations: tuple[str, ...]  # the first is the model's default
    losses: tuple[float, ...]
    validation_losses: tuple[float, ...]
    clip_seconds: float  # the median training clip's
    windows: int
    seconds: float
    execution: Execution
    versions: dict[str, str]
    finished: float
    config: str = ""  # as YAML

    @property
    def closed_form(self) -> bool:
        """Then all that was fitted is cross-fitted, training clips' scores included."""
        return not self.losses


@dataclass(frozen=True, kw_only=True)
class Scored:
    """A run's score for each clip of one table, and its metrics there, by aggregation."""

    scores: dict[str, np.ndarray]
    metrics: dict[str, Metrics]  # empty without enough faults
    stand_ins: dict[str, np.ndarray]
    stand_in_rows: np.ndarray  # the clip that each was made from

    @property
    def diverged(self) -> bool:
        return not all(np.isfinite(scores).all() for scores in self.scores.values())


def retrain(folder: RunFolder) -> str:
    return f"Delete {short(folder.path)} and run its sweep again, which trains that run anew."


def read_run(folder: RunFolder) -> Run:
    run = read_record(folder.record, Run, retrain(folder))
    if not run.config:  # format 1
        return replace(run, config=(folder.path / "config.yaml").read_text())
    return run


def write_scored(folder: RunFolder, table: str, scored: Scored) -> None:
    metrics = adapter(dict[str, Metrics]).dump_python(scored.metrics, mode="json")
    arrays = {f"clips/{name}": scores for name, scores in scored.scores.items()}
    arrays |= {f"stand-ins/{name}": scores for name, scores in scored.stand_ins.items()}
    arrays["stand-in rows"] = scored.stand_in_rows
    write_arrays(folder.scores(table), arrays, {"metrics": metrics})


def read_scored(folder: RunFolder, table: str) -> Scored:
    arrays, fields = read_arrays(folder.scores(table), SWEEP_AGAIN)
    names = [key.split("/")[1] for key in arrays if key.startswith("clips/")]
    return Scored(
        scores={name: arrays[f"clips/{name}"] for name in names},
        stand_ins={name: arrays[f"stand-ins/{name}"] for name in names},
        stand_in_rows=arrays["stand-in rows"],
        metrics=adapter(dict[str, Metrics]).validate_python(fields["metrics"]),
    )


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
