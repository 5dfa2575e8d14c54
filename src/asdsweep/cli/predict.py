"""The `predict` command."""

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain
from pathlib import Path

import torch

from asdsweep.cli.terminal import say
from asdsweep.data.scan import natural, scan
from asdsweep.data.signal_problems import Problem
from asdsweep.detector.alarm import Alarm, AlarmRule
from asdsweep.detector.detector import Detector, Prediction
from asdsweep.detector.identify import require_known
from asdsweep.detector.inputs import Input, inputs
from asdsweep.detector.pieces import Piece
from asdsweep.errors import UserError, require
from asdsweep.words import count, printable, short
from asdsweep.workspace.exports import write_csv

COLUMNS = ("file", "machine", "id", "start", "score", "threshold", "anomalous", "alarm", "verdict")
_LINE = "{:13}  {:>8}  {:>9}  {:>7}  {}"
_MOST_THREADS = 4  # one piece has no work for more
FAILED, ALARMED, DEAF = 1, 3, 4  # exit statuses
_PROBLEMS: dict[Problem, str] = {
    "no signal": "the samples don't change. Check the cable and the recorder.",
    "dropout": "the recorder lost some of the sound.",
    "overloaded": "the sound was too loud for the recorder. The machine may have got louder.",
    "low resolution": "the samples are coarser than in training, as from 8 bits.",
    "narrow band": "high frequencies that training heard are cut off. Record as you did then.",
    "wrong channel": "the sound is on another channel than in training.",
}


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
        for path in (path for path in request.paths if path.exists() and request.csv.exists()):
            require(not path.samefile(request.csv), f"--csv would overwrite {short(path)}.")
        rows = batch.rows()
        if first := next(rows, None):  # with nothing scored, an earlier file stays
            write_csv(request.csv, chain([COLUMNS, first], rows))
    else:
        for number, (name, prediction) in enumerate(batch.predictions()):
            if not number:
                say(_LINE.format("verdict", "score", "threshold", "start", "machine and ID: file"))
            say(_line(name, prediction))
    batch.summarise()
    if request.fail_on_alarm and batch.alarms:
        return ALARMED
    if batch.failed:
        return FAILED
    return DEAF if request.fail_on_alarm and (batch.deaf or batch.lapses) else 0


def _read_ahead(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """Read and resample the next piece while this one is scored."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, pieces, None)
        while piece := coming.result():
            coming = reader.submit(next, pieces, None)
            yield piece


def _as_meant(paths: Sequence[Path]) -> Sequence[Path]:
    """Keep the order given, unless it is a shell's, which expands * with _10 before _2."""
    texts = [str(path) for path in paths]
    letters = ["".join(filter(str.isalnum, text.casefold())) for text in texts]
    return (
        sorted(paths, key=natural)
        if texts == sorted(texts) or letters == sorted(letters)
        else paths
    )


def _line(name: str, each: Prediction) -> str:
    score, threshold = ("-" if x is None else f"{x:.2f}" for x in (each.score, each.threshold))
    where = f"{each.machine} {each.id}: {name}{'  ALARM' if each.alarm else ''}"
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
        self.notes: list[str] = []
        self.failed = 0
        self._listened: set[Alarm] = set()
        self._units: dict[tuple[str, str], Alarm] = defaultdict(lambda: Alarm(request.alarm))
        self._plotted: Counter[str] = Counter()

    @property
    def deaf(self) -> int:
        """How many recordings, or units in a sequence, had too few verdicts for any alarm."""
        return sum(alarm.verdicts < alarm.rule.k for alarm in self._listened)

    @property
    def lapses(self) -> int:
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
        for path in self._files():
            try:
                yield from inputs(path, self.detector.manifest.machines)
            except UserError as error:
                self._fail(str(error))

    def _files(self) -> Iterator[Path]:
        for path in _as_meant(self.request.paths):
            if not os.path.isdir(path):
                yield path
                continue
            found = scan(path)
            for problem in found.unreadable:
                self._fail(problem)
            if not found.files:
                self._fail(f"no sound files in {short(path)}.")
            if found.note:
                self.notes.append(found.note)
            yield from sorted(found.files, key=natural)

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
                self.alarms.append(f"{machine} {id}, at {_clock(each.start)} in {given.name}")
            was_on = each.alarm
            if each.score is not None and (not oddest or each.score > (oddest[0].score or 0)):
                oddest = each, piece
        self._listened.add(alarm)
        if self.request.plots and oddest:
            path = given.path or Path(given.name)
            from asdsweep.cli.plot import plot_recording  # matplotlib is slow to import

            self._plotted[path.stem] += 1
            twin = f"-{self._plotted[path.stem]}" * (self._plotted[path.stem] > 1)
            target = self.request.plots / f"{path.stem}{twin}.png"
            plot_recording(target, path.name, scorer, predictions, *oddest)

    def _fail(self, message: str) -> None:
        self.failed += 1
        print(printable(f"error: {message}"), file=sys.stderr, flush=True)

    def summarise(self) -> None:
        request, rule = self.request, self.request.alarm
        verdicts: Counter[str] = sum(self.machines.values(), Counter())
        for note in self.notes:
            say(note)
        if not verdicts:
            return
        tally = ", ".join(f"{number:,} {verdict}" for verdict, number in verdicts.most_common())
        say(f"\n{count(verdicts.total(), 'piece')}: {tally}.")
        for problem, meaning in _PROBLEMS.items():
            if verdicts[problem]:
                say(f"Not judged ({problem}): {meaning}")
        for machine in self.machines:
            thresholds = self.thresholds[machine]
            if caveat := thresholds.caveat():
                say(f"{machine}: {caveat}")
            if (
                None not in thresholds.by_id.values()
                and not self.detector.manifest.machines[machine].columns
            ):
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
                not request.sequence and verdicts.keys() <= {"normal", "anomalous"}
            )
            where = count(self.deaf, "unit" if request.sequence else "recording")
            say(f"No alarm was possible in {where}, with under {rule.k} verdicts.{mend}")
        if self.lapses:
            where = count(self.lapses, "unit" if request.sequence else "recording")
            say(
                f"A fault could have gone unheard in {where}: "
                f"{rule.k} of {rule.n} pieces in a row had no verdict."
            )
        for alarm in self.alarms:
            say(f"ALARM: {alarm}")
        if self.detector.manifest.synthetic:
            say("This detector was trained on the synthetic demo data.")
        for path in filter(None, (request.csv, request.plots if self._plotted else None)):
            say(f"Wrote {short(path)}")
