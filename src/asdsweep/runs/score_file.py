"""Scores per clip, as files."""

from pathlib import Path

import numpy as np

from asdsweep.data.clips import ClipTable
from asdsweep.workspace.exports import write_csv


def write_scores(path: Path, table: ClipTable, scores: dict[str, np.ndarray]) -> None:
    """One line for each held-out and test clip, with a column for each of `scores`."""
    domains = any(clip.domain for clip in table.clips)
    header = ["file", "start", "id", "split", *["domain"] * domains, "anomalous", *scores]
    lines: list[list[object]] = [[*header]]
    for row in table.rows("holdout", "test"):
        clip = table.clips[row]
        label = "" if clip.anomalous is None else int(clip.anomalous)
        about = [clip.path, clip.start or 0, clip.id, clip.split, *[clip.domain] * domains, label]
        lines.append([*about, *(each[row] for each in scores.values())])
    write_csv(path, lines)
