import sys

import numpy as np
import pytest
import torch
from helpers import REPO, all_scores, idcae, random_clips, shell
from sklearn.covariance import oas

from asdsweep.backends.base import cross_fit
from asdsweep.backends.mahalanobis import Mahalanobis


@pytest.mark.parametrize("frames", [3, 10])
def test_each_aggregation_equals_its_formula(frames):
    train, test = random_clips(clips=30), random_clips(clips=6, seed=1)
    model = idcae(frames=frames).build(16, 3).eval()
    model.scaler.fit(train)
    everything = np.concatenate(train.clips())

    def residual(clip, id):
        scaled = ((clip.numpy() - everything.mean(axis=0)) / everything.std(axis=0)).astype("f4")
        windows = np.stack([scaled[t : t + frames] for t in range(len(scaled) - frames + 1)])
        output = model.network(torch.from_numpy(windows), id.expand(1, len(windows)))[0]
        return (windows - output.detach().numpy()).reshape(-1, 16).astype(float)

    means = np.array(
        [residual(*pair).mean(axis=0) for pair in zip(train.clips(), train.ids, strict=True)]
    )
    centres = np.array([means[train.ids == id].mean(axis=0) for id in range(3)])
    precision = np.linalg.inv(oas(means - centres[train.ids], assume_centered=True)[0])
    scores = all_scores(idcae(), model, train, test)
    for row, (clip, id) in enumerate(zip(test.clips(), test.ids, strict=True)):
        r = residual(clip, id)
        gap = r.mean(axis=0) - centres[id]
        assert {name: float(values[row]) for name, values in scores.items()} == pytest.approx(
            {
                "mse": np.mean(r**2),
                "mae": np.mean(np.abs(r)),
                "median": np.median(np.mean(r**2, axis=1)),
                "e1": np.mean(r.mean(axis=0) ** 2),
                "e2": np.mean(np.abs(r.mean(axis=0))),
                "mahalanobis": gap @ precision @ gap,
            },
            rel=1e-3,
        )


def test_cross_fitted_scores_look_like_those_of_new_clips():
    generator = torch.Generator().manual_seed(0)
    vectors = torch.randn(2200, 96, generator=generator) @ torch.randn(96, 96, generator=generator)
    ids, backend = torch.arange(2200) % 2, Mahalanobis()
    state, crossed = cross_fit(backend, vectors[:200], ids[:200])
    fitted, new = (
        backend.score(state, vectors[:200], ids[:200]).mean(),
        backend.score(state, vectors[200:], ids[200:]).mean(),
    )
    assert crossed.mean().item() == pytest.approx(new.item(), rel=0.06)
    assert fitted < 0.85 * new


def test_a_constant_band_and_a_lone_clip_give_finite_scores():
    clips = random_clips(clips=3)
    clips.frames[:, 0] = -156.5
    model = idcae().build(16, 3)
    model.scaler.fit(clips)
    assert model.scaler.std[0] == 1
    for new in (None, random_clips(seed=1)):
        scores = all_scores(idcae(), model, clips, new)
        assert all(values.isfinite().all() for values in scores.values())


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_does_not_grow_with_the_clips_scored():
    code = """
import resource, torch
from helpers import idcae
from asdsweep.features.frames import Frames
from asdsweep.training.hardware import tune_memory
tune_memory()
model = idcae(encoder=(4,), decoder=(4,)).build(128, 1)
clip = Frames.of([torch.randn(340, 128)], torch.zeros(1).long(), 1)
for count in (20, 600):
    model.describe_all(clip.take(torch.zeros(count).long()))
    print(int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize())
"""
    few, many = map(int, shell("-c", code, cwd=REPO / "tests").split())
    assert many - few < 50e6
