"""Successive halving: train all briefly, keep each machine's best, and go on."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from asdsweep.jobs.job import Task
from asdsweep.runs.checkpoints import Checkpoints
from asdsweep.runs.rungs import read_rungs
from asdsweep.workspace.out import Workspace

RUNGS = (16, 4)  # runs are ranked at these fractions of their epochs
FACTOR = 4  # by which each rung cuts the runs
FINALISTS = 3  # as many as an ensemble takes


def halve(
    out: Workspace, tasks: Sequence[Task], train: Callable[[Sequence[Task]], None]
) -> set[str]:
    """Train the finalists to the end. Returns the runs that were stopped."""
    alive = {(task.run.key, task.entry.table): task for task in tasks}
    for divisor in RUNGS:
        fields = defaultdict(list)
        for task in alive.values():
            if (paused := _paused(out, task, divisor)) is not None:
                fields[task.entry.table].append(paused)
        contested = [field for field in fields.values() if len(field) > FINALISTS]
        if contested:
            train([task for field in contested for task in field])
        for field in contested:
            field.sort(key=lambda task: (-_figure(out, task), task.run.key))
            for task in field[max(FINALISTS, math.ceil(len(field) / FACTOR)) :]:
                del alive[task.run.key, task.entry.table]
    train(list(alive.values()))
    return {task.run.key for task in tasks} - {run for run, _ in alive}


def _paused(out: Workspace, task: Task, divisor: int) -> Task | None:
    """The run up to this rung. None if it is past it, or has no epochs left after it."""
    run, pause = task.run, math.ceil(task.run.epochs / divisor)
    paused = replace(task, pause=pause)
    past = out.run(run.key).path.exists() or Checkpoints(out, [run.key]).epoch > pause
    return None if pause == run.epochs or (past and not paused.done(out)) else paused


def _figure(out: Workspace, paused: Task) -> float:
    rungs = {rung.epoch: rung for rung in read_rungs(out, paused.run.key, paused.entry.table)}
    figure = rungs[paused.pause or 0].figure
    return -math.inf if figure is None else figure
