"""The `ensemble` command."""

import shlex
from pathlib import Path

from filelock import FileLock

from asdsweep.detector.manifest import MANIFEST
from asdsweep.ensemble.gather import Scope, gather
from asdsweep.ensemble.save import previous, require_replaceable, save_detector
from asdsweep.ensemble.select import Rules
from asdsweep.ensemble.summary import print_summary
from asdsweep.ensemble.track import track
from asdsweep.runs.sweeps import Sweep
from asdsweep.terminal import command, say, short


def build(scope: Scope, rules: Rules, to: Path) -> Sweep:
    """Returns the sweep on whose data set the detector was built."""
    require_replaceable(to)
    found = gather(scope, rules)
    print_summary(found.ensembles)
    with _lock(scope.out):
        kept = f", and kept the one before in {short(previous(to))}" * (to / MANIFEST).exists()
        save_detector(to, found.ensembles)
        say(f"\nSaved the detector in {short(to)}{kept}")
        track(found, rules, to)
    predict = f"asdsweep predict {shlex.quote(short(to))} FILE_OR_FOLDER"
    say(f"Next: {predict}   (or: {command('report', scope.out)})")
    return found.sweep


def save_first(out: Path, sweep: str) -> None:
    """Something to use while a sweep's networks train. It replaces no detector."""
    with _lock(out):
        if not (to := out / "ensemble").exists():
            save_detector(to, gather(Scope(out=out, sweep=sweep), Rules()).ensembles)
            say(f"  Saved a first detector in {short(to)}, from the closed-form runs")


def _lock(out: Path) -> FileLock:
    return FileLock(out / "ensemble.lock")
