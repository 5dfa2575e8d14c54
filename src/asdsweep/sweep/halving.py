"""Successive halving: train all briefly, keep each machine's best, and go on."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from asdsweep.models.network import Network
from asdsweep.runs.checkpoints import Checkpoints
from asdsweep.runs.rungs import read_rungs
from asdsweep.sweep.prepare import Wanted
from asdsweep.workspace.out import Workspace

RUNGS = (16, 4)  # runs are ranked at these fractions of their epochs
FACTOR = 4  # by which each rung cuts the runs
FINALISTS = 3  # as many as an ensemble takes


def halve(
    out: Workspace, wanted: Sequence[Wanted], train: Callable[[Sequence[Wanted]], None]
) -> set[str]:
    """Train the finalists to the end. Returns the runs that were stopped."""
    alive = {(each.spec.key, each.table.key): each for each in wanted}
    for divisor in RUNGS:
        fields = defaultdict(list)
        for each in alive.values():
            if (paused := _paused(out, each, divisor)) is not None:
                fields[each.table.key].append(paused)
        contested = [field for field in fields.values() if len(field) > FINALISTS]
        if contested:
            train([each for field in contested for each in field])
        for field in contested:
            field.sort(key=lambda each: (-_figure(out, each), each.spec.key))
            for each in field[max(FINALISTS, math.ceil(len(field) / FACTOR)) :]:
                del alive[each.spec.key, each.table.key]
    train(list(alive.values()))
    return {each.spec.key for each in wanted} - {run for run, _ in alive}


def _paused(out: Workspace, wanted: Wanted, divisor: int) -> Wanted | None:
    """The run up to this rung; None if it can't compete there, being past it or closed-form."""
    if not isinstance(wanted.model, Network):
        return None
    paused = replace(wanted, pause=math.ceil(wanted.model.epochs / divisor))
    key, pause = wanted.spec.key, paused.pause or 0
    past = out.run(key).path.exists() or Checkpoints(out, [key]).epoch > pause
    return None if (past and not paused.done(out)) or pause == wanted.model.epochs else paused


def _figure(out: Workspace, paused: Wanted) -> float:
    rungs = {rung.epoch: rung for rung in read_rungs(out, paused.spec.key, paused.table.key)}
    figure = rungs[paused.pause or 0].figure
    return -math.inf if figure is None else figure
