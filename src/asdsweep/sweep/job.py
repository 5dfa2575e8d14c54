"""A job: one cohort's training and scoring, from disk to disk."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from asdsweep.errors import GOES_ON
from asdsweep.runs.run import RunSpec
from asdsweep.runs.rungs import Rung
from asdsweep.training.hardware import Execution
from asdsweep.workspace.files import fingerprint
from asdsweep.workspace.out import Workspace
from asdsweep.workspace.records import read_if_whole, read_record, write_record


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

    def unfinished(self, out: Workspace) -> list[Order]:
        return [o for o in self.orders if not is_done(out, o.spec.key, self.table, self.pause)]


def is_done(out: Workspace, run: str, table: str, pause: int | None) -> bool:
    if pause:
        return read_if_whole(out.rung(run, table, pause), Rung) is not None
    return out.run(run).scores(table).exists()


def write_job(out: Workspace, job: Job) -> None:
    write_record(out.job(job.key), job)


def read_job(out: Workspace, key: str) -> Job:
    return read_record(out.job(key), Job, GOES_ON)


def write_progress(out: Workspace, key: str, work: int) -> None:
    """Only for show, and written many times a second, so it is not flushed."""
    out.progress(key).write_bytes(b"%d\n" % work)


def read_progress(out: Workspace, key: str) -> int | None:
    """None while it is being written."""
    with suppress(OSError, ValueError):
        text = out.progress(key).read_bytes()
        return int(text) if text.endswith(b"\n") else None
    return None
