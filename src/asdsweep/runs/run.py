"""A run's record: a folder under `out/runs/`, renamed into place when it is whole."""

import platform
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from asdsweep.data.logmel import Recipe
from asdsweep.scoring.metrics import Metrics
from asdsweep.storage import adapter, fingerprint, read_record, staged
from asdsweep.training.hardware import Execution

_LIBRARIES = (
    *("asdsweep", "torch", "pytorch-lightning", "torchmetrics", "numpy", "librosa", "soundfile"),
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
    windows: int
    seconds: float
    execution: Execution
    versions: dict[str, str]
    finished: float


@dataclass(frozen=True, kw_only=True)
class Scored:
    """A run's score for each clip of one table, and its metrics there, by aggregation."""

    scores: dict[str, np.ndarray]
    metrics: dict[str, Metrics]  # empty without labels

    @property
    def diverged(self) -> bool:
        return not all(np.isfinite(scores).all() for scores in self.scores.values())


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = path / "run.json"
        self.config = path / "config.yaml"
        self.weights = path / "model.safetensors"
        self.training_scores = path / "training-scores.safetensors"

    @classmethod
    def of(cls, out: Path, key: str) -> "RunFolder":
        return cls(out / "runs" / key)

    def read(self) -> Run:
        return read_record(self.record, Run)

    def scores(self, table: str) -> Path:
        return self.path / f"scores-{table}.safetensors"

    def write_scored(self, table: str, scored: Scored) -> None:
        metrics = adapter(dict[str, Metrics]).dump_json(scored.metrics).decode()
        with staged(self.scores(table)) as scratch:
            scratch.write_bytes(save(scored.scores, {"metrics": metrics}))

    def read_scored(self, table: str) -> Scored:
        with safe_open(self.scores(table), "numpy") as file:
            return Scored(
                scores={name: file.get_tensor(name) for name in file.offset_keys()},
                metrics=adapter(dict[str, Metrics]).validate_json(file.metadata()["metrics"]),
            )


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
