"""A run, a trial's entry for it, and the record of its training."""

import platform
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from asdsweep.stages import Spec
from asdsweep.training import VERSION
from asdsweep.training.execution import Execution
from asdsweep.words import short
from asdsweep.workspace.files import fingerprint
from asdsweep.workspace.out import RunFolder, Workspace
from asdsweep.workspace.records import read_record

_LIBRARIES = (
    *("asdsweep", "torch", "pytorch-lightning", "torchmetrics", "numpy", "librosa", "av"),
    *("hydra-core", "optuna", "mlflow"),
)


@dataclass(frozen=True, kw_only=True)
class Run:
    """One front end on one machine's training clips."""

    key: str  # its fingerprint, unless an earlier format named it

    features: Spec
    front: Spec
    trainer: int  # the trainer's version; 0 where nothing is trained
    machine: str
    seed: int
    precision: str
    training_clips: str
    start: str = ""  # the fingerprint of the weights that a user's encoder starts from

    epochs: int
    params: dict[str, Any]  # its settings, by the names that users know
    aggregations: tuple[str, ...]  # that every run of its model has; the first is the default
    config: str  # as YAML

    @cached_property
    def fingerprint(self) -> str:
        """Of all that decides its weights."""
        stages = self.features.key, self.front.key, self.start, self.trainer
        return fingerprint(stages, self.machine, self.seed, self.precision, self.training_clips)

    @property
    def closed_form(self) -> bool:
        """Then all that was fitted is cross-fitted, training clips' scores included."""
        return not self.epochs

    def outdated(self) -> bool:
        """Whether one of its stages now gives other numbers."""
        return self.trainer not in (0, VERSION) or self.features.outdated() or self.front.outdated()


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One trial on one machine. Entries share a run where what parts them has no effect on it."""

    run: Run
    table: str
    trial: str  # the same for all machines and seeds
    settings: dict[str, Any]  # those in effect, but for machine and seed
    backends: dict[str, Spec]  # by the name of their aggregation

    @property
    def machine(self) -> str:
        return self.run.machine

    @property
    def aggregation(self) -> str:
        """The one that the trial ranks by."""
        return self.settings["aggregation"]

    @property
    def data(self) -> dict[str, Any]:
        return {key: value for key, value in self.settings.items() if key.startswith("data.")}

    def score_files(self, out: Workspace) -> list[Path]:
        folder = out.run(self.run.key)
        backends = (folder.scores(self.table, spec.key) for spec in self.backends.values())
        return [folder.scores(self.table), *backends]

    def finished(self, out: Workspace) -> bool:
        return all(path.exists() for path in self.score_files(out))


@dataclass(frozen=True, kw_only=True)
class Training:
    run: Run
    losses: tuple[float, ...]
    validation_losses: tuple[float, ...]
    clip_seconds: float  # the median training clip's
    windows: int
    seconds: float
    execution: Execution
    versions: dict[str, str]
    finished: float
    keeps_vectors: bool = True  # a run from format 1 has none, until a sweep uses it again


def retrain(folder: RunFolder) -> str:
    return f"Delete {short(folder.path)} and run its sweep again, which trains that run anew."


def read_training(folder: RunFolder) -> Training:
    return read_record(folder.record, Training, retrain(folder))


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
