"""A job: one cohort's training and scoring, from disk to disk."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from asdsweep.errors import GOES_ON
from asdsweep.runs.run import Entry, Run
from asdsweep.runs.rungs import Rung
from asdsweep.training.execution import Execution
from asdsweep.workspace.files import fingerprint
from asdsweep.workspace.out import Workspace
from asdsweep.workspace.records import read_if_whole, read_record, write_record


@dataclass(frozen=True, kw_only=True)
class Task:
    """A run on a table, with all the back ends that are wanted on it."""

    entry: Entry
    pause: int | None = None  # the epoch to stop at, if not the last

    @property
    def run(self) -> Run:
        return self.entry.run

    @property
    def key(self) -> str:
        backends = sorted(spec.key for spec in self.entry.backends.values())
        return fingerprint(self.run.key, self.entry.table, backends, self.pause)

    def reads_clips(self, out: Workspace) -> bool:
        """Otherwise its stored vectors are all that it needs."""
        folder = out.run(self.run.key)
        stored = folder.references.exists() and folder.vectors(self.entry.table).exists()
        return bool(self.pause) or not stored

    def done(self, out: Workspace) -> bool:
        entry, folder = self.entry, out.run(self.run.key)
        if self.pause:
            return read_if_whole(out.rung(self.run.key, entry.table, self.pause), Rung) is not None
        fitted = all(folder.backend(spec.key).exists() for spec in entry.backends.values())
        return fitted and entry.finished(out) and not self.reads_clips(out)


def tasks_for(entries: Iterable[Entry]) -> list[Task]:
    merged: dict[tuple[str, str], Entry] = {}
    for entry in entries:
        before = merged.get(place := (entry.run.key, entry.table), entry)
        merged[place] = replace(entry, backends=before.backends | entry.backends)
    return [Task(entry=entry) for entry in merged.values()]


@dataclass(frozen=True, kw_only=True)
class Job:
    tasks: tuple[Task, ...]  # with one table, one kind of features and one pause
    execution: Execution
    epoch: int  # that it starts from
    work: int  # windows to train and score, summed over the members

    @cached_property
    def key(self) -> str:
        return fingerprint([task.key for task in self.tasks], repr(self.execution))

    def unfinished(self, out: Workspace) -> list[Task]:
        return [task for task in self.tasks if not task.done(out)]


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
