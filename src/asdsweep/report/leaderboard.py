"""Trials ranked for each machine, and on average over the machines."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asdsweep.runs.results import Result, labels
from asdsweep.runs.sweeps import read_table
from asdsweep.storage import write_csv
from asdsweep.terminal import command, count, percent, say, table

FIGURES = ("AUC", "pAUC", "mAUC")
AVERAGE = "Average over machines"


@dataclass(frozen=True, kw_only=True)
class Row:
    label: str
    settings: dict[str, str]
    figures: np.ndarray  # (seeds, 3)

    def cells(self) -> list[str]:
        means = [percent(mean) for mean in self.figures.mean(axis=0)]
        if len(self.figures) == 1:
            return means
        spreads = self.figures.std(axis=0, ddof=1)
        return [f"{mean} ± {percent(spread)}" for mean, spread in zip(means, spreads, strict=True)]


def boards(results: Sequence[Result]) -> dict[str, list[Row]]:
    """Each machine's rows, best first, and then the average's."""
    measured = [result for result in results if result.metrics]
    machines = list(dict.fromkeys(result.entry.machine for result in measured))
    ranked = {m: _rank([r for r in measured if r.entry.machine == m], 1) for m in machines}
    if len(machines) > 1 and (average := _rank(measured, len(machines))):
        ranked[AVERAGE] = average
    return ranked


def _rank(results: Sequence[Result], machines: int) -> list[Row]:
    """One row per trial, from the seeds with which it has finished on all the machines."""
    trials: dict[str, dict[int, dict[str, Result]]] = defaultdict(lambda: defaultdict(dict))
    for result in results:
        trials[result.entry.trial][result.entry.seed][result.entry.machine] = result
    rows = {}
    for seeds in trials.values():
        whole = [list(found.values()) for found in seeds.values() if len(found) == machines]
        if whole:
            settings = {k: v for result in whole[0] for k, v in result.entry.settings.items()}
            runs = frozenset((r.entry.run, r.entry.table) for found in whole for r in found)
            figures = [[_figures(result) for result in found] for found in whole]
            rows[runs, settings["aggregation"]] = settings, np.mean(figures, axis=1)
    names = labels([settings for settings, _ in rows.values()])
    ranked = [
        Row(label=name, settings=settings, figures=figures)
        for name, (settings, figures) in zip(names, rows.values(), strict=True)
    ]
    return sorted(ranked, key=lambda row: -row.figures[:, 2].mean())


def _figures(result: Result) -> tuple[float, float, float]:
    assert result.metrics
    return result.metrics.auc, result.metrics.pauc, result.metrics.mauc


def print_leaderboard(out: Path, results: Sequence[Result], shown: int | None = None) -> None:
    tables = [read_table(out, key) for key in dict.fromkeys(r.entry.table for r in results)]
    data = ", ".join(dict.fromkeys(t.data + " (synthetic)" * t.synthetic for t in tables))
    ranked = boards(results)
    for machine, rows in ranked.items():
        seeds = max(len(row.figures) for row in rows)
        over = f"; mean ± standard deviation over up to {seeds} seeds" * (seeds > 1)
        cells = [[row.label, *row.cells()] for row in rows[:shown]]
        table(f"{machine}, on the test clips of {data}{over}", ["trial", *FIGURES], cells)
        if len(rows) > len(cells):
            say(f"  and {count(len(rows) - len(cells), 'other')}: {command('leaderboard', out)}")
    finite = {result.entry.machine for result in results if not result.scored.diverged}
    for machine in sorted(finite - set(ranked)):
        say(f"\n{machine}: scored, but not ranked: no ID has test clips of both labels.")


def write_leaderboard(path: Path, results: Sequence[Result]) -> None:
    """One line per machine and trial, with every setting, and the figures as fractions."""
    ranked = boards(results)
    keys = list(dict.fromkeys(k for rows in ranked.values() for row in rows for k in row.settings))
    names = [figure.lower() for figure in FIGURES]
    lines: list[list[object]] = [["machine", "seeds", *names, *(f"{n}_std" for n in names), *keys]]
    for machine, rows in ranked.items():
        for row in rows:
            seeds = len(row.figures)
            spreads = row.figures.std(axis=0, ddof=1).tolist() if seeds > 1 else [""] * 3
            settings = [row.settings.get(key, "") for key in keys]
            lines.append([machine, seeds, *row.figures.mean(axis=0).tolist(), *spreads, *settings])
    write_csv(path, lines)
