import numpy as np
import pytest
import torch
from helpers import REAL, needs_real_data, random_clips, run_with, table_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal
from sklearn.covariance import OAS
from sklearn.neighbors import NearestNeighbors

from asdsweep.data.spectrograms import Spectrograms
from asdsweep.ensemble.select import Rules, select
from asdsweep.models.gaussian import Gaussian, modulation, rank_weighted
from asdsweep.models.spec import spec_of
from asdsweep.models.weights import load_model, save_model
from asdsweep.scoring.distances import DISTANCES, cross_fit


def test_each_distance_equals_scikit_learns():
    rng = np.random.default_rng(0)
    ids = np.arange(90) % 3
    vectors = rng.normal(size=(90, 6)) @ rng.normal(size=(6, 6)) + 3 * rng.normal(size=(3, 6))[ids]
    train, new = vectors[:78], vectors[78:]
    means = np.array([train[id::3].mean(axis=0) for id in range(3)])
    centred, gaps = train - means[ids[:78]], new - means[ids[78:]]
    shared = OAS(assume_centered=True).fit(centred)
    fisher = linalg.eigh(np.cov(means.T), shared.covariance_)[1][:, -2:]
    metric = {"metric": "mahalanobis", "metric_params": {"VI": shared.precision_}}
    expected = {
        "mahalanobis": shared.mahalanobis(gaps),
        "subspace": np.square(gaps @ fisher).sum(axis=1),
        "per_id": [OAS().fit(train[n % 3 :: 3]).mahalanobis([x])[0] for n, x in enumerate(new)],
        "nearest": [
            np.square(
                NearestNeighbors(n_neighbors=2, **metric).fit(train[n % 3 :: 3]).kneighbors([x])[0]
            ).mean()
            for n, x in enumerate(new)
        ],
    }
    for name, kind in DISTANCES.items():
        distance = kind(6, 3)
        distance.fit(torch.tensor(train), torch.tensor(ids[:78]))
        found = distance(torch.tensor(new), torch.tensor(ids[78:]))
        np.testing.assert_allclose(found, expected[name], rtol=1e-4, err_msg=name)


@given(st.floats(0, 2), st.integers(2, 40))
def test_rank_pooling_equals_its_formula(decay, frames):
    clip = np.random.default_rng(frames).normal(-40, 9, (frames, 3)).astype("f4")
    expected = np.average(-np.sort(-clip, axis=0), 0, decay ** np.arange(frames))
    found = rank_weighted(torch.from_numpy(clip)[None], decay, frames)[0]
    np.testing.assert_allclose(found, expected, rtol=1e-4)


@pytest.mark.parametrize("decay", [0, 0.9, 0.99, 1.02])
def test_rank_pooling_takes_no_length_for_a_fault(decay):
    torch.manual_seed(0)
    model = Gaussian(name="gaussian", pooling="rank", rank_decay=decay).build(16, 1)

    def noise(frames):
        return Spectrograms.of(list(torch.randn(80, frames, 16)), torch.zeros(80).long(), 1)

    usual = model.calibrate(noise(300))["mahalanobis"].median()
    for frames in (250, 600):
        assert model.score(noise(frames))["mahalanobis"].median() < 1.5 * usual


def test_modulation_is_welchs_spectrum_of_each_envelope():
    clip = np.random.default_rng(0).normal(-40, 5, (100, 128))
    envelopes = np.sqrt((10 ** (clip / 10)).reshape(100, 64, 2).mean(axis=2)).T
    power = signal.welch(envelopes, nperseg=32, return_onesided=False)[1][:, 1:17] * 12
    expected = 10 * np.log10(power.reshape(64, 4, 4).mean(axis=2)).ravel()
    np.testing.assert_allclose(modulation(torch.tensor(clip)[None].float())[0], expected, atol=0.01)


def test_modulation_hears_a_changed_rhythm_that_the_mean_cannot():
    generator = torch.Generator().manual_seed(0)
    clips = torch.randn(41, 96, 16, generator=generator) + 20 * (torch.arange(96) % 8 == 0)[:, None]
    clips[-1] = clips[-1][torch.randperm(96, generator=generator)]
    ratios = {}
    for pooling in ("mean", "modulation"):
        vectors = Gaussian(name="gaussian", pooling=pooling).build(16, 1).pool(clips)
        distance, ids = DISTANCES["mahalanobis"](vectors.shape[1], 1), torch.zeros(41).long()
        normal = cross_fit(distance, vectors[:40], ids[:40]).max()
        ratios[pooling] = distance(vectors[40:], ids[40:]) / normal
    assert ratios["mean"] < 1 < ratios["modulation"] / 3


@pytest.mark.parametrize("pooling", ["mean", "rank", "modulation"])
@pytest.mark.parametrize(("clips", "ids"), [(1, 1), (2, 1), (3, 3), (5, 2), (30, 3)])
def test_any_few_clips_give_finite_scores_that_survive_saving(pooling, clips, ids, tmp_path):
    settings = Gaussian(name="gaussian", pooling=pooling, rank_decay=0.9)
    model, new = settings.build(16, ids), random_clips(ids=ids, seed=1)
    scores = model.calibrate(random_clips(clips, ids=ids)), model.score(new)
    assert all(values.isfinite().all() for each in scores for values in each.values())
    save_model(model, tmp_path / "model")
    loaded = load_model(spec_of(settings), 16, ids, tmp_path / "model")
    torch.testing.assert_close(loaded.score(new), scores[1])


@needs_real_data
@pytest.mark.parametrize(("machine", "least"), [("fan", 67.1), ("slider", 92.75), ("valve", 94.3)])
def test_the_selector_finds_each_machines_distance(machine, least):
    data = dict(np.load(REAL / f"modulation/{machine}.npz"))
    splits = ["train" if n % 10 else "holdout" for n in range(len(data["train"]))]
    splits += ["test"] * len(data["test"])
    labels = [False] * len(data["train"]) + data["test_anomalous"].tolist()
    ids = np.r_[data["train_id"], data["test_id"]]
    table = table_of(ids, splits, labels)
    vectors = torch.tensor(np.r_[data["train"], data["test"]]).flatten(1)
    ids, train, scores = torch.tensor(table.id_index), table.rows("train"), {}
    for name, kind in DISTANCES.items():
        distance = kind(480, 4)
        distance.fit(vectors[train], ids[train])
        scores[name] = distance(vectors, ids).numpy()
    ensemble = select([run_with(table, "modulation", scores, closed_form=True)], Rules())
    assert 100 * ensemble.figures.cross_validated.mauc > least
