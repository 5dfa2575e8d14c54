"""`asdsweep fit` on a task of the accuracy benchmark, less its trackers."""

import logging
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
from accuracy_sets import Task

from asdsweep.config.compose import composed
from asdsweep.data.clips import ClipTable
from asdsweep.ensemble.select import Rules, select
from asdsweep.jobs.resources import Compute, Resources
from asdsweep.runs.results import Result, read_results
from asdsweep.sweep.driver import Strategy, run_sweep
from asdsweep.sweep.listener import Listener
from asdsweep.sweep.runner import Setup
from asdsweep.workflows.fitting import fit_overrides
from asdsweep.workspace.out import Workspace

logging.getLogger("asdsweep").setLevel(logging.ERROR)


class Fitted:
    """The sweep gets the test clips without their labels."""

    def __init__(self, task: Task) -> None:
        self.task, self._scratch = task, tempfile.TemporaryDirectory()
        self.machines: dict[str, list[Result]] = defaultdict(list)
        self._path = Path(self._scratch.name, "set.parquet")
        parts = task.train.assign(label="normal"), task.test.assign(label="", split="test")
        pd.concat(parts).to_parquet(self._path, index=False)
        self.sweep()

    def sweep(self, *overrides: str) -> None:
        out = Workspace(self._path.with_name("out"))
        compute = Compute(device=None, processes=1, cohort_size=None, compile=None)
        setup = Setup(
            out=out,
            preset=None,
            resources=Resources.find(compute, None),
            listener=Listener(),
            follower=Mock(),
        )
        words = fit_overrides(self._path, out.root, [])
        words = [word for word in words if not (overrides and word.startswith("sweep="))]
        grid = Strategy(halving=False, trials=1, trials_at_once=1, ensemble=False)
        with composed([*words, *overrides]) as config:
            for result in read_results(out, run_sweep(setup, config.spaces, grid).entries):
                self.machines[result.run.machine].append(result)

    def _places(self, table: ClipTable) -> np.ndarray:
        """Each clip's row in the task's test clips; negative for the others."""
        if table.columns:
            return np.array(
                [int(c.name.split()[1]) - 1 - len(self.task.train) for c in table.clips]
            )
        rows = {path: row for row, path in enumerate(self.task.test["path"])}
        return np.array([rows.get(clip.path, -1) for clip in table.clips])

    def for_test_clips(self, scores: list[tuple[ClipTable, np.ndarray]]) -> np.ndarray:
        """A long recording has the mean of its clips, and one that was left out the lowest."""
        found = pd.concat(pd.Series(each, self._places(table)) for table, each in scores)
        means = found.groupby(level=0).mean().reindex(range(len(self.task.test)))
        return means.fillna(means.min()).to_numpy()

    def scores(self, rules: Rules, shown: np.ndarray | None = None) -> np.ndarray:
        """The ensemble's, when it may read the labels of the test clips that are `shown`."""
        scores, labels = [], self.task.test["label"].tolist()
        for results in self.machines.values():
            table = results[0].table
            if shown is not None:
                clips = (
                    replace(clip, anomalous=labels[row]) if row >= 0 and shown[row] else clip
                    for clip, row in zip(table.clips, self._places(table), strict=True)
                )
                table = replace(table, clips=tuple(clips))
            scores.append((table, select([replace(r, table=table) for r in results], rules).scores))
        return self.for_test_clips(scores)
