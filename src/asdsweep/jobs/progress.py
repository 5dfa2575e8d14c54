"""Follow the jobs from another thread while a launcher runs them."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from asdsweep.jobs.job import Job, read_progress
from asdsweep.workspace.out import Workspace

_TICK = 0.5


@dataclass(frozen=True, kw_only=True)
class Progress:
    share: float  # of the work that is done
    finished: int
    runs: int
    seconds_left: float | None

    def __str__(self) -> str:
        text = f"{self.share:.0%}, {self.finished} of {self.runs} runs"
        if self.seconds_left is None:
            return text
        return f"{text}, {timedelta(seconds=round(self.seconds_left))} left"


@contextmanager
def watching(
    out: Workspace, jobs: Sequence[Job], tell: Callable[[Progress], None]
) -> Iterator[None]:
    stop = threading.Event()
    thread = threading.Thread(target=_watch, args=(out, jobs, tell, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _watch(
    out: Workspace, jobs: Sequence[Job], tell: Callable[[Progress], None], stop: threading.Event
) -> None:
    total, left = sum(job.work for job in jobs), [len(job.unfinished(out)) for job in jobs]
    runs, seen = sum(left), [0] * len(jobs)
    first: tuple[float, int] | None = None  # the rate is taken from here, after start-up
    while not stop.wait(_TICK):
        for index, job in enumerate(jobs):
            work = read_progress(out, job.key) if left[index] else None
            if work is not None and work != seen[index]:
                seen[index], left[index] = work, len(job.unfinished(out))
        now, done, seconds = time.monotonic(), min(sum(seen), total), None
        if first and done > first[1]:
            seconds = (total - done) * (now - first[0]) / (done - first[1])
        first = first or ((now, done) if done else None)
        tell(
            Progress(share=done / total, finished=runs - sum(left), runs=runs, seconds_left=seconds)
        )
