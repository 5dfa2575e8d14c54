"""What `ensemble` prints."""

from collections.abc import Sequence
from statistics import fmean

from asdsweep.ensemble.search import FOLDS
from asdsweep.ensemble.select import Ensemble, Rules
from asdsweep.report.leaderboard import AVERAGE, FIGURES
from asdsweep.scoring.calibration import pooled_ids
from asdsweep.scoring.metrics import Metrics
from asdsweep.terminal import SYNTHETIC, count, percent, say, table


def print_summary(ensembles: Sequence[Ensemble], rules: Rules) -> None:
    data = ensembles[0].table.data + " (synthetic)" * ensembles[0].table.synthetic
    for ensemble in ensembles:
        members = [
            [member.label, member.aggregation, f"{weight:.2f}", *_cells([member.metrics])]
            for member, weight in zip(ensemble.members, ensemble.weights, strict=True)
        ]
        totals = [[name, "", "", *cells] for name, *cells in _totals([ensemble])]
        table(
            f"{ensemble.table.machine}, from {count(ensemble.runs, 'run')} on {data}",
            ["member", "aggregation", "weight", *FIGURES],
            members + totals,
            text=2,
        )
        if rules.protocol != "paper" and (pooled := pooled_ids(ensemble.table)):
            say(f"  ID {', '.join(pooled)}: few held-out clips, so the IDs are pooled for scale.")
    if len(measured := [ensemble for ensemble in ensembles if ensemble.figures.in_sample]) > 1:
        table(f"{AVERAGE} on {data}", ["", *FIGURES], _totals(measured))
    say(
        f"\nCross-validated: each of {FOLDS} folds of the test clips is scored by a choice made on "
        "the others.\nIn-sample: chosen and measured on the same clips, as in the paper."
    )
    if ensembles[0].table.synthetic:
        say(SYNTHETIC)


def _totals(ensembles: Sequence[Ensemble]) -> list[list[str]]:
    return [
        ["Ensemble, cross-validated", *_cells([e.figures.cross_validated for e in ensembles])],
        [
            "Best single run, cross-validated",
            *_cells([e.best_single.cross_validated for e in ensembles]),
        ],
        ["Ensemble, in-sample", *_cells([e.figures.in_sample for e in ensembles])],
        ["Best single run, in-sample", *_cells([e.best_single.in_sample for e in ensembles])],
    ]


def _cells(each: Sequence[Metrics | None]) -> list[str]:
    figures = [(metrics.auc, metrics.pauc, metrics.mauc) for metrics in each if metrics]
    return [percent(fmean(column)) for column in zip(*figures, strict=True)] or ["-"] * 3
