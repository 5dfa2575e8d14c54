"""Choose members and weights on labelled scores, and measure that choice on clips it didn't see."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

import numpy as np

from asdsweep.selection.ranking import mean_mauc

FOLDS = 5
_STEPS, _MOST_POINTS = 20, 500  # the grid of weights; coarser where that would be too many
_SHORTLIST = 500  # candidates that are tried as the next member


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What the candidates scored on clips whose labels a search may read."""

    scores: np.ndarray  # (candidates, clips), on one scale
    runs: np.ndarray  # (candidates,) which run each belongs to
    anomalous: np.ndarray  # (clips,)
    ids: np.ndarray  # (clips,)

    def on(self, clips: np.ndarray) -> "Evidence":
        scores, anomalous, ids = self.scores[:, clips], self.anomalous[clips], self.ids[clips]
        return Evidence(scores=scores, runs=self.runs, anomalous=anomalous, ids=ids)

    def of(self, candidates: np.ndarray) -> "Evidence":
        return replace(self, scores=self.scores[candidates], runs=self.runs[candidates])

    def mauc(self, scores: np.ndarray) -> np.ndarray:
        return mean_mauc(scores, self.anomalous, self.ids)


@dataclass(frozen=True, kw_only=True)
class Choice:
    members: np.ndarray  # rows of the candidates, the best first
    weights: np.ndarray

    @classmethod
    def even(cls, members: np.ndarray) -> "Choice":
        return cls(members=members, weights=np.full(len(members), 1 / len(members)))

    def mix(self, scores: np.ndarray) -> np.ndarray:
        return self.weights @ scores[self.members]


def best_of_each_run(merit: np.ndarray, runs: np.ndarray, top: int) -> np.ndarray:
    """The best candidate of each of the `top` best runs."""
    ranked = np.argsort(-merit.round(9), kind="stable")
    _, firsts = np.unique(runs[ranked], return_index=True)
    return ranked[np.sort(firsts)[:top]]


def choose_top(evidence: Evidence, top: int) -> Choice:
    """The `top` runs that are best alone."""
    return _weighed(evidence, best_of_each_run(evidence.mauc(evidence.scores), evidence.runs, top))


def choose_greedily(evidence: Evidence, top: int) -> Choice:
    """The best run, and then each time the one that adds most to an even mix."""
    ranked = np.argsort(-evidence.mauc(evidence.scores).round(9), kind="stable")
    members = ranked[:1]
    for _ in range(min(top, len(set(evidence.runs))) - 1):
        ranked = ranked[evidence.runs[ranked] != evidence.runs[members[-1]]]
        mixes = evidence.scores[ranked[:_SHORTLIST]] + evidence.scores[members].sum(axis=0)
        members = np.append(members, ranked[evidence.mauc(mixes).round(9).argmax()])
    return _weighed(evidence, members)


def _weighed(evidence: Evidence, members: np.ndarray) -> Choice:
    """Under the best convex weights."""
    grid = simplex(len(members))
    figures = evidence.mauc(grid @ evidence.scores[members])
    return Choice(members=members, weights=grid[figures.round(9).argmax()])


@cache
def simplex(size: int) -> np.ndarray:
    """Convex weights on a grid, the most even first, so that they win ties."""
    steps = next(
        (s for s in range(_STEPS, 1, -1) if math.comb(s + size - 1, size - 1) <= _MOST_POINTS), 1
    )
    bars = combinations(range(steps + size - 1), size - 1)
    points = [(np.diff([-1, *cuts, steps + size - 1]) - 1) / steps for cuts in bars]
    grid = np.array([np.full(size, 1 / size), *points])
    return grid[np.argsort(np.square(grid).sum(axis=1), kind="stable")]


def out_of_fold(
    evidence: Evidence, choose: Callable[[Evidence], Choice], groups: np.ndarray
) -> np.ndarray:
    """Each clip's score under a choice made on the other folds. A group's clips share a fold."""
    from sklearn.model_selection import GroupKFold  # takes a second to import

    _, firsts, group = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = np.random.default_rng(0).permutation(np.sort(firsts))
    # Groups are dealt out in the order of their numbers, so each fold gets every label and ID.
    ordered = shuffled[np.lexsort((evidence.ids[shuffled], evidence.anomalous[shuffled]))]
    scores, numbers = np.empty(len(groups)), group[ordered].argsort()[group]
    for seen, unseen in GroupKFold(min(FOLDS, len(firsts))).split(numbers, groups=numbers):
        scores[unseen] = choose(evidence.on(seen)).mix(evidence.scores[:, unseen])
    return scores
