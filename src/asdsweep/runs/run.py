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
    clip_seconds: float  # the median training clip's
    windows: int
    seconds: float
    execution: Execution
    versions: dict[str, str]
    finished: float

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


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def record(self) -> Path:
        return self.path / "run.json"

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def weights(self) -> Path:
        return self.path / "model.safetensors"

    @property
    def training_scores(self) -> Path:
        return self.path / "training-scores.safetensors"

    @classmethod
    def of(cls, out: Path, key: str) -> "RunFolder":
        return cls(out / "runs" / key)

    def read(self) -> Run:
        return read_record(self.record, Run)

    def scores(self, table: str) -> Path:
        return self.path / f"scores-{table}.safetensors"

    def write_scored(self, table: str, scored: Scored) -> None:
        metrics = adapter(dict[str, Metrics]).dump_json(scored.metrics).decode()
        arrays = {f"clips/{name}": scores for name, scores in scored.scores.items()}
        arrays |= {f"stand-ins/{name}": scores for name, scores in scored.stand_ins.items()}
        arrays["stand-in rows"] = scored.stand_in_rows
        with staged(self.scores(table)) as scratch:
            scratch.write_bytes(save(arrays, {"metrics": metrics}))

    def read_scored(self, table: str) -> Scored:
        with safe_open(self.scores(table), "numpy") as file:
            names = [key.split("/")[1] for key in file.offset_keys() if key.startswith("clips/")]
            return Scored(
                scores={name: file.get_tensor(f"clips/{name}") for name in names},
                stand_ins={name: file.get_tensor(f"stand-ins/{name}") for name in names},
                stand_in_rows=file.get_tensor("stand-in rows"),
                metrics=adapter(dict[str, Metrics]).validate_json(file.metadata()["metrics"]),
            )


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
