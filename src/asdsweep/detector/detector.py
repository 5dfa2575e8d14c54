"""The saved detector, for Python."""

import logging
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from asdsweep.data.signal_problems import Problem
from asdsweep.detector.alarm import Alarm
from asdsweep.detector.identify import require_known
from asdsweep.detector.inputs import Input, inputs
from asdsweep.detector.manifest import MANIFEST, Manifest
from asdsweep.detector.pieces import Cutter, Piece
from asdsweep.detector.scorer import Scorer
from asdsweep.detector.stored import read_manifest
from asdsweep.errors import UserError, as_path, number, require
from asdsweep.selection.thresholds import DEFAULT_RATE, Thresholds
from asdsweep.words import short
from asdsweep.workspace.records import Damaged

Recording = str | os.PathLike[str] | np.ndarray | Mapping[str, float]

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """What the detector makes of one piece of a recording."""

    machine: str
    id: str
    start: float
    """Seconds from the start of the recording."""
    seconds: float
    score: float | None
    """Higher is odder. None for digital silence."""
    threshold: float | None
    """None for a piece that is too short, or where too few clips were held out for the rate."""
    anomalous: bool | None
    """Whether the score is above the threshold. None without either, or with a `problem`."""
    alarm: bool
    """Whether enough of the last pieces were anomalous."""
    problem: Problem | None = None
    """What is wrong with the recording here, so that the machine can't be judged."""

    @property
    def verdict(self) -> str:
        if self.problem:
            return self.problem
        return {None: "no verdict", False: "normal", True: "anomalous"}[self.anomalous]


class Detector:
    """Scores recordings, on the CPU, with the ensembles that `asdsweep ensemble` saved."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest
        self._scorers = {name: Scorer(folder, each) for name, each in manifest.machines.items()}

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Detector":
        """Open a detector's folder, such as `outputs/ensemble`."""
        folder = as_path(path, "a detector's folder")
        require(
            os.path.isfile(folder / MANIFEST),
            f"{short(folder)} is not a detector: it has no {MANIFEST}. "
            "`asdsweep ensemble` saves one in outputs/ensemble.",
        )
        manifest = read_manifest(folder)
        try:
            return cls(folder, manifest)
        except Damaged:
            if read_manifest(folder) == manifest:
                raise
            return cls.load(folder)  # it was replaced while we read it

    @property
    def machines(self) -> dict[str, tuple[str, ...]]:
        """Each machine's IDs."""
        return {name: machine.ids for name, machine in self.manifest.machines.items()}

    def scorer(self, machine: str) -> Scorer:
        return self._scorers[machine]

    def thresholds(self, machine: str, false_alarm_rate: float = DEFAULT_RATE) -> Thresholds:
        require_known(self.manifest.machines, machine, None)
        return Thresholds(self.manifest.machines[machine].normals, false_alarm_rate)

    def score(
        self,
        recording: Recording,
        sample_rate: float | None = None,
        *,
        machine: str | None = None,
        id: str | int | None = None,
        false_alarm_rate: float = DEFAULT_RATE,
        alarm: Alarm | None = None,
    ) -> list[Prediction]:
        """One prediction for a clip, or one for each piece of a long recording.

        `recording` is a path, or samples with their `sample_rate`, shaped (samples,) or
        (samples, channels). For a table's path, the predictions follow its rows. A detector that
        was trained on vectors also takes one vector, or a mapping from its columns to numbers.

        `machine` and `id` are needed only where the path doesn't show them and there are several.
        Raises UserError for a recording that can't be scored.
        """
        require(isinstance(alarm, Alarm | None), f"alarm={alarm!r} must be an Alarm.")
        known, stated = self.manifest.machines, [x if x is None else str(x) for x in (machine, id)]
        if isinstance(recording, str | bytes | os.PathLike):
            given = inputs(as_path(recording, "a recording"), known)
        else:
            given = [Input(name="the array")]
        predictions = []
        for each in given:
            unit = each.unit(known, *stated)
            cutter = self.scorer(unit[0]).cutter(unit[1])
            if each.path or each.vector is not None:
                pieces = each.pieces(cutter, _log.warning)
            else:
                pieces = _from_memory(recording, sample_rate, cutter)
            thresholds = self.thresholds(unit[0], false_alarm_rate)
            try:
                judged = self.judge(pieces, *unit, thresholds, alarm or Alarm())
                predictions += [prediction for prediction, _ in judged]
            except UserError as error:
                raise UserError(f"{each.name} {error}") from error
        return predictions

    def judge(
        self, pieces: Iterator[Piece], machine: str, id: str, thresholds: Thresholds, alarm: Alarm
    ) -> Iterator[tuple[Prediction, Piece]]:
        shortest = self.manifest.machines[machine].shortest_seconds
        for piece in pieces:
            threshold = thresholds.by_id[id] if piece.seconds >= shortest else None
            score = self.scorer(machine).score(piece.features, id) if piece.features else None
            judged = score is not None and threshold is not None and not piece.problem
            anomalous = (score or 0) > (threshold or 0) if judged else None
            prediction = Prediction(
                machine=machine,
                id=id,
                start=piece.start,
                seconds=piece.seconds,
                score=score,
                threshold=threshold,
                anomalous=anomalous,
                alarm=alarm.hear(anomalous),
                problem=piece.problem,
            )
            yield prediction, piece


def _from_memory(recording: Any, sample_rate: float | None, cutter: Cutter) -> Iterator[Piece]:
    columns = cutter.machine.columns
    if columns and hasattr(recording, "keys"):  # a dict, or a DataFrame's row
        for column in columns:
            require(column in recording, f"the vector lacks the column '{column}'.")
        recording = [recording[column] for column in columns]
    try:
        array = np.asarray(recording)
    except (ValueError, TypeError, RuntimeError) as error:
        raise UserError(f"the recording is no array of numbers: {error}") from error
    if columns:
        return cutter.vector(array)
    require(sample_rate is not None, "samples need their sample_rate.")
    return cutter.samples(array, number(sample_rate, "sample_rate"))
