"""Check the stored runs that a sweep would reuse, and discard what can be made again."""

from collections.abc import Sequence
from pathlib import Path

from asdsweep.models.network import Network
from asdsweep.runs.checkpoints import Checkpoints
from asdsweep.runs.run import read_run, read_scored, retrain
from asdsweep.sweep.prepare import Wanted
from asdsweep.terminal import say
from asdsweep.workspace.files import remove
from asdsweep.workspace.out import Workspace
from asdsweep.workspace.records import Damaged, read_arrays


def discard_damaged(out: Workspace, wanted: Sequence[Wanted]) -> None:
    for each in {(each.spec.key, each.table.key): each for each in wanted}.values():
        with out.lock(f"run-{each.spec.key}"):
            _check(out, each)


def _check(out: Workspace, wanted: Wanted) -> None:
    folder = out.run(wanted.spec.key)
    Checkpoints(out, [wanted.spec.key]).discard_damaged()
    if not folder.path.exists():
        return
    try:
        read_run(folder)
        for path in (folder.weights, folder.training_scores):
            read_arrays(path, retrain(folder))
    except Damaged as error:
        if isinstance(wanted.model, Network):
            raise  # trained in another cohort, it would round differently and give other scores
        _discard(error, folder.path)
    try:
        if folder.scores(wanted.table.key).exists():
            read_scored(folder, wanted.table.key)
    except Damaged as error:
        _discard(error, folder.scores(wanted.table.key))


def _discard(error: Damaged, path: Path) -> None:
    say(f"  {error.problem} It is computed again.")
    remove(path)
