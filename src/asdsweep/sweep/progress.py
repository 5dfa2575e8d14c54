"""Show how far the jobs are, and keep the trackers up to date, while a launcher runs them."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from rich.progress import BarColumn, Progress, TextColumn

from asdsweep.sweep.job import Job, read_progress
from asdsweep.terminal import say
from asdsweep.workspace.out import Workspace

_TICK = 0.5
_FIRST_LINE, _LAST_LINES = 10.0, 600.0  # seconds between lines in a log, which grow apart


@contextmanager
def watching(
    out: Workspace, jobs: Sequence[Job], on_finished: Callable[[], None]
) -> Iterator[None]:
    """Call `on_finished`, from another thread, whenever more runs have finished."""
    stop = threading.Event()
    thread = threading.Thread(target=_watch, args=(out, jobs, on_finished, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _watch(
    out: Workspace, jobs: Sequence[Job], on_finished: Callable[[], None], stop: threading.Event
) -> None:
    total, left = sum(job.work for job in jobs), [len(job.unfinished(out)) for job in jobs]
    runs, reported, seen = sum(left), 0, [0] * len(jobs)
    began = last_line = time.monotonic()
    first: tuple[float, int] | None = None  # the rate is taken from here, after start-up
    columns = BarColumn(), TextColumn("{task.description}")
    with Progress(*columns, transient=True, disable=not sys.stdout.isatty()) as bar:
        task = bar.add_task("starting", total=total)
        while not stop.wait(_TICK):
            for index, job in enumerate(jobs):
                work = read_progress(out, job.key) if left[index] else None
                if work is not None and work != seen[index]:
                    seen[index], left[index] = work, len(job.unfinished(out))
            now, done, finished = time.monotonic(), min(sum(seen), total), runs - sum(left)
            text = f"{done / total:.0%}, {finished} of {runs} runs"
            if first and done > first[1]:
                seconds = (total - done) * (now - first[0]) / (done - first[1])
                text += f", {timedelta(seconds=round(seconds))} left"
            first = first or ((now, done) if done else None)
            bar.update(task, completed=done, description=text)
            pause = min(max(_FIRST_LINE, (now - began) / 5), _LAST_LINES)
            if bar.disable and now - last_line > pause:
                say(f"  {text}")
                last_line = now
            if finished > reported:
                on_finished()
                reported = finished
