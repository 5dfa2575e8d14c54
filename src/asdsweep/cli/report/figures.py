"""The report's figures of results: heat maps, weights and ROC curves."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from sklearn.metrics import roc_curve

from asdsweep.cli.plot import ANOMALOUS, OTHER
from asdsweep.ensemble.select import Ensemble
from asdsweep.runs.leaderboard import Row
from asdsweep.selection.metrics import MAX_FPR
from asdsweep.selection.search import simplex
from asdsweep.words import printable

MOST_PANELS = 12
_MOST_CELLS = 48


def panels(count: int, size: tuple[float, float], across: int = 4) -> tuple[Figure, list[Axes]]:
    columns = min(count, across)
    rows = math.ceil(count / columns)
    figure = Figure((size[0] * columns + 0.6, size[1] * rows + 0.3), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def heat_maps(rows: Sequence[Row]) -> Figure | None:
    """alpha against C for each mels and loss. A cell shows its best trial."""
    grids: dict[tuple[int, str], dict[tuple[float, float], float]] = defaultdict(dict)
    columns = {row.settings["C"] for row in rows if "C" in row.settings}
    for row in reversed(rows):  # the best comes last, and stays
        if {"alpha", "mels", "loss"} <= (settings := row.settings).keys():
            grid = grids[settings["mels"], settings["loss"]]
            for constant in [settings["C"]] if "C" in settings else columns:  # alpha=1 has none
                grid[settings["alpha"], constant] = 100 * row.mean(row.ranked_by)
    points = {point for grid in grids.values() for point in grid}
    if len(points) < 2:
        return None
    alphas, constants = (sorted(set(values)) for values in zip(*points, strict=True))
    values = [value for grid in grids.values() for value in grid.values()]
    shown = sorted(grids)[:MOST_PANELS]
    figure, axes = panels(len(shown), (4.2, 2.7), across=2)
    for (mels, loss), panel in zip(shown, axes, strict=True):
        grid = grids[mels, loss]
        colours: dict[str, Any] = {"cmap": "viridis", "vmin": min(values), "vmax": max(values)}
        if len(alphas) * len(constants) > _MOST_CELLS:  # a search's points lie on no grid
            up, across = zip(*grid, strict=True)
            image: Any = panel.scatter(across, up, 90, list(grid.values()), **colours)
        else:
            image = _draw_cells(panel, grid, alphas, constants, colours)
        panel.set(title=f"{mels} mels, {loss} loss", xlabel="C", ylabel="alpha")
    figure.colorbar(image, ax=axes, label=rows[0].ranked_by)
    return figure


def _draw_cells(
    panel: Axes,
    grid: dict[tuple[float, float], float],
    alphas: Sequence[float],
    constants: Sequence[float],
    colours: dict[str, Any],
) -> AxesImage:
    cells = np.array([[grid.get((a, c), np.nan) for c in constants] for a in alphas])
    image = panel.imshow(cells, aspect="auto", origin="lower", **colours)
    for (y, x), value in np.ndenumerate(cells):
        if np.isfinite(value):
            colour = "black" if 2 * value > colours["vmin"] + colours["vmax"] else "white"
            panel.text(x, y, f"{value:.1f}", ha="center", va="center", color=colour)
    panel.set_xticks(range(len(constants)), [f"{c:g}" for c in constants])
    panel.set_yticks(range(len(alphas)), [f"{a:g}" for a in alphas])
    return image


def weight_triangle(ensemble: Ensemble) -> Figure | None:
    """The figure of every convex mix of three members."""
    if len(ensemble.members) != 3 or ensemble.basis not in ("faults", "stand-ins"):
        return None
    corners, weights = np.array([[0.5, math.sqrt(0.75)], [0, 0], [1, 0]]), simplex(3)
    figures = 100 * ensemble.evidence.merit(weights @ ensemble.evidence.scores)
    figure, (axes,) = panels(1, (4.8, 3.7))
    across, up = (weights @ corners).T
    image = axes.tripcolor(across, up, figures, shading="gouraud", cmap="viridis")
    axes.plot(
        *ensemble.weights @ corners,
        "o",
        color="red",
        markeredgecolor="white",
        markersize=9,
        clip_on=False,
    )
    for member, (x, y) in zip(ensemble.members, corners, strict=True):
        label = "\n".join([*textwrap.wrap(printable(member.label), 24), member.aggregation])
        axes.text(x, y + (0.03 if y else -0.03), label, ha="center", va="bottom" if y else "top")
    axes.set(aspect="equal", xlim=(-0.22, 1.22), ylim=(-0.2, 1.05))
    axes.set_axis_off()
    metrics, name = ensemble.figures.in_sample, "stand-in"
    if metrics:
        name = "official score, in-sample" if metrics.official_terms else "mAUC, in-sample"
    figure.colorbar(image, ax=axes, label=name, shrink=0.8)
    return figure


def roc_curves(ensemble: Ensemble) -> Figure | None:
    scores, metrics = ensemble.figures.out_of_fold, ensemble.figures.cross_validated
    if scores is None or metrics is None:
        return None
    table, rows = ensemble.table, list(ensemble.figures.rows)
    figure, (axes,) = panels(1, (4, 3.7))
    axes.axvspan(0, MAX_FPR, color=ANOMALOUS, alpha=0.08)
    axes.plot([0, 1], [0, 1], ":", color=OTHER)
    for id, (auc, pauc) in list(metrics.by_id.items())[:MOST_PANELS]:
        own = table.id_index[rows] == table.ids.index(id)
        false_alarms, caught, _ = roc_curve(table.anomalous[rows][own], scores[own])
        axes.plot(
            false_alarms, caught, label=printable(f"ID {id}: {100 * auc:.1f}/{100 * pauc:.1f}")
        )
    axes.set(xlabel="share of normal clips flagged", ylabel="share of faults caught")
    axes.legend(title="AUC/pAUC", loc="lower right")
    return figure
