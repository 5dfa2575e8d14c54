"""Choose members and weights on labelled scores, and measure that choice on clips it didn't see."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

import numpy as np

from asdsweep.data.clips import Edition
from asdsweep.selection.ranking import merit

FOLDS = 5
_STEPS, _MOST_POINTS = 20, 500  # the grid of weights; coarser where that would be too many
_SHORTLIST = 500  # candidates that are tried as the next member
_HALF_TRUST = 50  # faults, with which the labels place half of the weight
_PARTS = 6


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What the candidates scored on clips whose labels a search may read."""

    scores: np.ndarray  # (candidates, clips), on one scale
    runs: np.ndarray  # (candidates,) which run each belongs to
    anomalous: np.ndarray  # (clips,)
    ids: np.ndarray  # (clips,)
    targets: np.ndarray | None = None  # (clips,) whether of the target domain
    edition: Edition | None = None  # of the challenge, whose official score then decides
    events: np.ndarray | None = None  # (clips,) equal for the clips of one fault's recording

    def on(self, clips: np.ndarray) -> "Evidence":
        return replace(
            self,
            scores=self.scores[:, clips],
            anomalous=self.anomalous[clips],
            ids=self.ids[clips],
            targets=None if self.targets is None else self.targets[clips],
            events=None if self.events is None else self.events[clips],
        )

    @property
    def faults(self) -> int:
        if self.events is None:
            return int(self.anomalous.sum())
        return len(set(self.events[self.anomalous]))

    def of(self, candidates: np.ndarray) -> "Evidence":
        return replace(self, scores=self.scores[candidates], runs=self.runs[candidates])

    def merit(self, scores: np.ndarray) -> np.ndarray:
        targets = np.zeros_like(self.anomalous) if self.targets is None else self.targets
        return merit(scores, self.anomalous, self.ids, targets, self.edition)


@dataclass(frozen=True, kw_only=True)
class Choice:
    members: np.ndarray  # rows of the candidates, the best first
    weights: np.ndarray

    @classmethod
    def even(cls, members: np.ndarray) -> "Choice":
        return cls(members=members, weights=np.full(len(members), 1 / len(members)))

    def mix(self, scores: np.ndarray) -> np.ndarray:
        return self.weights @ scores[self.members]


def best_of_each_run(figures: np.ndarray, runs: np.ndarray, top: int) -> np.ndarray:
    """The best candidate of each of the `top` best runs."""
    ranked = np.argsort(-figures.round(9), kind="stable")
    _, firsts = np.unique(runs[ranked], return_index=True)
    return ranked[np.sort(firsts)[:top]]


def choose_top(evidence: Evidence, top: int) -> Choice:
    """The `top` runs that are best alone."""
    return _weighed(evidence, best_of_each_run(evidence.merit(evidence.scores), evidence.runs, top))


def choose_greedily(evidence: Evidence, top: int) -> Choice:
    """The best run, and then each time the one that adds most to an even mix."""
    ranked = np.argsort(-evidence.merit(evidence.scores).round(9), kind="stable")
    members = ranked[:1]
    for _ in range(min(top, len(set(evidence.runs))) - 1):
        ranked = ranked[evidence.runs[ranked] != evidence.runs[members[-1]]]
        mixes = evidence.scores[ranked[:_SHORTLIST]] + evidence.scores[members].sum(axis=0)
        members = np.append(members, ranked[evidence.merit(mixes).round(9).argmax()])
    return _weighed(evidence, members)


def choose_near(evidence: Evidence, prior: Choice) -> Choice:
    """Move a share of the weight from `prior` to what the labels favour. More faults move more.

    The share goes in equal parts. Each goes to the candidate that gains most, or stays.
    """
    part = evidence.faults / (evidence.faults + _HALF_TRUST) / _PARTS
    fixed = prior.mix(evidence.scores)
    shortlist = np.argsort(-evidence.merit(evidence.scores).round(9), kind="stable")[:_SHORTLIST]
    moves = np.r_[np.zeros((1, len(fixed))), part * (evidence.scores[shortlist] - fixed)]
    weights, scores, moved = np.zeros(len(evidence.scores)), fixed, 0
    while moved < _PARTS and (best := evidence.merit(scores + moves).round(9).argmax()):
        weights[shortlist[best - 1]] += part
        scores, moved = scores + moves[best], moved + 1
    weights[prior.members] += (1 - moved * part) * prior.weights
    members = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    return Choice(members=members, weights=weights[members])


def _weighed(evidence: Evidence, members: np.ndarray) -> Choice:
    """Under the best convex weights."""
    grid = simplex(len(members))
    figures = evidence.merit(grid @ evidence.scores[members])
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
