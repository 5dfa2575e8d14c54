"""The `predict` command."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain
from pathlib import Path

import torch

from asdsweep.data.scan import sound_files
from asdsweep.detector.alarm import Alarm, AlarmRule
from asdsweep.detector.detector import Detector, Prediction
from asdsweep.detector.identify import identify, require_known
from asdsweep.detector.pieces import Piece, from_file
from asdsweep.errors import UserError, require
from asdsweep.terminal import count, printable, say, short
from asdsweep.workspace.exports import write_csv

COLUMNS = ("file", "machine", "id", "start", "score", "threshold", "anomalous", "alarm", "verdict")
_LINE = "{:10}  {:>8}  {:>9}  {:>7}  {}"
_MOST_THREADS = 4  # one piece has no work for more
FAILED, ALARMED, DEAF = 1, 3, 4  # exit statuses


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


def predict(folder: Path, request: Request) -> int:
    """Returns the exit status."""
    torch.set_num_threads(
        max(1, min(torch.get_num_threads() // 2, _MOST_THREADS))
    )  # half of them read
    batch = _Batch(Detector.load(folder), request)
    if request.csv:
        require(
            request.csv.suffix.lower() in (".csv", ".txt", ""),
            f"--csv {short(request.csv)} must name a .csv file.",
        )
        rows = batch.rows()
        if first := next(rows, None):  # with nothing scored, an earlier file stays
            write_csv(request.csv, chain([COLUMNS, first], rows))
    else:
        for number, (path, prediction) in enumerate(batch.predictions()):
            if not number:
                say(_LINE.format("verdict", "score", "threshold", "start", "machine and ID: file"))
            say(_line(path, prediction))
    batch.summarise()
    if request.fail_on_alarm and batch.alarms:
        return ALARMED
    if batch.failed:
        return FAILED
    return DEAF if request.fail_on_alarm and batch.deaf else 0


def _read_ahead(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """Read and resample the next piece while this one is scored."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, pieces, None)
        while piece := coming.result():
            coming = reader.submit(next, pieces, None)
            yield piece


def _line(path: Path, each: Prediction) -> str:
    score, threshold = ("-" if x is None else f"{x:.2f}" for x in (each.score, each.threshold))
    where = f"{each.machine} {each.id}: {short(path)}{'  ALARM' * each.alarm}"
    return _LINE.format(each.verdict, score, threshold, _clock(each.start), where)


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class _Batch:
    def __init__(self, detector: Detector, request: Request) -> None:
        require_known(detector.manifest.machines, request.machine, request.id)
        self.detector, self.request = detector, request
        self.thresholds = {
            m: detector.thresholds(m, request.false_alarm_rate) for m in detector.machines
        }
        self.machines: dict[str, Counter[str]] = defaultdict(Counter)  # their verdicts
        self.alarms: list[str] = []
        self.failed = 0
        self._listened: set[Alarm] = set()
        self._units: dict[tuple[str, str], Alarm] = defaultdict(lambda: Alarm(request.alarm))
        self._plotted: Counter[str] = Counter()

    @property
    def deaf(self) -> int:
        """How many recordings, or units in a sequence, had too few verdicts for any alarm."""
        return sum(alarm.verdicts < alarm.rule.k for alarm in self._listened)

    def rows(self) -> Iterator[Sequence[object]]:
        for path, each in self.predictions():
            flag = None if each.anomalous is None else int(each.anomalous)
            figures = round(each.start, 3), each.score, each.threshold, flag, int(each.alarm)
            yield short(path), each.machine, each.id, *figures, each.verdict

    def predictions(self) -> Iterator[tuple[Path, Prediction]]:
        for path in self._files():
            try:
                machine, id = identify(
                    self.detector.manifest.machines, path, self.request.machine, self.request.id
                )
            except UserError as error:
                self._fail(f"{short(path)}: {error}")
                continue
            try:
                predictions = self._score(path, machine, id)
            except UserError as error:
                self._fail(f"{short(path)} {error}")
                continue
            self.machines[machine].update(each.verdict for each in predictions)
            yield from ((path, each) for each in predictions)

    def _files(self) -> Iterator[Path]:
        for path in self.request.paths:
            files = sound_files(path) if path.is_dir() else [path]
            if not files:
                self._fail(f"no sound files in {short(path)}.")
            yield from files

    def _score(self, path: Path, machine: str, id: str) -> list[Prediction]:
        scorer = self.detector.scorer(machine)
        alarm = self._units[machine, id] if self.request.sequence else Alarm(self.request.alarm)
        pieces, was_on = (
            _read_ahead(from_file(path, scorer.machine, scorer.banks)),
            alarm.hear(None),
        )
        predictions = []
        oddest: tuple[Prediction, Piece] | None = None
        for each, piece in self.detector.judge(
            pieces, machine, id, self.thresholds[machine], alarm
        ):
            predictions.append(each)
            if each.alarm and not was_on:
                self.alarms.append(f"{machine} {id}, at {_clock(each.start)} in {short(path)}")
            was_on = each.alarm
            if each.score is not None and (not oddest or each.score > (oddest[0].score or 0)):
                oddest = each, piece
        self._listened.add(alarm)
        if self.request.plots and oddest:
            from asdsweep.detector.plot import plot_recording  # matplotlib is slow to import

            self._plotted[path.stem] += 1
            twin = f"-{self._plotted[path.stem]}" * (self._plotted[path.stem] > 1)
            target = self.request.plots / f"{path.stem}{twin}.png"
            plot_recording(target, path.name, scorer, predictions, *oddest)
        return predictions

    def _fail(self, message: str) -> None:
        self.failed += 1
        print(printable(f"error: {message}"), file=sys.stderr, flush=True)

    def summarise(self) -> None:
        request, rule = self.request, self.request.alarm
        verdicts: Counter[str] = sum(self.machines.values(), Counter())
        if not verdicts:
            return
        tally = ", ".join(f"{number:,} {verdict}" for verdict, number in verdicts.most_common())
        say(f"\n{count(verdicts.total(), 'piece')}: {tally}.")
        for machine in self.machines:
            thresholds = self.thresholds[machine]
            if caveat := thresholds.caveat():
                say(f"{machine}: {caveat}")
            if None not in thresholds.by_id.values():
                if self.machines[machine]["no verdict"]:
                    shortest = self.detector.manifest.machines[machine].shortest_seconds
                    say(
                        f"{machine}: no verdict on a clip under {shortest:.2g} s, which would "
                        "score too high. Record for longer, or train on clips as short."
                    )
                seconds = self.detector.manifest.machines[machine].clip_seconds
                rate = request.false_alarm_rate
                daily = rule.per_day(rate, seconds)
                say(
                    f"{machine}: about {100 * rate:g}% of normal pieces are flagged. An alarm "
                    f"needs {rule.k} of the last {rule.n}: expect {daily:.2g} "
                    "false ones per unit and day."
                )
        if self.deaf:
            mend = " If the files follow one another, add --sequence." * (
                not request.sequence and not verdicts["no verdict"]
            )
            where = count(self.deaf, "unit" if request.sequence else "recording")
            say(f"No alarm was possible in {where}, with under {rule.k} verdicts.{mend}")
        for alarm in self.alarms:
            say(f"ALARM: {alarm}")
        if self.detector.manifest.synthetic:
            say("This detector was trained on the synthetic demo data.")
        for path in filter(None, (request.csv, request.plots if self._plotted else None)):
            say(f"Wrote {short(path)}")
