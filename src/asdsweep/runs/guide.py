"""The figure by which halving and searches rank runs. It reads only a third of the test labels."""

import math
from collections.abc import Iterable

import numpy as np

from asdsweep.data.clips import ClipTable
from asdsweep.runs.run import Entry
from asdsweep.runs.scored import Scored
from asdsweep.runs.stand_in import StandInScores
from asdsweep.selection.ranking import merit
from asdsweep.workspace.files import fingerprint


def guiding(table: ClipTable) -> np.ndarray:
    """Which of the labelled clips guide: a fixed third of each ID's normal clips and faults.

    Each domain gives its own third. Where that third would have no AUC, stand-ins guide instead.
    """
    clips = [table.clips[row] for row in table.labelled]
    chosen = set()
    for stratum in {(c.id, c.anomalous, c.in_target) for c in clips}:
        own = {c.event for c in clips if (c.id, c.anomalous, c.in_target) == stratum}
        chosen |= set(sorted(own, key=fingerprint)[1::3])
    normal, faulty = (
        {c.id for c in clips if c.event in chosen and c.anomalous == label}
        for label in (False, True)
    )
    usable = table.measurable and bool(normal & faulty)
    return np.array([usable and clip.event in chosen for clip in clips], dtype=bool)


def guiding_names(entry: Entry) -> tuple[str, ...]:
    """A trial that brings a back end is ranked by it, and any other by its model's best score."""
    usual = entry.run.aggregations
    return usual if entry.aggregation in usual else (entry.aggregation,)


def guiding_figure(scored: Scored, table: ClipTable, names: Iterable[str] = ()) -> float:
    """The best merit among `names`, or all. On stand-ins where there are too few faults."""
    names = list(names or scored.scores)
    if scored.diverged:
        return -math.inf
    if not len(rows := table.labelled[guiding(table)]):
        return max(StandInScores.of(scored, name, table).figure for name in names)
    scores = np.array([scored.scores[name][rows] for name in names])
    labels = table.anomalous[rows], table.id_index[rows], table.targets[rows]
    return float(merit(scores, *labels, table.edition).max())
