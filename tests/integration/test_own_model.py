import sys

import pytest
from helpers import QUICK, SMALL_DEMO, cli, cli_error, results

import asdsweep
from asdsweep.workspace.records import read_arrays

MODELS = """
import torch
from torch import nn
from own_layers import ACTIVATION

class Conditioned(nn.Module):
    def __init__(self, mels, ids):
        super().__init__()
        self.id = nn.Embedding(ids, mels)
        self.layers = nn.Sequential(nn.BatchNorm1d(10), ACTIVATION, nn.Linear(mels, mels))
    def forward(self, x, ids):
        return self.layers(x + self.id(ids)[:, None])

class Strided(Conditioned):
    def __init__(self, mels, ids, stride=1):
        super().__init__(mels, ids)
        assert stride == 3

class Flat(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.ones(()))
    def forward(self, x):
        return self.gain * x.view(len(x), -1)

class Loaded(nn.Module):
    def __init__(self, mels):
        super().__init__()
        self.norm, self.layer = nn.BatchNorm1d(mels), nn.Linear(mels, 4)
        self.norm.running_mean.fill_(float(open("mean.txt").read()))
    def train(self, mode=True):
        super().train(mode)
        self.norm.eval()
    def forward(self, x):
        import own_late
        return own_late.GAIN * self.layer(self.norm(x.mean(dim=1)))
    def loss(self, x):
        return self(x).square()

class Mean:
    def fit(self, vectors):
        self.mean = vectors.mean(axis=0)
    def score_samples(self, vectors):
        return -abs(vectors - self.mean).sum(axis=1)
"""
WORDS = "run", "model=custom", *QUICK, *SMALL_DEMO, "machine=fan"


def forget():
    for name in ("own_models", "own_layers", "own_copy", "own_late"):
        sys.modules.pop(name, None)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "own_models.py").write_text(MODELS)
    (tmp_path / "own_layers.py").write_text("from torch import nn\nACTIVATION = nn.ReLU()")
    yield
    forget()


def test_a_model_that_takes_ids_is_conditioned_and_keyed_by_its_helpers(tmp_path):
    assert "2 to train" in cli(*WORDS, "-m", "model._target_=own_models.Conditioned", "C=0,10")
    low, high = results(tmp_path / "outputs")
    assert high.training.losses[0] > low.training.losses[0] + 10  # a quarter of the targets are 10
    cli("ensemble")
    (tmp_path / "own_layers.py").write_text("from torch import nn\nACTIVATION = nn.Sigmoid()")
    forget()
    assert "has changed since training" in cli_error("predict", "outputs/ensemble", "a.wav")


def test_an_encoder_is_keyed_by_its_late_imports_and_weights_and_keeps_frozen_layers(tmp_path):
    words = *WORDS, "model=encoder", "model._target_=own_models.Loaded", "ensemble=true"
    words = [word for word in words if word != "model=custom"]
    for gain, mean, expected in ((1, 7, 1), (1, 7, 0), (2, 7, 1), (2, 8, 1)):
        (tmp_path / "own_late.py").write_text(f"GAIN = {gain}" + "#" * gain)
        (tmp_path / "mean.txt").write_text(str(mean))
        forget()
        assert f"1 run: {expected} to train" in cli(*words)
    weights = read_arrays(results(tmp_path / "outputs")[0].folder.weights)[0]
    assert set(weights["network.norm.running_mean"]) == {8}


def test_editing_a_back_end_drops_only_its_own_scores(tmp_path):
    words = *WORDS[2:], "backend._target_=own_models.Mean"
    cli("run", *words)
    (tmp_path / "own_models.py").write_text(MODELS.replace("-abs(", "-2 * abs("))
    forget()
    cli("run", *words[2:], "model=gaussian")
    table = asdsweep.results().table
    assert set(table["model"]) == {"idcae", "gaussian"}
    assert table.query("aggregation == 'own_models.Mean'")["model"].tolist() == ["gaussian"]


def test_classes_of_one_name_stay_apart(tmp_path):
    (tmp_path / "own_copy.py").write_text(MODELS)
    targets = "model._target_=own_models.Strided,own_copy.Strided"
    cli(*WORDS, "-m", targets, "+model.arguments.stride=3")
    assert "from 2 runs" in cli("ensemble")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("model._target_=own_models.Strided", "as +model.arguments.stride=VALUE"),
        ("", "needs your class"),
        ("model._target_=nowhere.Net", "can't import _target_ 'nowhere.Net'"),
        ("model._target_=own_models.ACTIVATION", "is no nn.Module"),
        ("model._target_=own_models.Flat +model.width=3", "unexpected keyword argument 'width'"),
        ("model._target_=own_models.Flat", "(512, 10, 128), but gave (512, 1280)"),
    ],
)
def test_a_mistake_is_named(words, message):
    assert message in cli_error(*WORDS, *words.split())
