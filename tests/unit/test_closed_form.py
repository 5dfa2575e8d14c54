import numpy as np
import pytest
import torch
from helpers import REAL, all_scores, needs_real_data, random_clips, run_with, table_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal
from sklearn.covariance import OAS, ShrunkCovariance
from sklearn.neighbors import NearestNeighbors

from asdsweep.backends.base import cross_fit
from asdsweep.backends.choose import built_in
from asdsweep.ensemble.select import Rules, select
from asdsweep.features.frames import Frames
from asdsweep.frontends.base import DISTANCES
from asdsweep.frontends.gaussian import Gaussian, modulation, rank_weighted
from asdsweep.selection.scales import standard_scale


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
    units = np.sqrt(centred.var(axis=0) + np.sort(centred.var(axis=0))[2] / 78**2)
    expected["centres"] = OAS(assume_centered=True).fit(centred / units).mahalanobis(gaps / units)
    expected["density"] = []
    for n, gap in enumerate(np.arcsinh(gaps / units / 2)):
        known = np.arcsinh(centred[n % 3 :: 3] / units / 2)
        radii = NearestNeighbors(n_neighbors=16).fit(known).kneighbors()[0].mean(axis=1)
        expected["density"].append(np.min(np.linalg.norm(known - gap, axis=1) / radii) ** 2)
    shrunk = ShrunkCovariance(assume_centered=True, shrinkage=0.5).fit(centred)
    expected["mahalanobis(shrinkage=0.5)"] = shrunk.mahalanobis(gaps)
    for backend in (*map(built_in, DISTANCES), built_in("mahalanobis", {"shrinkage": 0.5})):
        state = backend.fit(torch.tensor(train), torch.tensor(ids[:78]))
        found = backend.score(state, torch.tensor(new), torch.tensor(ids[78:]))
        np.testing.assert_allclose(found, expected[backend.name], rtol=1e-4, err_msg=backend.name)


@pytest.mark.parametrize("name", ["centres", "density"])
@given(st.lists(st.floats(-1, 6), min_size=2, max_size=2))
def test_a_columns_unit_does_not_matter(name, powers):
    vectors = torch.tensor(np.random.default_rng(0).normal(size=(220, 7)))
    backend, ids = built_in(name), torch.arange(220) % 2
    plain, mixed = (
        backend.score(backend.fit(each[:200], ids[:200]), each[200:], ids[200:])
        for each in (vectors, vectors * 10 ** torch.tensor([*powers, 0, 0, 0, 0, 0]) + 50)
    )
    np.testing.assert_allclose(mixed, plain, rtol=0.01)


def density(train, new):
    backend = built_in("density")
    state = backend.fit(train, torch.zeros(len(train)).long())
    return backend.score(state, new, torch.zeros(len(new)).long())


def test_one_outlier_in_training_does_not_make_its_side_normal():
    train, normals = torch.tensor(np.random.default_rng(0).normal(size=(2, 200, 5)))
    train[0] = 30
    far = torch.tensor([[5.0], [10], [100]]).expand(3, 5)
    assert density(train, far).min() > density(train, normals).quantile(0.9)


def test_density_keeps_both_of_two_states_that_alternate():
    vectors = torch.tensor(np.random.default_rng(0).normal(size=(3200, 5)))
    vectors[::2] += 20
    first, second = density(vectors[:3000], vectors[3000:]).view(-1, 2).median(dim=0).values
    assert first == pytest.approx(second, rel=0.5)


def test_a_unit_with_one_training_clip_does_not_flatten_the_others_scale():
    table = table_of(["a"] * 8 + ["b"] * 2, ["train"] * 9 + ["holdout"], [False] * 10)
    scores = np.array([9, 10, 11, 9, 10, 11, 9, 11, 1e-12, 12])
    assert standard_scale(scores, table, True)(np.array([30]), np.array([0])) > 100


def test_the_poolings_of_a_clip_that_swells_by_a_decibel_a_frame():
    clip = torch.arange(100.0)[None, :, None] * torch.tensor([1, 1, 2, 2])
    for pooling, bands, expected in (
        ("quiet", None, [24.5, 24.5, 49, 49]),
        ("loud", "lower", [98.5, 98.5]),
        ("change", "upper", [np.log(4)] * 2),
    ):
        model = Gaussian(name="gaussian", pooling=pooling, bands=bands).build(4, 1)
        np.testing.assert_allclose(model.pool(clip)[0], expected, rtol=1e-5)


@given(st.floats(0, 2), st.integers(2, 40))
def test_rank_pooling_equals_its_formula(decay, frames):
    clip = np.random.default_rng(frames).normal(-40, 9, (frames, 3)).astype("f4")
    expected = np.average(-np.sort(-clip, axis=0), 0, decay ** np.arange(frames))
    found = rank_weighted(torch.from_numpy(clip)[None], decay, frames)[0]
    np.testing.assert_allclose(found, expected, rtol=1e-4)


@pytest.mark.parametrize("decay", [0, 0.9, 0.99, 1.02])
def test_rank_pooling_takes_no_length_for_a_fault(decay):
    torch.manual_seed(0)
    front = Gaussian(name="gaussian", pooling="rank", rank_decay=decay)

    def noise(frames):
        return Frames.of(list(torch.randn(80, frames, 16)), torch.zeros(80).long(), 1)

    train = noise(300)
    usual, *others = (
        all_scores(front, front.build(16, 1), train, new)["mahalanobis"].median()
        for new in (None, noise(250), noise(600))
    )
    assert max(others) < 1.5 * usual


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
        backend, ids = built_in("mahalanobis"), torch.zeros(41).long()
        state, normals = cross_fit(backend, vectors[:40], ids[:40])
        ratios[pooling] = backend.score(state, vectors[40:], ids[40:]) / normals.max()
    assert ratios["mean"] < 1 < ratios["modulation"] / 3


@pytest.mark.parametrize("pooling", ["mean", "quiet", "loud", "change", "rank", "modulation"])
@pytest.mark.parametrize(("clips", "ids"), [(1, 1), (2, 1), (3, 3), (5, 2), (30, 3)])
def test_any_few_clips_give_finite_scores(pooling, clips, ids):
    front = Gaussian(name="gaussian", pooling=pooling, rank_decay=0.9)
    for new in (None, random_clips(ids=ids, seed=1)):
        scores = all_scores(front, front.build(16, ids), random_clips(clips, ids=ids), new)
        assert all(values.isfinite().all() for values in scores.values())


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
    for backend in map(built_in, DISTANCES):
        state = backend.fit(vectors[train], ids[train])
        scores[backend.name] = backend.score(state, vectors, ids).numpy()
    ensemble = select([run_with(table, "modulation", scores, closed_form=True)], Rules())
    assert 100 * ensemble.figures.cross_validated.mauc > least
