"""The names and forms of the files that the challenge accepts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from asdsweep.data.clips import Clip, ClipTable
from asdsweep.selection.metrics import Metrics, harmonic_score
from asdsweep.workspace.exports import file_name, write_csv

SCORES, DECISIONS = "anomaly_score", "decision_result"


def write_per_id(folder: Path, kind: str, table: ClipTable, values: np.ndarray) -> list[Path]:
    """`name,value` rows with no header, for the test clips of each ID."""
    files = defaultdict(list)
    for row in table.rows("test"):
        clip = table.clips[row]
        files[folder / file_name(f"{kind}_{clip.machine}_{_part(clip)}.csv")].append(
            (clip.name, values[row])
        )
    for path, rows in files.items():
        write_csv(path, rows)
    return list(files)


def _part(clip: Clip) -> str:
    if clip.edition == "2021":
        return f"section_{clip.id}_{clip.domain}_test"
    return f"section_{clip.id}_test" if clip.edition == "2022" else f"id_{clip.id}"


def write_result(path: Path, machines: Mapping[str, Metrics]) -> None:
    """The 2020 form. For later years, the terms of the official score follow each machine."""
    rows: list[list[object]] = []
    for machine, metrics in machines.items():
        rows += [[machine], ["id", "AUC", "pAUC"]]
        rows += [[id, *figures] for id, figures in metrics.by_id.items()]
        rows += [["Average", metrics.auc, metrics.pauc]]
        rows += [[*term] for term in metrics.official_terms.items()]
        rows += [[]]
    if (official := harmonic_score(machines.values())) is not None:
        rows.append(["official score", official])
    write_csv(path, rows)


def write_official(
    folder: Path, machines: Sequence[tuple[ClipTable, np.ndarray, Metrics | None]]
) -> list[Path]:
    """The score files, and `result.csv` for the machines that have metrics."""
    paths = [
        p for table, scores, _ in machines for p in write_per_id(folder, SCORES, table, scores)
    ]
    if measured := {table.machine: metrics for table, _, metrics in machines if metrics}:
        write_result(folder / "result.csv", measured)
        paths.append(folder / "result.csv")
    return paths
