"""Each built-in stage's numbers are pinned, so they can't change unless its version does.

After raising a version, run this once and commit the new line in stage_outputs.json.
"""

import json
import pkgutil
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import classifier, idcae, random_clips
from torch import nn

from asdsweep import backends, features, frontends, training
from asdsweep.backends.base import cross_fit
from asdsweep.backends.choose import BUILT_IN, built_in, by_target
from asdsweep.errors import UserError
from asdsweep.features.base import Sound
from asdsweep.features.columns import Columns
from asdsweep.features.denoised import Denoised
from asdsweep.features.log_mel import LogMel
from asdsweep.features.samples import Samples
from asdsweep.frontends.columns import Standardised
from asdsweep.frontends.custom import Custom
from asdsweep.frontends.frozen_encoder import Encoder
from asdsweep.frontends.gaussian import Gaussian
from asdsweep.frontends.trained_encoder import TrainedEncoder
from asdsweep.frontends.wavenet import WaveNet
from asdsweep.frontends.weights import new_model
from asdsweep.stages import Stage, stage_class
from asdsweep.training.execution import Execution
from asdsweep.training.fit import fit

PINS = Path(__file__).with_name("stage_outputs.json")


class Own(nn.Linear):
    def __init__(self, mels):
        super().__init__(mels, mels)

    def loss(self, windows):
        return (self(windows) - windows).square()


@pytest.fixture(autouse=True)
def _own_class(monkeypatch):
    monkeypatch.setattr("asdsweep.frontends.own_module.locate", lambda _: Own)


def fronts():
    own = {"name": "own", "module": "Own", "arguments": {}, "frames": 4}
    schedule = {"epochs": 2, "batch_size": 16, "windows_per_clip": 8}
    sizes = {"layers": 2, "channels": 8, "bottleneck": 4, "kernel": 3, "heads": 2, "frames": 8}
    return [
        *(Gaussian(name="g", pooling=p, rank_decay=0.9) for p in ("mean", "rank", "modulation")),
        *(Gaussian(name="g", pooling=p, bands="upper") for p in ("quiet", "loud", "change")),
        Standardised(name="columns"),
        idcae(encoder=(8, 4), decoder=(8,), **schedule),
        WaveNet(name="wavenet", loss="mse", **sizes, **schedule),
        classifier(),
        Custom(loss="mse", conditioned=False, **own, **schedule),
        Encoder(stride=2, **own),
        TrainedEncoder(stride=2, **own, **schedule),
    ]


def summary(*tensors):
    """Sums under fixed random weights, which any change of the values moves."""
    flat = [np.asarray(each, float).ravel() for each in tensors]
    weighed = (each @ np.random.RandomState(0).uniform(0, 1, (len(each), 2)) for each in flat)
    return [float(f"{x:.6g}") for x in np.r_[*weighed, *(each.std() for each in flat)]]


def front_outputs(front):
    clips = random_clips()
    if front.planned_epochs:
        model = fit([front], clips, 0, Execution())[0].model
    else:
        model = new_model(front, 16, 3, 0)
    model.learn(clips)
    scores, vectors = model.describe_all(random_clips(seed=1))
    return summary(vectors.abs(), *scores.values())


def sound_outputs(kind):
    noise, constants = np.random.RandomState(0).normal(0, 0.1, (6000, 1)), kind.constants()
    sounds = Sound(noise, 22050), Sound(np.r_[noise, 0 * noise], 16000)
    return summary(*(kind.of(each, constants).abs() for each in sounds), kind.probe(9, constants))


def backend_outputs(backend):
    vectors = torch.tensor(np.random.RandomState(0).normal(size=(60, 5))).float()
    state, crossed = cross_fit(backend, vectors[:45], (ids := torch.arange(60) % 3)[:45])
    return summary(crossed, backend.score(state, vectors[45:], ids[45:]))


def trainer_outputs():
    """Many steps at a high rate, on a network without ReLU, so that Adam's constants show."""
    own = {"name": "own", "module": "Own", "arguments": {}, "frames": 4, "loss": "mse"}
    schedule = {"epochs": 6, "batch_size": 8, "windows_per_clip": 20, "learning_rate": 0.003}
    front = Custom(conditioned=False, decay=0.9, settle=True, **own, **schedule)
    (fitted,) = fit([front], random_clips(), 0, Execution())
    return summary(fitted.state.losses, fitted.model.network.module.weight.detach().abs())


def pinned_stages():
    """Each stage, and a function that gives its numbers."""
    estimator = by_target("sklearn.neighbors.LocalOutlierFactor", {"n_neighbors": 3})
    return [
        *((kind, sound_outputs) for kind in (LogMel(mels=16), Samples())),
        (Denoised(mels=16, far_channel=1), lambda kind: summary(kind.probe(9, kind.constants()))),
        (Columns(columns=("a", "b")), lambda kind: summary(kind.probe(1, {}))),
        *((front, front_outputs) for front in fronts()),
        *((backend, backend_outputs) for backend in (*map(built_in, BUILT_IN), estimator)),
    ]


def test_no_stage_gives_other_numbers_under_the_same_version():
    found = {f"the trainer, version {training.VERSION}": trainer_outputs()}
    for stage, outputs in pinned_stages():
        name = f"{type(stage).__module__}, version {stage.version}"
        if getattr(stage, "planned_epochs", 0):
            name += f", trainer {training.VERSION}"
        found[name] = found.get(name, []) + outputs(stage)
    pins = json.loads(PINS.read_text())
    changed = [n for n in found.keys() & pins.keys() if found[n] != pytest.approx(pins[n], 2e-4)]
    assert not changed, f"These give other numbers now, so raise their version: {sorted(changed)}"
    if found.keys() - pins.keys():
        lines = [f"{json.dumps(name)}: {pins.get(name, found[name])}" for name in sorted(found)]
        PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        pytest.skip(f"pinned the new versions in {PINS.name}; commit it")


def test_every_built_in_stage_is_pinned():
    def is_stage(module):
        try:
            return "version" in vars(stage_class(module, Stage))
        except UserError:
            return False

    modules = [
        module.name
        for package in (features, frontends, backends)
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    ]
    modules.remove("asdsweep.frontends.pretrained")  # test_pretrained.py holds it to transformers
    assert {type(stage).__module__ for stage, _ in pinned_stages()} == {*filter(is_stage, modules)}
