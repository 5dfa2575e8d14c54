"""Print what `evaluate` measured."""

import numpy as np

from asdsweep.cli.terminal import say, table
from asdsweep.selection.metrics import Metrics, harmonic_score
from asdsweep.words import count


def print_evaluation(machines: dict[str, Metrics], notes: list[str]) -> None:
    rows = []
    for machine, metrics in machines.items():
        rows += [(machine, id, *figures) for id, figures in metrics.by_id.items()]
        rows += [(machine, "Average", metrics.auc, metrics.pauc)]
    auc, pauc = np.mean([(metrics.auc, metrics.pauc) for metrics in machines.values()], axis=0)
    rows.append(("all", "Average", auc, pauc))
    cells = [(machine, id, f"{auc:.6f}", f"{pauc:.6f}") for machine, id, auc, pauc in rows]
    table(
        f"Scores of {count(len(machines), 'machine')}",
        ["machine", "ID", "AUC", "pAUC"],
        cells,
        text=2,
    )
    if (official := harmonic_score(machines.values())) is not None:
        say(f"Official score (harmonic mean): {official:.6f}")
    for note in notes:
        say(note)
