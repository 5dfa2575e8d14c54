"""The figure by which halving and searches rank runs. It reads only a third of the test labels."""

import math

import numpy as np

from asdsweep.data.clips import ClipTable
from asdsweep.runs.run import Scored
from asdsweep.runs.stand_in import StandInScores
from asdsweep.scoring.ranking import mean_mauc
from asdsweep.workspace.files import fingerprint


def guiding(table: ClipTable) -> np.ndarray:
    """Which of the labelled clips guide: a fixed third of each ID's normal clips and faults.

    None do where that third would have no AUC. Stand-ins guide then.
    """
    clips = [table.clips[row] for row in table.labelled]
    chosen = set()
    for stratum in {(clip.id, clip.anomalous) for clip in clips}:
        own = {clip.event for clip in clips if (clip.id, clip.anomalous) == stratum}
        chosen |= set(sorted(own, key=fingerprint)[1::3])
    normal, faulty = (
        {c.id for c in clips if c.event in chosen and c.anomalous == label}
        for label in (False, True)
    )
    usable = table.measurable and bool(normal & faulty)
    return np.array([usable and clip.event in chosen for clip in clips], dtype=bool)


def guiding_figure(scored: Scored, table: ClipTable) -> float:
    """The mAUC of the run's best aggregation, on stand-ins where there are too few faults."""
    if scored.diverged:
        return -math.inf
    if not len(rows := table.labelled[guiding(table)]):
        return max(StandInScores.of(scored, name, table).figure for name in scored.scores)
    scores = np.array([each[rows] for each in scored.scores.values()])
    return float(mean_mauc(scores, table.anomalous[rows], table.id_index[rows]).max())
