"""Results as DataFrames."""

from collections.abc import Sequence
from functools import cached_property
from math import nan
from typing import Any

import pandas as pd

from asdsweep.errors import require
from asdsweep.runs.results import Result
from asdsweep.runs.stand_in import StandInScores
from asdsweep.selection.metrics import column, summary
from asdsweep.words import printable

_LAST = "aggregation", "auc", "pauc", "mauc", "source_auc", "target_auc", "official", "stand_in"


class Results:
    """Finished runs, with their figures and their scores."""

    def __init__(self, sweep: str, results: Sequence[Result]) -> None:
        self.sweep = sweep
        """The name of the last sweep among them."""
        self._results = {(result.run.key, result.entry.table): result for result in results}

    def __repr__(self) -> str:
        return f"<asdsweep.Results of {self.sweep}: {len(self._results)} runs>"

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each run and aggregation: run, machine, the settings, aggregation, figures.

        `auc`, `pauc` and `mauc` are fractions, and NaN where there are under five faults.
        Clips of two domains add `source_auc`, `target_auc` and, in a challenge's set, `official`.
        `stand_in` is the mAUC on altered normal clips, which only ranks runs.
        """
        rows = [_row(each, name) for each in self._results.values() for name in each.aggregations]
        table = pd.DataFrame(rows)
        return table[[c for c in table if c not in _LAST] + [c for c in _LAST if c in table]]

    def scores(self, run: str) -> pd.DataFrame:
        """A row for each clip: file, id, split, domain, anomalous, start, and each aggregation.

        `run` is a key from `table`, or its beginning. A higher score is odder. The scores of
        training clips are cross-fitted for back ends, and in-sample for direct scores.
        """
        named = {key: each for (key, _), each in self._results.items() if key.startswith(str(run))}
        require(len(named) == 1, f"'{run}' names {len(named)} runs. The column `run` lists them.")
        (result,) = named.values()
        clips = result.table.clips
        columns = {
            "file": pd.Series([clip.path for clip in clips], dtype=object),  # in any encoding
            "id": [clip.id for clip in clips],
            "split": [clip.split for clip in clips],
            "domain": [clip.domain for clip in clips],
            "anomalous": pd.array([clip.anomalous for clip in clips], "boolean"),
            "start": [clip.start or 0.0 for clip in clips],
        }
        return pd.DataFrame(columns | {n: result.scored.scores[n] for n in result.aggregations})


def _row(result: Result, aggregation: str) -> dict[str, Any]:
    row = {"run": result.run.key, "machine": result.run.machine} | result.entry.settings
    row |= {"seed": result.run.seed, "aggregation": aggregation}
    if backend := result.backends.get(aggregation):
        settings = backend.settings.get("arguments", backend.settings)
        row |= {f"backend.{key}": value for key, value in settings.items() if value is not None}
    row = {key: _cell(value) for key, value in row.items()}
    row |= dict.fromkeys(["auc", "pauc", "mauc", "stand_in"], nan)
    if metrics := result.scored.metrics.get(aggregation):
        row |= {column(name): value for name, value in summary([metrics]).items()}
    if not result.scored.diverged:
        row["stand_in"] = StandInScores.of(result.scored, aggregation, result.table).figure
    return row


def _cell(value: object) -> object:
    """Tuples, since lists can't be grouped by."""
    if isinstance(value, list):
        return tuple(map(_cell, value))
    return printable(value) if isinstance(value, str) else value
