"""The leaderboard as a table, for the terminal, the report and a CSV file."""

from collections.abc import Sequence
from pathlib import Path

from asdsweep.cli.terminal import command, say, table
from asdsweep.runs.leaderboard import STAND_IN, Row, boards
from asdsweep.runs.results import Result
from asdsweep.runs.stand_in import CAVEAT
from asdsweep.selection.metrics import OFFICIAL, column
from asdsweep.words import count, percent, typed
from asdsweep.workspace.exports import write_csv
from asdsweep.workspace.out import Workspace


def _cell(row: Row, figure: str) -> str:
    spread = row.spread(figure)
    return percent(row.mean(figure)) + ("" if spread is None else f" ± {percent(spread)}")


def figures_of(rows: Sequence[Row]) -> list[str]:
    return [name for name in rows[0].seeds[0] if all(name in row.seeds[0] for row in rows)]


def as_table(rows: Sequence[Row]) -> tuple[list[str], list[list[str]]]:
    """The header and the cells."""
    figures, single = figures_of(rows), all(len(row.runs) == 1 for row in rows)
    faults = all(row.caught for row in rows)
    cells = [
        [
            row.label,
            *(_cell(row, name) for name in figures),
            *[row.caught or ""] * faults,
            *row.runs * single,
        ]
        for row in rows
    ]
    return ["trial", *figures, *["real faults"] * faults, *["run"] * single], cells


def print_leaderboard(out: Workspace, results: Sequence[Result], shown: int | None = None) -> None:
    data = ", ".join(dict.fromkeys(result.table.title for result in results))
    ranked = boards(results)
    for machine, rows in ranked.items():
        seeds = max(len(row.seeds) for row in rows)
        over = f"; mean ± standard deviation over up to {seeds} seeds" if seeds > 1 else ""
        basis = "stand-in anomalies" if rows[0].ranked_by == STAND_IN else "the test clips"
        order = ", ranked by the official score" if rows[0].ranked_by == OFFICIAL else ""
        table(f"{machine}, on {basis} of {data}{order}{over}", *as_table(rows[:shown]))
        if shown and len(rows) > shown:
            say(f"  and {count(len(rows) - shown, 'other')}: {command('leaderboard', out.root)}")
    if any(rows[0].ranked_by == STAND_IN for rows in ranked.values()):
        say(CAVEAT)


def write_leaderboard(path: Path, results: Sequence[Result]) -> None:
    """One line per machine and trial, with every setting, and the figures as fractions."""
    ranked = [(machine, row) for machine, rows in boards(results).items() for row in rows]
    figures = list(dict.fromkeys(name for _, row in ranked for name in figures_of([row])))
    keys = list(dict.fromkeys(key for _, row in ranked for key in row.settings))
    names = [column(figure) + suffix for suffix in ("", "_std") for figure in figures]
    lines: list[list[object]] = [["machine", "seeds", *names, *keys, "runs"]]
    for machine, row in ranked:
        own = figures_of([row])
        numbers = [
            of(name) if name in own else None for of in (row.mean, row.spread) for name in figures
        ]
        settings = [typed(row.settings[key]) if key in row.settings else None for key in keys]
        lines.append([machine, len(row.seeds), *numbers, *settings, " ".join(row.runs)])
    write_csv(path, lines)
