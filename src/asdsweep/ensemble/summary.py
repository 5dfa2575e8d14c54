"""What `ensemble` prints."""

from collections.abc import Sequence

from asdsweep.ensemble.search import FOLDS
from asdsweep.ensemble.select import Ensemble, Rules
from asdsweep.report.leaderboard import AVERAGE
from asdsweep.scoring.calibration import pooled_ids
from asdsweep.scoring.metrics import Metrics, summary
from asdsweep.terminal import SYNTHETIC, count, percent, say, table


def print_summary(ensembles: Sequence[Ensemble], rules: Rules) -> None:
    data = ensembles[0].table.title
    for ensemble in ensembles:
        members = [
            [member.label, member.aggregation, f"{weight:.2f}", *_cells([member.metrics])]
            for member, weight in zip(ensemble.members, ensemble.weights, strict=True)
        ]
        totals = [[name, "", "", *cells] for name, *cells in _totals([ensemble]) if cells]
        table(
            f"{ensemble.table.machine}, from {count(ensemble.runs, 'run')} on {data}",
            ["member", "aggregation", "weight", *_figures([ensemble.figures.in_sample])],
            members + totals,
            text=2,
        )
        if rules.protocol != "paper" and (pooled := pooled_ids(ensemble.table)):
            say(f"  ID {', '.join(pooled)}: few held-out clips, so the IDs are pooled for scale.")
    measured = [ensemble for ensemble in ensembles if ensemble.figures.in_sample]
    if len(measured) > 1:
        header = _figures([ensemble.figures.in_sample for ensemble in measured])
        table(f"{AVERAGE} on {data}", ["", *header], _totals(measured))
    if measured:
        say(f"\nCross-validated: {FOLDS} folds of test clips, each scored by the others' choice.")
        say("In-sample: chosen and measured on the same clips, as in the paper.")
    if ensembles[0].table.synthetic:
        say(SYNTHETIC)


def _totals(ensembles: Sequence[Ensemble]) -> list[list[str]]:
    rows = {
        "Ensemble, cross-validated": [e.figures.cross_validated for e in ensembles],
        "Best single run, cross-validated": [e.best_single.cross_validated for e in ensembles],
        "Ensemble, in-sample": [e.figures.in_sample for e in ensembles],
        "Best single run, in-sample": [e.best_single.in_sample for e in ensembles],
    }
    return [[name, *_cells(machines)] for name, machines in rows.items()]


def _figures(machines: Sequence[Metrics | None]) -> dict[str, float]:
    measured = [metrics for metrics in machines if metrics]
    return summary(measured) if measured else {}


def _cells(machines: Sequence[Metrics | None]) -> list[str]:
    return [percent(value) for value in _figures(machines).values()]
