"""Table 2 of the WaveNet paper: each machine's best trial under each of its aggregations."""

from collections import defaultdict

from asdsweep.cli.papers.layout import Line, Pair, mean_pair, print_lines
from asdsweep.cli.papers.published import WAVENET, WAVENET_AGGREGATIONS, WAVENET_CHOICE
from asdsweep.cli.terminal import say
from asdsweep.runs.results import read_results
from asdsweep.runs.sweeps import Sweep, read_table
from asdsweep.workspace.out import Workspace


def print_wavenet(out: Workspace, sweep: Sweep) -> None:
    seeds = defaultdict(list)
    for result in read_results(out, sweep.entries):
        for name, metrics in result.scored.metrics.items():
            seeds[name, result.entry.machine, result.entry.trial].append(metrics)
    best: dict[str, dict[str, Pair]] = defaultdict(dict)  # by aggregation and machine
    for (name, machine, _), each in seeds.items():
        best[name][machine] = max(mean_pair(each), best[name].get(machine, (0, 0)), key=sum)
    machines = list(best["mse"])
    theirs = {machine: WAVENET_CHOICE[machine] for machine in machines if machine in WAVENET_CHOICE}
    ours = {
        m: max((sum(best[name][m]), name) for name in WAVENET_AGGREGATIONS)[1] for m in machines
    }
    lines = [
        *(Line(name, best[name]) for name in WAVENET_AGGREGATIONS),
        Line("The paper's choice", theirs),
        Line(
            "  gives", {machine: best[name][machine] for machine, name in theirs.items()}, WAVENET
        ),
        Line("Our best", ours),
        Line("  gives", {machine: best[name][machine] for machine, name in ours.items()}),
    ]
    tables = [read_table(out, key) for key in sweep.tables.values()]
    print_lines("Table 2 of the WaveNet paper", lines, tables)
    say("As in the paper, each figure's trial is chosen on the clips that it is measured on.")
