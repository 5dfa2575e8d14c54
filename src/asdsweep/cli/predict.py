"""The `predict` command."""

from collections import Counter
from itertools import chain
from pathlib import Path

import torch

from asdsweep.cli.batch import Batch, Request, clock
from asdsweep.cli.terminal import say
from asdsweep.data.signal_problems import Problem
from asdsweep.detector.detector import Detector, Prediction
from asdsweep.errors import require
from asdsweep.words import count, short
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


def predict(folder: Path, request: Request) -> int:
    """Returns the exit status."""
    torch.set_num_threads(
        max(1, min(torch.get_num_threads() // 2, _MOST_THREADS))
    )  # half of them read
    batch = Batch(Detector.load(folder), request)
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
    _summarise(batch)
    if request.fail_on_alarm and batch.alarms:
        return ALARMED
    if batch.failed:
        return FAILED
    return DEAF if request.fail_on_alarm and (batch.too_short or batch.interrupted) else 0


def _line(name: str, each: Prediction) -> str:
    score, threshold = ("-" if x is None else f"{x:.2f}" for x in (each.score, each.threshold))
    where = f"{each.machine} {each.id}: {name}{'  ALARM' if each.alarm else ''}"
    return _LINE.format(each.verdict, score, threshold, clock(each.start), where)


def _summarise(batch: Batch) -> None:
    request, rule = batch.request, batch.request.alarm
    verdicts: Counter[str] = sum(batch.machines.values(), Counter())
    for note in batch.notes:
        say(note)
    if not verdicts:
        return
    tally = ", ".join(f"{number:,} {verdict}" for verdict, number in verdicts.most_common())
    say(f"\n{count(verdicts.total(), 'piece')}: {tally}.")
    for problem, meaning in _PROBLEMS.items():
        if verdicts[problem]:
            say(f"Not judged ({problem}): {meaning}")
    for machine in batch.machines:
        thresholds = batch.thresholds[machine]
        if caveat := thresholds.caveat():
            say(f"{machine}: {caveat}")
        if (
            None not in thresholds.by_id.values()
            and not batch.detector.manifest.machines[machine].columns
        ):
            if batch.machines[machine]["no verdict"]:
                shortest = batch.detector.manifest.machines[machine].shortest_seconds
                say(
                    f"{machine}: no verdict on a clip under {shortest:.2g} s, which would "
                    "score too high. Record for longer, or train on clips as short."
                )
            seconds = batch.detector.manifest.machines[machine].clip_seconds
            rate = request.false_alarm_rate
            daily = rule.per_day(rate, seconds)
            say(
                f"{machine}: about {100 * rate:g}% of normal pieces are flagged. An alarm "
                f"needs {rule.k} of the last {rule.n}: expect {daily:.2g} "
                "false ones per unit and day."
            )
    if batch.too_short:
        judged = not request.sequence and verdicts.keys() <= {"normal", "anomalous"}
        mend = " If the files follow one another, add --sequence." if judged else ""
        where = count(batch.too_short, "unit" if request.sequence else "recording")
        say(f"No alarm was possible in {where}, with under {rule.k} verdicts.{mend}")
    if batch.interrupted:
        where = count(batch.interrupted, "unit" if request.sequence else "recording")
        say(
            f"A fault could have gone unheard in {where}: "
            f"{rule.k} of {rule.n} pieces in a row had no verdict."
        )
    for alarm in batch.alarms:
        say(f"ALARM: {alarm}")
    if batch.detector.manifest.synthetic:
        say("This detector was trained on the synthetic demo data.")
    for path in filter(None, (request.csv, request.plots if batch.plotted else None)):
        say(f"Wrote {short(path)}")
