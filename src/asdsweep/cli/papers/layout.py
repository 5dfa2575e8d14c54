"""Print rows of AUC/pAUC by machine, with the published ones below where they can be compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from asdsweep.cli.terminal import say, table
from asdsweep.data.clips import ClipTable
from asdsweep.data.official import is_official
from asdsweep.selection.metrics import Metrics

Pair = tuple[float, float]  # AUC and pAUC, in percent


@dataclass(frozen=True)
class Line:
    name: str
    ours: Mapping[str, Pair | str]  # by machine; text stands in for a missing figure
    published: Mapping[str, Pair] | None = None


def mean_pair(seeds: Sequence[Metrics]) -> Pair:
    return 100 * fmean(m.auc for m in seeds), 100 * fmean(m.pauc for m in seeds)


def print_lines(title: str, lines: Sequence[Line], tables: Sequence[ClipTable]) -> None:
    machines = list(dict.fromkeys(each.machine for each in tables))
    official = set(machines) - {each.machine for each in tables if not is_official(each)}
    rows = []
    for line in lines:
        rows.append([line.name, *_cells([line.ours.get(machine, "-") for machine in machines])])
        if line.published and official:
            figures = [line.published[m] if m in official else "-" for m in machines]
            rows.append(["  published", *_cells(figures)])
    header = ["AUC/pAUC", *machines, *["Average"] * (len(machines) > 1)]
    table(f"{title}, on {tables[0].title}", header, rows)
    if not official:
        say("These are not the official DCASE 2020 clips, so the published figures don't compare.")


def _cells(figures: Sequence[Pair | str]) -> list[str]:
    pairs = [pair for pair in figures if not isinstance(pair, str)]
    average: Pair | str = ""
    if len(pairs) == len(figures):
        average = fmean(auc for auc, _ in pairs), fmean(pauc for _, pauc in pairs)
    shown = [*figures, *[average] * (len(figures) > 1)]
    return [cell if isinstance(cell, str) else f"{cell[0]:.2f}/{cell[1]:.2f}" for cell in shown]
