"""The headline's honesty: at chance on random labels, and with an interval that covers."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest
from helpers import run_with, table_of

from asdsweep.ensemble.select import Rules, select
from asdsweep.runs.guide import guiding_figure
from asdsweep.selection.bootstrap import interval, resampled_mauc
from asdsweep.selection.ranking import mean_mauc


def runs_of_noise(seed):
    rng = np.random.default_rng(seed)
    splits = ["train", "holdout"] * 20 + ["test"] * 150
    table = table_of([0] * 190, splits, np.r_[[False] * 40, rng.random(150) < 0.5])
    return [run_with(table, str(run), {"mae": rng.uniform(1, 2, 190)}) for run in range(200)]


def halved(runs):
    """The worst case: what guides a rung is just what the run will score in the end."""
    return sorted(runs, key=lambda run: -guiding_figure(run.scored, run.table))[:3]


def mean_figures(selection, sweep, guided):
    rules = Rules(selection=selection)
    found = [select(sweep(runs_of_noise(seed)), rules, guided=guided).figures for seed in range(16)]
    return np.mean([(each.cross_validated.mauc, each.in_sample.mauc) for each in found], axis=0)


@pytest.mark.parametrize("selection", ["greedy", "top"])
@pytest.mark.parametrize("halving", [False, True])
def test_on_random_labels_only_the_in_sample_figure_rises(selection, halving):
    crossed, in_sample = mean_figures(selection, halved if halving else list, halving)
    assert crossed == pytest.approx(0.5, abs=0.025)
    assert in_sample > 0.57


def test_after_halving_the_guiding_clips_would_lift_it():
    assert mean_figures("greedy", halved, guided=False)[0] > 0.54


def test_the_interval_is_as_wide_as_the_figure_scatters():
    rng, anomalous = np.random.default_rng(0), np.arange(200) % 2 == 1
    clips = table_of([0] * 200, ["test"] * 200, anomalous).clips
    scores = rng.normal(size=(400, 200)) + 1.5 * anomalous
    scatter = mean_mauc(scores, anomalous, np.zeros(200)).std()
    widths = [np.ptp(interval(draws)) for draws in resampled_mauc(scores[:20], clips)]
    assert np.mean(widths) == pytest.approx(2 * NormalDist().inv_cdf(0.975) * scatter, rel=0.15)


def test_the_clips_of_one_faults_recording_count_once():
    rng = np.random.default_rng(0)
    clips = list(table_of([0] * 200, ["test"] * 200, np.arange(200) < 6).clips)
    scores = rng.normal(size=(1, 200))
    pieces = [replace(c, digest=f"{c.digest}@{piece}") for c in clips[:6] for piece in range(10)]
    repeated = np.c_[scores[:, :6].repeat(10, axis=1), scores[:, 6:]]
    np.testing.assert_allclose(
        resampled_mauc(repeated, pieces + clips[6:]), resampled_mauc(scores, clips)
    )
