"""Check the stored runs that a sweep would reuse, and discard what can be made again."""

import logging
from collections.abc import Sequence
from pathlib import Path

from asdsweep.jobs.job import Task
from asdsweep.runs.checkpoints import Checkpoints
from asdsweep.runs.run import read_training, retrain
from asdsweep.workspace.files import remove
from asdsweep.workspace.out import Workspace
from asdsweep.workspace.records import Damaged, read_arrays

_log = logging.getLogger(__name__)


def discard_damaged(out: Workspace, tasks: Sequence[Task]) -> None:
    for task in tasks:
        with out.lock(f"run-{task.run.key}"):
            _check(out, task)


def _check(out: Workspace, task: Task) -> None:
    entry, folder = task.entry, out.run(task.run.key)
    Checkpoints(out, [task.run.key]).discard_damaged()
    if not folder.path.exists():
        return
    try:
        read_training(folder)
        read_arrays(folder.weights, retrain(folder))
    except Damaged as error:
        if not task.run.closed_form:
            raise  # trained in another cohort, it would round differently and give other scores
        _discard(error, folder.path)
    fitted = [folder.backend(spec.key) for spec in entry.backends.values()]
    for path in (folder.references, folder.vectors(entry.table), *fitted, *entry.score_files(out)):
        try:
            if path.exists():
                read_arrays(path)
        except Damaged as error:
            _discard(error, path)


def _discard(error: Damaged, path: Path) -> None:
    _log.warning(f"  {error.problem} It is computed again.")
    remove(path)
