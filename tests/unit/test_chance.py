"""The headline's honesty: at chance on random labels, and with an interval that covers."""

from dataclasses import replace
from statistics import NormalDist
from types import SimpleNamespace

import numpy as np
import pytest

from asdsweep.data.clips import Clip, ClipTable
from asdsweep.ensemble.select import Rules, select
from asdsweep.runs.guide import guiding_figure
from asdsweep.runs.run import Scored
from asdsweep.scoring.bootstrap import interval, resampled_mauc
from asdsweep.scoring.ranking import mean_mauc


def clip(number, split, anomalous):
    name = str(number)
    return Clip(path=name, digest=name, machine="m", id="a", split=split, anomalous=anomalous)


def runs_of_noise(seed):
    rng = np.random.default_rng(seed)
    clips = [clip(n, "holdout" if n % 2 else "train", False) for n in range(40)]
    clips += [clip(40 + n, "test", bool(label)) for n, label in enumerate(rng.random(150) < 0.5)]
    table = ClipTable(data="noise", synthetic=True, machine="m", clips=tuple(clips))
    return [
        SimpleNamespace(
            table=table,
            entry=SimpleNamespace(run=str(run)),
            run=SimpleNamespace(params={"model": "noise"}, aggregations=("mae",)),
            scored=Scored(scores={"mae": scores}, metrics={}, stand_ins={}, stand_in_rows=[]),
        )
        for run, scores in enumerate(rng.uniform(1, 2, (200, len(clips))))
    ]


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
    clips = [clip(n, "test", bool(label)) for n, label in enumerate(anomalous)]
    scores = rng.normal(size=(400, 200)) + 1.5 * anomalous
    scatter = mean_mauc(scores, anomalous, np.zeros(200)).std()
    widths = [np.ptp(interval(draws)) for draws in resampled_mauc(scores[:20], clips)]
    assert np.mean(widths) == pytest.approx(2 * NormalDist().inv_cdf(0.975) * scatter, rel=0.15)


def test_the_clips_of_one_faults_recording_count_once():
    rng = np.random.default_rng(0)
    clips = [clip(n, "test", n < 6) for n in range(200)]
    scores = rng.normal(size=(1, 200))
    pieces = [replace(c, digest=f"{c.digest}@{piece}") for c in clips[:6] for piece in range(10)]
    repeated = np.c_[scores[:, :6].repeat(10, axis=1), scores[:, 6:]]
    np.testing.assert_allclose(
        resampled_mauc(repeated, pieces + clips[6:]), resampled_mauc(scores, clips)
    )
