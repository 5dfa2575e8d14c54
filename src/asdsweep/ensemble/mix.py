"""The fixed mix: members and weights that need no labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asdsweep.backends.centres import separation
from asdsweep.errors import SWEEP_AGAIN
from asdsweep.frontends.described import below
from asdsweep.runs.results import Result
from asdsweep.selection.search import Choice
from asdsweep.workspace.records import read_arrays

View = tuple[str, str | None, str | None]  # a front end's file, its pooling and its bands


@dataclass(frozen=True)
class Mix:
    views: dict[View, float]  # the weight of each
    backends: dict[str, float]  # the weight of each, on every view


# Most machines turn, so steady sound has half the weight. Rhythm has a quarter, and so have
# knocks and clicks, which are heard above a hall's rumble.
FOR_SOUND = Mix(
    {
        ("gaussian", "quiet", None): 4,
        ("gaussian", "modulation", None): 2,
        ("gaussian", "change", "upper"): 1,
        ("gaussian", "loud", "upper"): 1,
    },
    {"centres": 1, "subspace": 1},
)
FOR_VECTORS = Mix({("columns", None, None): 1}, {"density": 2, "subspace": 1})


def fixed_mix(candidates: Sequence[tuple[Result, str]], mix: Mix | None = None) -> Choice | None:
    """Over runs and aggregations. None unless every view is among them."""
    if not candidates:
        return None
    mix = mix or (FOR_VECTORS if candidates[0][0].table.columns else FOR_SOUND)
    rows = [
        row
        for row, (result, name) in enumerate(candidates)
        if _view(result) in mix.views and name in mix.backends and "centres" in result.backends
    ]
    chosen = [candidates[row] for row in rows]
    if {_view(result) for result, _ in chosen} != set(mix.views):
        return None
    weights = np.array(
        [mix.views[_view(each)] * mix.backends[name] * _heard(each) for each, name in chosen]
    )
    order = np.argsort(-weights, kind="stable")
    return Choice(members=np.array(rows)[order], weights=weights[order] / weights.sum())


def _view(result: Result) -> View:
    params = result.run.params
    return result.run.front.kind.rpartition(".")[2], params.get("pooling"), params.get("bands")


def _heard(result: Result) -> float:
    """A view that tells the units apart hears the machine, and not the room. 1 with one unit."""
    stored = read_arrays(result.folder.backend(result.backends["centres"].key), SWEEP_AGAIN)[0]
    return separation(below(stored, "state")) or 1.0
