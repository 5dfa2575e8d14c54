"""Ensembles as MLflow runs."""

from pathlib import Path

from asdsweep.ensemble.gather import Gathered
from asdsweep.ensemble.select import Ensemble, Rules
from asdsweep.scoring.bootstrap import interval
from asdsweep.tracking.ensembles import ensemble_run, log_detector
from asdsweep.tracking.metrics import by_id, means


def track(found: Gathered, rules: Rules, detector: Path) -> None:
    runs = [run_of(found, ensemble, rules) for ensemble in found.ensembles]
    log_detector(found.tracker.store, runs, detector)


def run_of(found: Gathered, ensemble: Ensemble, rules: Rules) -> str:
    """The ID of its MLflow run, made if need be."""
    params = {"machine": ensemble.table.machine, "model": "ensemble", "protocol": rules.protocol}
    params |= {"chosen_on": ensemble.basis, "chosen_from": str(ensemble.runs)}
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
        figures["mauc/low"], figures["mauc/high"] = interval(ensemble.resampled[0])
    if in_sample := ensemble.figures.in_sample:
        figures |= means(in_sample, "/in_sample")
    return ensemble_run(found.tracker.store, found.sweep.name, ensemble.table, params, figures)
