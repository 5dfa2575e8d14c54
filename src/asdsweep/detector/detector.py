"""The saved detector, for Python."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from warnings import warn

import numpy as np

from asdsweep.data.signal import Problem
from asdsweep.detector.alarm import Alarm
from asdsweep.detector.identify import identify, require_known
from asdsweep.detector.manifest import MANIFEST, SAVE_AGAIN, Manifest
from asdsweep.detector.pieces import Piece
from asdsweep.detector.scorer import Scorer
from asdsweep.errors import UserError, number, require
from asdsweep.scoring.thresholds import DEFAULT_RATE, Thresholds
from asdsweep.terminal import short
from asdsweep.workspace.records import Damaged, read_record

Recording = str | os.PathLike[str] | np.ndarray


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
        folder = _as_path(path, "a detector's folder")
        require(
            os.path.isfile(folder / MANIFEST),
            f"{short(folder)} is not a detector: it has no {MANIFEST}. "
            "`asdsweep ensemble` saves one in outputs/ensemble.",
        )
        manifest = read_record(folder / MANIFEST, Manifest, SAVE_AGAIN)
        try:
            return cls(folder, manifest)
        except Damaged:
            if read_record(folder / MANIFEST, Manifest, SAVE_AGAIN) == manifest:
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
        (samples, channels). `machine` and `id` are needed only where the path doesn't show them
        and there are several. Raises UserError for a recording that can't be scored.
        """
        named = isinstance(recording, str | bytes | os.PathLike)
        path = _as_path(recording, "a recording") if named else None
        require(isinstance(alarm, Alarm | None), f"alarm={alarm!r} must be an Alarm.")
        machine, id = identify(
            self.manifest.machines, path, *(None if x is None else str(x) for x in (machine, id))
        )
        cutter = self.scorer(machine).cutter(id)
        thresholds = self.thresholds(machine, false_alarm_rate)
        if path:
            pieces = cutter.file(path, lambda oddity: warn(f"{short(path)} {oddity}", stacklevel=2))
        else:
            require(sample_rate is not None, "samples need their sample_rate.")
            pieces = cutter.samples(_as_array(recording), number(sample_rate, "sample_rate"))
        try:
            return [
                each for each, _ in self.judge(pieces, machine, id, thresholds, alarm or Alarm())
            ]
        except UserError as error:
            raise UserError(f"{short(path) if path else 'the array'} {error}") from error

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


def _as_path(path: Any, what: str) -> Path:
    require(isinstance(path, str | bytes | os.PathLike), f"{path!r} is not the path of {what}.")
    require("\0" not in (text := os.fsdecode(path)), f"{text!r} is not the path of {what}.")
    return Path(os.path.abspath(os.path.expanduser(text)))


def _as_array(samples: Any) -> np.ndarray:
    try:
        return np.asarray(samples)
    except (ValueError, TypeError, RuntimeError) as error:
        raise UserError(f"the samples are no array of numbers: {error}") from error
