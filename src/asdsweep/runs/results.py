"""Entries joined with what their runs gave."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from asdsweep.runs.run import Run, RunFolder, Scored
from asdsweep.runs.sweeps import Entry
from asdsweep.scoring.metrics import Metrics


@dataclass(frozen=True, kw_only=True)
class Result:
    entry: Entry
    folder: RunFolder
    run: Run
    scored: Scored

    @property
    def metrics(self) -> Metrics | None:
        """Under the aggregation that the entry asked for."""
        return self.scored.metrics.get(self.entry.settings["aggregation"])


def read_results(out: Path, entries: Iterable[Entry]) -> list[Result]:
    """The results of those entries that have finished."""

    @cache
    def read(run: str, table: str) -> tuple[RunFolder, Run, Scored] | None:
        folder = RunFolder.of(out, run)
        finished = folder.scores(table).exists()
        return (folder, folder.read(), folder.read_scored(table)) if finished else None

    found = ((entry, read(entry.run, entry.table)) for entry in entries)
    return [Result(entry=e, folder=r[0], run=r[1], scored=r[2]) for e, r in found if r]


def current(results: Sequence[Result]) -> list[Result]:
    """Leave out runs of a model whose code has been edited and swept since."""
    code = {result.run.params["model"]: result.run.spec.code for result in results}
    return [r for r in results if r.run.spec.code == code[r.run.params["model"]]]


def labels(settings: Sequence[dict[str, str]]) -> list[str]:
    """Name each by its model and the settings in which it differs from others of that model."""
    values = defaultdict(set)
    for each in settings:
        for key, value in each.items():
            values[each["model"], key].add(value)

    def label(each: dict[str, str]) -> str:
        keys = [key for key in each if len(values[each["model"], key]) > 1]
        if "loss" in keys and each.get("aggregation") == each["loss"] and "aggregation" in keys:
            keys.remove("aggregation")
        return " ".join([each["model"], *(f"{key}={each[key]}" for key in keys)])

    return [label(each) for each in settings]
