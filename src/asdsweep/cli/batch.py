"""Score all that `predict` was given, and keep count."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from asdsweep.detector.alarm import Alarm, AlarmRule
from asdsweep.detector.detector import Detector, Prediction
from asdsweep.detector.identify import require_known
from asdsweep.detector.inputs import Input, inputs, sound_files
from asdsweep.detector.pieces import Piece
from asdsweep.errors import UserError, require
from asdsweep.words import printable


@dataclass(frozen=True, kw_only=True)
class Request:
    paths: Sequence[Path]
    machine: str | None
    id: str | None
    false_alarm_rate: float
    alarm: AlarmRule
    sequence: bool  # whether each unit's files follow one another in time
    fail_on_alarm: bool
    csv: Path | None
    plots: Path | None


def _read_ahead(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """Read and resample the next piece while this one is scored."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, pieces, None)
        while piece := coming.result():
            coming = reader.submit(next, pieces, None)
            yield piece


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class Batch:
    def __init__(self, detector: Detector, request: Request) -> None:
        require_known(detector.manifest.machines, request.machine, request.id)
        drawable = all(detector.scorer(machine).shown for machine in detector.machines)
        require(drawable or not request.plots, "--plot needs a detector that reads log-mels.")
        self.detector, self.request = detector, request
        self.thresholds = {
            m: detector.thresholds(m, request.false_alarm_rate) for m in detector.machines
        }
        self.machines: dict[str, Counter[str]] = defaultdict(Counter)  # their verdicts
        self.alarms: list[str] = []
        self.notes: list[str] = []
        self.failed = 0
        self._listened: set[Alarm] = set()
        self._units: dict[tuple[str, str], Alarm] = defaultdict(lambda: Alarm(request.alarm))
        self.plotted: Counter[str] = Counter()

    @property
    def too_short(self) -> int:
        """How many recordings, or units in a sequence, had too few verdicts for any alarm."""
        return sum(alarm.verdicts < alarm.rule.k for alarm in self._listened)

    @property
    def interrupted(self) -> int:
        """How many others went without verdicts for as long as an alarm takes."""
        return sum(each.was_deaf and each.verdicts >= each.rule.k for each in self._listened)

    def rows(self) -> Iterator[Sequence[object]]:
        for name, each in self.predictions():
            flag = None if each.anomalous is None else int(each.anomalous)
            figures = round(each.start, 3), each.score, each.threshold, flag, int(each.alarm)
            yield name, each.machine, each.id, *figures, each.verdict

    def predictions(self) -> Iterator[tuple[str, Prediction]]:
        known = self.detector.manifest.machines
        for given in self._inputs():
            try:
                machine, id = given.unit(known, self.request.machine, self.request.id)
            except UserError as error:
                self._fail(f"{given.name}: {error}")
                continue
            try:
                for each in self._score(given, machine, id):
                    self.machines[machine][each.verdict] += 1
                    yield given.name, each
            except UserError as error:
                self._fail(f"{given.name} {error}")

    def _inputs(self) -> Iterator[Input]:
        for path in sound_files(self.request.paths, self._fail, self.notes.append):
            try:
                yield from inputs(path, self.detector.manifest.machines)
            except UserError as error:
                self._fail(str(error))

    def _score(self, given: Input, machine: str, id: str) -> Iterator[Prediction]:
        scorer = self.detector.scorer(machine)
        alarm = self._units[machine, id] if self.request.sequence else Alarm(self.request.alarm)
        pieces = given.pieces(scorer.cutter(id), self.notes.append)
        pieces = _read_ahead(pieces) if given.path else pieces
        was_on, predictions = alarm.on, []
        oddest: tuple[Prediction, Piece] | None = None
        for each, piece in self.detector.judge(
            pieces, machine, id, self.thresholds[machine], alarm
        ):
            predictions.append(each)
            yield each
            if each.alarm and not was_on:
                self.alarms.append(f"{machine} {id}, at {clock(each.start)} in {given.name}")
            was_on = each.alarm
            if each.score is not None and (not oddest or each.score > (oddest[0].score or 0)):
                oddest = each, piece
        self._listened.add(alarm)
        if self.request.plots and oddest:
            path = given.path or Path(given.name)
            from asdsweep.cli.plot import plot_recording  # matplotlib is slow to import

            self.plotted[path.stem] += 1
            twin = f"-{self.plotted[path.stem]}" if self.plotted[path.stem] > 1 else ""
            target = self.request.plots / f"{path.stem}{twin}.png"
            plot_recording(target, path.name, scorer, predictions, *oddest)

    def _fail(self, message: str) -> None:
        self.failed += 1
        print(printable(f"error: {message}"), file=sys.stderr, flush=True)
