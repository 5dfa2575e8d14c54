import sys

import pytest
from helpers import QUICK, SMALL_DEMO, cli, cli_error, results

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
"""
WORDS = "run", "model=custom", *QUICK, *SMALL_DEMO, "machine=fan"


def forget():
    for name in ("own_models", "own_layers", "own_copy"):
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
