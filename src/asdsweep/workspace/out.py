"""Every path and lock below `out`."""

import os
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock


@dataclass(frozen=True)
class RunFolder:
    """Renamed into place once the run has trained. Vectors and scores are added later."""

    path: Path

    @property
    def record(self) -> Path:
        return self.path / "run.json"

    @property
    def weights(self) -> Path:
        return self.path / "model.safetensors"

    @property
    def references(self) -> Path:
        """The vectors of the training clips and of the probe."""
        return self.path / "references.safetensors"

    def vectors(self, table: str) -> Path:
        """Those of a table's other clips, and of its stand-in anomalies."""
        return self.path / f"vectors-{table}.safetensors"

    def backend(self, key: str) -> Path:
        return self.path / f"backend-{key}.safetensors"

    def scores(self, table: str, backend: str = "direct") -> Path:
        return self.path / f"scores-{table}-{backend}.safetensors"

    @property
    def format_1_files(self) -> tuple[Path, Path]:
        return self.path / "config.yaml", self.path / "training-scores.safetensors"


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> "Workspace":
        return cls(Path(os.path.abspath(os.path.expanduser(path))))

    def lock(self, name: str) -> BaseFileLock:
        return FileLock(self.root / "locks" / f"{name}.lock")

    # The records.

    def run(self, key: str) -> RunFolder:
        return RunFolder(self.root / "runs" / key)

    @property
    def run_keys(self) -> list[str]:
        return [path.name for path in (self.root / "runs").glob("[!.]*")]

    def table(self, key: str) -> Path:
        return self.root / "tables" / f"{key}.json"

    def sweep(self, name: str) -> Path:
        return self.root / "sweeps" / f"{name}.json"

    @property
    def sweep_names(self) -> list[str]:
        return [path.stem for path in (self.root / "sweeps").glob("[!.]*.json")]

    @property
    def sweep_list(self) -> Path:
        return self.root / "sweeps.json"

    @property
    def deletions(self) -> tuple[Path, Path]:
        """The record of what the user deleted in MLflow, and its copy."""
        return self.root / "deleted" / "runs.json", self.root / "deleted" / "copy.json"

    # What is made for the user.

    @property
    def detector(self) -> Path:
        return self.root / "ensemble"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    # Work in progress.

    @property
    def jobs(self) -> Path:
        return self.root / "jobs"

    @property
    def slurm_logs(self) -> Path:
        return self.jobs / "slurm"

    def plan(self, key: str) -> Path:
        return self.jobs / f"plan-{key}.json"

    def job(self, key: str) -> Path:
        return self.jobs / f"{key}.json"

    def progress(self, job: str) -> Path:
        return self.jobs / f"{job}.progress"

    def checkpoint(self, run: str, epoch: int | str) -> Path:
        return self.root / "checkpoints" / f"{run}-v1" / f"{epoch}.safetensors"

    def rung(self, run: str, table: str, epoch: int | str) -> Path:
        return self.root / "rungs" / run / f"{table}-{epoch}.json"

    # Caches.

    @property
    def surveys(self) -> Path:
        return self.root / "cache" / "files.json"

    def features(self, key: str) -> tuple[Path, Path]:
        """The frames, and their index."""
        frames = self.root / "cache" / f"features-{key}.f32"
        return frames, frames.with_suffix(".json")

    def demo(self, key: str) -> tuple[Path, Path]:
        """The sounds' folder, and the list of its files."""
        folder = self.root / "cache" / f"demo-{key}"
        return folder, folder.with_suffix(".json")

    @property
    def format_1_leftovers(self) -> list[Path]:
        """Log-mels with no checksums, and locks from before they had a folder."""
        patterns = "cache/logmel-*", "cache/*.lock", "jobs/*.lock", "ensemble.lock", "mlflow.lock"
        return [path for each in (*patterns, "optuna.lock") for path in self.root.glob(each)]

    # The trackers, which are filled from the records.

    @property
    def identity(self) -> Path:
        return self.root / "id"

    @property
    def mlflow_database(self) -> Path:
        return self.root / "mlflow.db"

    @property
    def mlflow_artifacts(self) -> Path:
        return self.root / "artifacts"

    @property
    def mlflow_log(self) -> Path:
        return self.root / "ui.log"

    @property
    def optuna_journal(self) -> Path:
        return self.root / "optuna.journal"

    def damaged_journal(self, digest: str) -> Path:
        return self.root / f"optuna.journal.damaged-{digest}"
