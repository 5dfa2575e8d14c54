"""Ensembles as MLflow runs."""

from collections.abc import Mapping
from pathlib import Path

from asdsweep.ensemble.gather import Gathered
from asdsweep.ensemble.select import Ensemble
from asdsweep.selection.bootstrap import interval
from asdsweep.tracking.ensembles import ensemble_run, log_detector, log_figures
from asdsweep.tracking.metrics import by_id, means
from asdsweep.tracking.store import Store


def track(store: Store, found: Gathered, detector: Path) -> None:
    log_detector(store, [_run_of(store, found, each) for each in found.ensembles], detector)


def track_figures(
    store: Store, found: Gathered, ensemble: Ensemble, figures: Mapping[str, bytes]
) -> None:
    log_figures(store, _run_of(store, found, ensemble), figures)


def _run_of(store: Store, found: Gathered, ensemble: Ensemble) -> str:
    """The ID of its MLflow run, made if need be."""
    params = {
        "machine": ensemble.table.machine,
        "model": "ensemble",
        "protocol": found.rules.protocol,
    }
    params |= {"chosen_on": ensemble.basis, "chosen_from": str(ensemble.runs)}
    for rank, (member, weight) in enumerate(
        zip(ensemble.members, ensemble.weights, strict=True), 1
    ):
        params[f"member_{rank}"] = f"{member.label} {member.aggregation} ({member.result.run.key})"
        params[f"weight_{rank}"] = f"{weight:.4g}"
    figures: dict[str, float] = {}
    if headline := ensemble.figures.cross_validated:
        figures |= means(headline) | by_id(headline)
        figures["mauc/low"], figures["mauc/high"] = interval(ensemble.resampled[0])
    if in_sample := ensemble.figures.in_sample:
        figures |= means(in_sample, "/in_sample")
    return ensemble_run(store, found.sweep.name, ensemble.table, params, figures)
