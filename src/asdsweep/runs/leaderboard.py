"""Trials ranked for each machine, and on average over the machines."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev

from asdsweep.runs.results import Result, labels
from asdsweep.runs.stand_in import CAVEAT
from asdsweep.scoring.calibration import standard_scale
from asdsweep.scoring.metrics import summary
from asdsweep.scoring.thresholds import Thresholds, caught
from asdsweep.terminal import command, count, percent, say, table
from asdsweep.workspace.exports import write_csv
from asdsweep.workspace.out import Workspace

AVERAGE = "Average over machines"
STAND_IN = "stand-in"
RUN_PREFIX = 6  # characters of a run's key that tables show


@dataclass(frozen=True, kw_only=True)
class Row:
    label: str
    settings: dict[str, str]
    runs: list[str]
    seeds: list[dict[str, float]]  # each seed's figures
    caught: str | None  # of the few faults that were recorded

    @property
    def ranked_by(self) -> str:
        return STAND_IN if STAND_IN in self.seeds[0] else "mAUC"

    def mean(self, figure: str) -> float:
        return fmean(seed[figure] for seed in self.seeds)

    def spread(self, figure: str) -> float | None:
        return stdev(seed[figure] for seed in self.seeds) if len(self.seeds) > 1 else None

    def cell(self, figure: str) -> str:
        spread = self.spread(figure)
        return percent(self.mean(figure)) + ("" if spread is None else f" ± {percent(spread)}")


def boards(results: Sequence[Result]) -> dict[str, list[Row]]:
    """Each machine's rows, best first, and then the average's."""
    finite = [result for result in results if not result.scored.diverged]
    machines = dict.fromkeys(result.entry.machine for result in finite)
    # A stand-in's figure never ranks beside, or averages with, one on real faults.
    measured = [result for result in finite if result.metrics]
    labelled = {result.entry.machine for result in measured}
    ranked = {
        m: _rank([r for r in (measured if m in labelled else finite) if r.entry.machine == m], 1)
        for m in machines
    }
    if len(labelled) > 1 and (average := _rank(measured, len(labelled))):
        ranked[AVERAGE] = average
    return ranked


def _rank(results: Sequence[Result], machines: int) -> list[Row]:
    """One row per trial, from the seeds with which it has finished on all the machines."""
    trials: dict[str, dict[int, dict[str, Result]]] = defaultdict(lambda: defaultdict(dict))
    for result in results:
        trials[result.entry.trial][result.entry.seed][result.entry.machine] = result
    rows: dict[object, tuple[dict[str, str], list[list[Result]]]] = {}
    for seeds in trials.values():
        if whole := [list(found.values()) for found in seeds.values() if len(found) == machines]:
            settings = {k: v for result in whole[0] for k, v in result.entry.settings.items()}
            runs = frozenset((r.entry.run, r.entry.table) for found in whole for r in found)
            rows.setdefault((runs, settings["aggregation"]), (settings, whole))
    names = labels([settings for settings, _ in rows.values()])
    ranked = [
        Row(
            label=name,
            settings=settings,
            runs=[result.entry.run[:RUN_PREFIX] for found in whole for result in found],
            seeds=[_figures(found) for found in whole],
            caught=_caught(whole[0][0]) if len(whole) == 1 else None,
        )
        for name, (settings, whole) in zip(names, rows.values(), strict=True)
    ]
    return sorted(ranked, key=lambda row: -row.mean(row.ranked_by))


def _figures(machines: Sequence[Result]) -> dict[str, float]:
    measured = [result.metrics for result in machines if result.metrics]
    return summary(measured) if measured else {STAND_IN: machines[0].stand_in}


def _caught(result: Result) -> str | None:
    if result.metrics:
        return None
    table, raw = result.table, result.scored.scores[result.aggregation]
    scores = standard_scale(raw, table)(raw, table.id_index)
    return caught(table, scores, Thresholds.of(table, scores, table.unseen(result.run.closed_form)))


def figures_of(rows: Sequence[Row]) -> list[str]:
    return [name for name in rows[0].seeds[0] if all(name in row.seeds[0] for row in rows)]


def as_table(rows: Sequence[Row]) -> tuple[list[str], list[list[str]]]:
    """The header and the cells."""
    figures, single = figures_of(rows), all(len(row.runs) == 1 for row in rows)
    faults = all(row.caught for row in rows)
    cells = [
        [row.label, *map(row.cell, figures), *[row.caught or ""] * faults, *row.runs * single]
        for row in rows
    ]
    return ["trial", *figures, *["real faults"] * faults, *["run"] * single], cells


def print_leaderboard(out: Workspace, results: Sequence[Result], shown: int | None = None) -> None:
    data = ", ".join(dict.fromkeys(result.table.title for result in results))
    ranked = boards(results)
    for machine, rows in ranked.items():
        seeds = max(len(row.seeds) for row in rows)
        over = f"; mean ± standard deviation over up to {seeds} seeds" * (seeds > 1)
        basis = "stand-in anomalies" if rows[0].ranked_by == STAND_IN else "the test clips"
        table(f"{machine}, on {basis} of {data}{over}", *as_table(rows[:shown]))
        if shown and len(rows) > shown:
            say(f"  and {count(len(rows) - shown, 'other')}: {command('leaderboard', out.root)}")
    if any(rows[0].ranked_by == STAND_IN for rows in ranked.values()):
        say(CAVEAT)


def write_leaderboard(path: Path, results: Sequence[Result]) -> None:
    """One line per machine and trial, with every setting, and the figures as fractions."""
    ranked = [(machine, row) for machine, rows in boards(results).items() for row in rows]
    figures = list(dict.fromkeys(name for _, row in ranked for name in figures_of([row])))
    keys = list(dict.fromkeys(key for _, row in ranked for key in row.settings))
    names = [figure.lower() + suffix for suffix in ("", "_std") for figure in figures]
    lines: list[list[object]] = [["machine", "seeds", *names, *keys, "runs"]]
    for machine, row in ranked:
        own = figures_of([row])
        numbers = [
            of(name) if name in own else None for of in (row.mean, row.spread) for name in figures
        ]
        settings = [row.settings.get(key) for key in keys]
        lines.append([machine, len(row.seeds), *numbers, *settings, " ".join(row.runs)])
    write_csv(path, lines)
