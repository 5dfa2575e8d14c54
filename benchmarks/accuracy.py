"""One set of defaults on every labelled set, beside PyOD. Prints one table of mAUC in percent.

A set is a folder of recordings in any layout, or of .npz files with the arrays train, train_id,
test, test_id and test_anomalous. No figure is measured on a clip whose label was read.
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np
from accuracy_fit import Fitted
from accuracy_parts import parts
from accuracy_peers import peers
from accuracy_sets import Task, as_domains, figure, find_sets

from asdsweep.cli.terminal import table
from asdsweep.ensemble.select import Rules

SHARED = Path(__file__).parents[2] / "shared/data"
SETS = "vectors", "modulation", "toycar", "mimii", "drone"
FAULTS, DRAWS = (5, 10, 20), 5

Figures = Iterator[tuple[str, float]]


def with_faults(task: Task, fitted: Fitted, unaided: np.ndarray) -> Figures:
    """What so many labelled faults, beside half the normal test clips, add on the other clips."""
    labels = task.test["label"].to_numpy(bool)
    for faults in (count for count in FAULTS if count <= labels.sum() / 2):
        for seed in range(DRAWS):
            order = np.random.default_rng(seed).permutation(len(labels))
            shown = np.zeros(len(labels), bool)
            shown[order[labels[order]][:faults]] = True
            shown[order[~labels[order]][::2]] = True
            aided, rest = fitted.scores(Rules(), shown), task.test[~shown]
            yield f"+{faults} faults", figure(rest, aided[~shown]) - figure(rest, unaided[~shown])


def compared(task: Task) -> Figures:
    fitted = Fitted(task)
    yield "fit", figure(task.test, unaided := fitted.scores(Rules()))
    yield "IDs alone", figure(task.test, Fitted(task.each_id_alone()).scores(Rules()))
    yield "stand-ins", figure(task.test, fitted.scores(Rules(selection="greedy")))
    yield from with_faults(task, fitted, unaided)
    yield from ((name, figure(task.test, scores)) for name, scores in peers(task))


def show(groups: dict[str, dict[str, dict[str, float]]]) -> None:
    figures: dict[str, dict[str, float]] = {}
    for kind, sets in groups.items():
        figures |= sets
        if len(sets) > 1:
            shared = set.intersection(*map(set, sets.values()))
            figures[f"Mean of {kind}"] = {
                k: fmean(each[k] for each in sets.values()) for k in shared
            }
    columns = list(dict.fromkeys(key for each in figures.values() for key in each))

    def cell(key: str, value: float | None) -> str:
        if value is None:
            return "-"
        return f"{value:+.1f}" if key[0] in "+-" else f"{value:.1f}"

    rows = [
        [name, *(cell(key, each.get(key)) for key in columns)] for name, each in figures.items()
    ]
    table("mAUC. A column with a sign is the change against fit", ["", *columns], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[SHARED / name for name in SETS])
    parser.add_argument("--parts", action="store_true", help="what each part of the mix adds")
    options, groups, shifted = parser.parse_args(), defaultdict(dict), {}
    measure = parts if options.parts else compared
    warnings.simplefilter("ignore")
    for name, tasks in (each for folder in options.folders for each in find_sets(folder)):
        found = defaultdict(list)
        for key, value in (each for task in tasks for each in measure(task)):
            found[key].append(value)
        kind = "vectors" if tasks[0].kind == "vectors" else "sound"
        groups[kind][name] = {key: fmean(values) for key, values in found.items()}
        sizes = tasks[0].train["id"].value_counts()
        if not options.parts and kind == "sound" and len(sizes) > 1 and sizes.min() >= 100:
            pairs = as_domains(tasks[0])
            shifted[name] = fmean(figure(t.test, Fitted(t).scores(Rules()), True) for t in pairs)
    show(groups)
    for name, official in shifted.items():
        print(f"{name}, each ID as source and the next as target: official score {official:.1f}")


if __name__ == "__main__":
    main()
