"""The `ensemble` command."""

from collections.abc import Sequence
from pathlib import Path

from asdsweep.ensemble.gather import Scope, gather
from asdsweep.ensemble.save import require_replaceable, save_detector
from asdsweep.ensemble.select import Ensemble, Rules
from asdsweep.ensemble.summary import print_summary
from asdsweep.runs.sweeps import Sweep
from asdsweep.terminal import say, short
from asdsweep.tracking.metrics import by_id, means
from asdsweep.tracking.sync import Tracker


def build(scope: Scope, rules: Rules, to: Path) -> Sweep:
    """Returns the sweep on whose data set the detector was built."""
    require_replaceable(to)
    found = gather(scope, rules)
    print_summary(found.ensembles, rules)
    save_detector(to, found.ensembles)
    _track(found.tracker, found.sweep.name, found.ensembles, rules, to)
    say(f"\nSaved the detector in {short(to)}")
    return found.sweep


def _track(
    tracker: Tracker, sweep: str, ensembles: Sequence[Ensemble], rules: Rules, detector: Path
) -> None:
    for ensemble in ensembles:
        params = {
            "machine": ensemble.table.machine,
            "model": "ensemble",
            "protocol": rules.protocol,
        }
        for rank, (member, weight) in enumerate(
            zip(ensemble.members, ensemble.weights, strict=True), 1
        ):
            params[f"member_{rank}"] = (
                f"{member.label} {member.aggregation} ({member.result.entry.run})"
            )
            params[f"weight_{rank}"] = f"{weight:.4g}"
        figures: dict[str, float] = {}
        if headline := ensemble.figures.cross_validated:
            figures |= means(headline) | by_id(headline)
        if in_sample := ensemble.figures.in_sample:
            figures |= means(in_sample, "/in_sample")
        tracker.log_ensemble(sweep, ensemble.table, params, figures, detector)
