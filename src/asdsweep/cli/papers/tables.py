"""Which named sweep fills which table."""

from asdsweep.cli.papers.ablation import print_ablation
from asdsweep.cli.papers.wavenet import print_wavenet
from asdsweep.runs.sweeps import Sweep
from asdsweep.workspace.out import Workspace

_TABLES = {
    "ablation": print_ablation,
    "paper_grid": print_ablation,
    "table2": print_ablation,
    "wavenet": print_wavenet,
}


def print_paper_table(out: Workspace, sweep: Sweep) -> None:
    if sweep.preset in _TABLES:
        _TABLES[sweep.preset](out, sweep)
