import numpy as np
import pytest

from asdsweep.data.clips import Clip, ClipTable
from asdsweep.selection.scales import standard_scale
from asdsweep.selection.search import Evidence, choose_greedily, choose_top, simplex


def evidence(scores, anomalous, runs=None):
    runs = np.arange(len(scores)) if runs is None else np.array(runs)
    return Evidence(
        scores=scores, runs=runs, anomalous=anomalous, ids=np.arange(len(anomalous)) % 2
    )


@pytest.mark.parametrize("size", [1, 2, 3, 5, 20])
def test_weights_are_convex_and_include_each_member_alone(size):
    grid = simplex(size)
    assert grid.min() >= 0
    np.testing.assert_allclose(grid.sum(axis=1), 1)
    np.testing.assert_allclose(grid.max(axis=0), 1)
    assert len(grid) <= 501


def test_the_search_finds_the_mix_that_cancels_noise():
    rng = np.random.default_rng(0)
    anomalous, noise = rng.random(400) < 0.5, rng.normal(size=400)
    signal = 0.2 * anomalous
    scores = np.array([signal + 3 * noise, signal - noise, -anomalous.astype(float)])
    choice = choose_top(evidence(scores, anomalous), top=2)
    assert dict(zip(choice.members, choice.weights, strict=True)) == {0: 0.25, 1: 0.75}


def test_members_are_distinct_runs_each_under_its_best_aggregation():
    rng = np.random.default_rng(0)
    anomalous = rng.random(600) < 0.5
    scores = np.array([3, 4, 0, 2, 1, 0])[:, None] * anomalous + rng.normal(size=(6, 600))
    choice = choose_top(evidence(scores, anomalous, runs=["a", "a", "b", "b", "c", "c"]), top=5)
    assert choice.members.tolist() == [1, 3, 4]


def test_greedy_selection_passes_over_a_twin_for_what_adds_something():
    rng = np.random.default_rng(0)
    anomalous, kind = rng.random(800) < 0.5, rng.random(800) < 0.7
    common, rare = (4 * anomalous * each + rng.normal(size=800) for each in (kind, ~kind))
    found = evidence(np.array([common, common, common, rare]), anomalous, ["a", "b", "c", "d"])
    assert choose_top(found, 2).members.tolist() == [0, 1]
    assert choose_greedily(found, 2).members.tolist() == [0, 3]
    one_run = evidence(np.array([common, rare]), anomalous, ["a", "a"])
    assert choose_greedily(one_run, 3).members.tolist() == [0]


def test_scaling_reads_held_out_clips_and_no_test_clip():
    splits = [("a", "train")] * 9 + [("a", "holdout")] * 12 + [("a", "test")] * 5
    splits += [("b", "train")] * 9 + [("b", "holdout")] * 2
    clips = tuple(Clip(path="", machine="m", id=i, split=s, anomalous=False) for i, s in splits)
    table = ClipTable(data="", synthetic=False, machine="m", clips=clips)
    scores = np.random.default_rng(0).uniform(1, 2, len(clips)) * 1000**table.id_index
    scale = standard_scale(scores, table)
    scaled = scale(scores, table.id_index)
    assert (scaled[9:21].mean(), scaled[9:21].std()) == pytest.approx((50, 10))
    assert 20 < scaled[-2:].min() < scaled[-2:].max() < 80
    scores[table.rows("test")] = 1e9
    assert standard_scale(scores, table) == scale
