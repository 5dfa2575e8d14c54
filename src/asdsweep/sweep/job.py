"""A job: one cohort's training and scoring, from disk to disk."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from asdsweep.runs.run import RunFolder, RunSpec
from asdsweep.runs.rungs import rung_path
from asdsweep.storage import fingerprint, read_record, staged, write_record
from asdsweep.training.hardware import Execution


@dataclass(frozen=True, kw_only=True)
class Order:
    """A run to make."""

    spec: RunSpec
    params: dict[str, str]
    config: str


@dataclass(frozen=True, kw_only=True)
class Job:
    orders: tuple[Order, ...]
    table: str
    pause: int | None  # the epoch to stop at, if not the last
    execution: Execution
    epoch: int  # that it starts from
    work: int  # windows to train and score, summed over the members

    @cached_property
    def key(self) -> str:
        return fingerprint(
            [order.spec.key for order in self.orders], self.table, self.pause, repr(self.execution)
        )

    def unfinished(self, out: Path) -> list[Order]:
        return [o for o in self.orders if not is_done(out, o.spec.key, self.table, self.pause)]


def is_done(out: Path, run: str, table: str, pause: int | None) -> bool:
    path = rung_path(out, run, table, pause) if pause else RunFolder.of(out, run).scores(table)
    return path.exists()


def write_job(out: Path, job: Job) -> None:
    write_record(out / "jobs" / f"{job.key}.json", job)


def read_job(out: Path, key: str) -> Job:
    return read_record(out / "jobs" / f"{key}.json", Job)


def write_progress(out: Path, key: str, work: int) -> None:
    # Windows refuses to replace a file that the driver is reading; the next report will do.
    with suppress(PermissionError), staged(out / "jobs" / f"{key}.progress") as scratch:
        scratch.write_text(str(work))


def read_progress(out: Path, key: str) -> int:
    with suppress(FileNotFoundError, PermissionError):
        return int((out / "jobs" / f"{key}.progress").read_text())
    return 0
