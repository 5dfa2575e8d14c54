"""A detector's folder as an MLflow model, for `mlflow models serve`."""

import base64
import binascii
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from asdsweep.detector.alarm import Alarm
from asdsweep.detector.detector import Detector
from asdsweep.detector.identify import identify
from asdsweep.detector.pieces import Cutter, Piece
from asdsweep.errors import UserError, require
from asdsweep.features.precomputed import checked_log_mel
from asdsweep.selection.thresholds import DEFAULT_RATE


def _load_pyfunc(path: str) -> "Served":
    return Served(Detector.load(path))


class Served:
    """Takes recordings themselves and never paths, so a caller can't read the server's files."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector

    def predict(self, model_input: Any, params: object = None) -> list[dict[str, Any]]:
        """A record for each piece, with the `row` that it came from; or that row's `error`."""
        rows = (
            model_input.to_dict("records") if isinstance(model_input, pd.DataFrame) else model_input
        )
        records: list[dict[str, Any]] = []
        for number, row in enumerate([rows] if isinstance(rows, dict) else rows):
            try:
                given = {k: v for k, v in dict(row).items() if np.ndim(v) or not pd.isna(v)}
                records += [{"row": number, **record} for record in self._score(given)]
            except (UserError, ValueError, TypeError) as error:
                records.append({"row": number, "error": str(error)})
        return records

    def _score(self, row: dict[str, Any]) -> list[dict[str, Any]]:
        name, machine, id = (
            str(row[key]) if key in row else None for key in ("name", "machine", "id")
        )
        path = Path(PurePosixPath("/", name)) if name else None
        machine, id = identify(self.detector.manifest.machines, path, machine, id)
        thresholds = self.detector.thresholds(
            machine, float(row.get("false_alarm_rate", DEFAULT_RATE))
        )
        given = row.keys() & {"audio", "samples", "log_mel", "vector"}
        require(
            len(given) == 1, "give one of audio (a file in base64), samples, log_mel or vector."
        )
        pieces = _pieces(row, self.detector.scorer(machine).cutter(id))
        try:
            judged = self.detector.judge(pieces, machine, id, thresholds, Alarm())
            return [asdict(each) | {"verdict": each.verdict} for each, _ in judged]
        except UserError as error:
            raise UserError(f"{given.pop()} {error}") from error


def _pieces(row: dict[str, Any], cutter: Cutter) -> Iterator[Piece]:
    if "samples" in row:
        require("sample_rate" in row, "need their sample_rate.")
        samples = np.asarray(row["samples"], dtype=np.float32)
        yield from cutter.samples(samples, float(row["sample_rate"]))
    elif "vector" in row:
        yield from cutter.vector(np.asarray(row["vector"]))
    elif "log_mel" in row:
        yield from cutter.log_mel(checked_log_mel(np.asarray(row["log_mel"]), cutter.recipe))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                Path(scratch, "audio").write_bytes(base64.b64decode(str(row["audio"])))
            except binascii.Error as error:
                raise UserError("is not base64.") from error
            yield from cutter.file(Path(scratch, "audio"))
