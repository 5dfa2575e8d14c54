"""Choose ensembles from the stored runs, and save them as a detector."""

from dataclasses import dataclass
from pathlib import Path

from asdsweep.detector.install import install
from asdsweep.ensemble.gather import Gathered, gather
from asdsweep.ensemble.save import assembled
from asdsweep.ensemble.select import Rules
from asdsweep.runs.migration import upgrade
from asdsweep.runs.scope import Scope
from asdsweep.runs.sweeps import read_sweeps
from asdsweep.tracking.tracker import Tracker


@dataclass(frozen=True, kw_only=True)
class Built:
    found: Gathered
    folder: Path
    previous: Path | None  # where the detector from before is kept


def choose(scope: Scope, rules: Rules, tracker: Tracker) -> Gathered:
    upgrade(scope.out)
    read_sweeps(scope.out)  # with no runs there, the tracker would only leave a store behind
    tracker.sync()  # brings the record of deleted runs up to date, if MLflow answers
    return gather(scope, rules)


def build(scope: Scope, rules: Rules, tracker: Tracker, folder: Path | None = None) -> Built:
    found, folder = choose(scope, rules, tracker), folder or scope.out.detector
    with assembled(found.ensembles) as detector, scope.out.lock("detector"):
        previous = install(detector, folder)
        tracker.log_detector(found, detector.folder)  # the scratch copy has no file of the user's
    return Built(found=found, folder=folder, previous=previous)


def build_first(scope: Scope) -> bool:
    """Something to use while a sweep's networks train. It replaces no detector."""
    with scope.out.lock("detector"):
        if scope.out.detector.exists():
            return False
        with assembled(gather(scope, Rules()).ensembles) as detector:
            install(detector, scope.out.detector)
    return True
