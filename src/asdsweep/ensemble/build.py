"""The `ensemble` command."""

import shlex
from pathlib import Path

from asdsweep.detector.install import install
from asdsweep.ensemble.gather import Scope, gather
from asdsweep.ensemble.save import assembled
from asdsweep.ensemble.select import Rules
from asdsweep.ensemble.summary import print_summary
from asdsweep.ensemble.track import track
from asdsweep.runs.sweeps import Sweep
from asdsweep.terminal import command, say, short
from asdsweep.tracking.tracker import Tracker
from asdsweep.workspace.out import Workspace


def build(scope: Scope, rules: Rules, to: Path, tracker: Tracker | None = None) -> Sweep:
    """Returns the sweep on whose data set the detector was built."""
    found = gather(scope, rules, tracker)
    print_summary(found.ensembles)
    with assembled(found.ensembles) as detector, scope.out.lock("detector"):
        kept = install(detector, to)
        before = f", and kept the one before in {short(kept)}" if kept else ""
        say(f"\nSaved the detector in {short(to)}{before}")
        track(found, rules, detector.folder)
    predict = f"asdsweep predict {shlex.quote(short(to))} FILE_OR_FOLDER"
    say(f"Next: {predict}   (or: {command('report', scope.out.root)})")
    found.tracker.raise_failure()
    return found.sweep


def save_first(out: Workspace, sweep: str, tracker: Tracker) -> None:
    """Something to use while a sweep's networks train. It replaces no detector."""
    with out.lock("detector"):
        if not (to := out.detector).exists():
            found = gather(Scope(out=out, sweep=sweep), Rules(), tracker)
            with assembled(found.ensembles) as detector:
                install(detector, to)
            say(f"  Saved a first detector in {short(to)}, from the closed-form runs")
