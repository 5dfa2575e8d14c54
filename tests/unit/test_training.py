"""Needs only torch and Lightning, and takes in the GPU where there is one."""

import math
from dataclasses import replace

import pytest
import torch
from helpers import all_scores, idcae, random_clips
from torch import nn

from asdsweep.frontends.gaussian import Gaussian
from asdsweep.frontends.wavenet import WaveNet
from asdsweep.training.execution import Execution
from asdsweep.training.fit import fit
from asdsweep.training.hardware import has_compiler
from asdsweep.training.sampler import Sampler, split_validation

CPU = Execution()
gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
compiler = pytest.mark.skipif(not has_compiler(), reason="no C++ compiler")
EAGER = [pytest.param(CPU, id="cpu"), pytest.param(Execution(device="cuda"), id="cuda", marks=gpu)]
COMPILED = [
    pytest.param(Execution(compile=True), id="cpu-compiled", marks=compiler),
    pytest.param(Execution(device="cuda", compile=True), id="cuda-compiled", marks=gpu),
]


def size(module):
    return sum(tensor.numel() for tensor in module.state_dict().values())


def assert_same(first, second):
    assert first.state.losses == pytest.approx(second.state.losses, abs=0)
    torch.testing.assert_close(first.model.state_dict(), second.model.state_dict(), rtol=0, atol=0)


def test_the_papers_parameter_counts():
    network = idcae().network(mels=128, id_count=7, members=1)
    assert [size(part) for part in network.children()] == [175_792, 218_880, 800]
    assert sum(p.numel() for p in network.parameters()) == 393_968


class PlainIdcae(nn.Module):
    """Table 1 in ordinary layers, starting from the weights of `stacked`."""

    def __init__(self, stacked):
        super().__init__()

        def linear(dense):
            layer = nn.Linear(*dense.weight.shape[:0:-1])
            layer.load_state_dict({"weight": dense.weight[0], "bias": dense.bias[0, :, 0]})
            return layer

        def blocks(parts):
            layers = [linear(part[0]) for part in parts]
            norms = [nn.BatchNorm1d(layer.out_features, 1e-3, 0.01) for layer in layers]
            return [m for pair in zip(layers, norms, strict=True) for m in (*pair, nn.ReLU())]

        self.encode = nn.Sequential(*blocks(stacked.encoder))
        self.decode = nn.Sequential(*blocks(stacked.decoder[:-1]), linear(stacked.decoder[-1]))
        self.gamma, self.beta = (
            nn.Sequential(linear(part[0]), nn.Sigmoid(), linear(part[2]))
            for part in (stacked.condition.gamma, stacked.condition.beta)
        )

    def forward(self, x, ids):
        label = nn.functional.one_hot(ids, 3).float()
        return self.decode(self.gamma(label) * self.encode(x) + self.beta(label))


def train_plainly(settings, clips, seed):
    torch.manual_seed(seed)
    plain = PlainIdcae(settings.network(clips.width, 3, 1))
    frames = (clips.frames - clips.frames.mean(0)) / clips.frames.std(0, correction=0)
    adam = torch.optim.Adam(plain.parameters(), eps=1e-7)
    schedule = torch.optim.lr_scheduler.StepLR(adam, settings.decay_every, settings.decay)
    norm = nn.L1Loss() if settings.loss == "mae" else nn.MSELoss()
    curve, biases = [], []
    for epoch in range(settings.epochs):
        losses = []
        for starts, ids, (u, v) in zip(*Sampler(clips, settings, seed).draw(epoch), strict=True):
            x = torch.stack([frames[start : start + 10].flatten() for start in starts])
            match = u < settings.alpha
            labels = torch.where(match, ids, (ids + torch.where(v < 0.5, 1, 2)) % 3)
            loss = norm(plain(x, labels), torch.where(match[:, None], x, settings.C))
            adam.zero_grad()
            loss.backward()
            adam.step()
            losses.append(loss.item())
            biases.append(plain.decode[-1].bias.detach().clone())
        schedule.step()
        curve.append(sum(losses) / len(losses))
    return plain.eval(), frames, curve, biases


@pytest.mark.parametrize("execution", EAGER + COMPILED)
def test_a_member_equals_a_plain_model_trained_alone(execution):
    clips, base = random_clips(), idcae(epochs=3, decay=0.5, decay_every=2)
    members = [base, replace(base, alpha=0.5, C=0.0, loss="mse"), replace(base, alpha=0.9, C=10.0)]
    for settings, fitted in zip(members, fit(members, clips, 7, execution), strict=True):
        plain, frames, curve, _ = train_plainly(settings, clips, 7)
        assert fitted.state.losses == pytest.approx(curve, rel=2e-4)
        windows = torch.stack([frames[start : start + 10].flatten() for start in range(21)])
        expected = (plain(windows, torch.zeros(21, dtype=torch.long)) - windows).abs().mean()
        score = fitted.model.describe_all(clips.to(execution.device))[0]["mae"][0]
        assert score.item() == pytest.approx(expected.item(), rel=1e-3)


@pytest.mark.parametrize("execution", EAGER)
def test_the_seed_decides_the_weights_and_resuming_is_exact(execution):
    clips, members, saved = random_clips(), [idcae(epochs=4), idcae(epochs=4, C=0.0)], []
    whole = fit(members, clips, 0, execution, on_epoch=lambda states: saved.append(list(states)))
    assert [states[0].epochs for states in saved] == [1, 2, 3, 4]
    for again in (
        fit(members, clips, 0, execution),
        fit(members, clips, 0, execution, states=saved[1]),
    ):
        for first, second in zip(whole, again, strict=True):
            assert_same(first, second)
    assert fit(members, clips, 1, execution)[0].state.losses != whole[0].state.losses


@pytest.mark.parametrize("execution", EAGER)
def test_bfloat16_follows_float32(execution):
    members, clips = [idcae(batch_size=128, windows_per_clip=40)], random_clips()
    (exact,) = fit(members, clips, 0, execution)
    (rounded,) = fit(members, clips, 0, replace(execution, precision="bfloat16"))
    assert rounded.state.losses != exact.state.losses
    assert rounded.state.losses == pytest.approx(exact.state.losses, rel=0.01)


def test_a_member_that_diverges_leaves_the_others_alone():
    clips, sound = random_clips(), idcae(loss="mse")
    expected, _ = fit([sound, replace(sound, C=0.0)], clips, 0, CPU)
    found, diverged = fit([sound, replace(sound, C=3e38)], clips, 0, CPU)
    assert not math.isfinite(diverged.state.losses[-1])
    assert_same(found, expected)


def test_diverging_after_a_pause_gives_no_healthy_model():
    clips, settings = random_clips(), idcae(loss="mse", epochs=9, settle=True, windows_per_clip=500)
    (paused,) = fit([settings.briefly(1)], clips, 0, CPU)
    assert paused.state.kept
    (fitted,) = fit([replace(settings, C=3e38)], clips, 0, CPU, states=[paused.state])
    assert fitted.model.describe_all(clips)[0]["mse"].isnan().all()


def test_early_stopping_keeps_the_best_epoch():
    settings = idcae(epochs=60, validation=0.25, patience=2, learning_rate=0.05, alpha=1.0)
    saved = []
    (fitted,) = fit([settings], random_clips(), 0, CPU, on_epoch=lambda s: saved.append(s[0]))
    curve = fitted.state.validation_losses
    best = curve.index(min(curve))
    assert len(curve) == best + 3 < 60
    torch.testing.assert_close(fitted.model.network.state_dict(), saved[best].weights)


def test_an_epoch_draws_so_many_windows_from_within_each_clip():
    clips = random_clips(clips=8)
    draws = Sampler(clips, idcae(windows_per_clip=128), seed=0).draw(0)
    clip = torch.bucketize(draws.starts, clips.starts, right=True) - 1
    assert clip.flatten().bincount().tolist() == [128] * 8
    assert (draws.starts + 10 <= (clips.starts + clips.lengths)[clip]).all()
    assert torch.equal(draws.ids, clips.ids[clip])


def test_few_clips_still_give_an_epoch_its_least_steps():
    settings = idcae(windows_per_clip=2, least_steps=7)
    assert Sampler(random_clips(clips=3), settings, seed=0).steps == 7


def test_an_epoch_of_the_baseline_takes_every_window():
    clips = random_clips()
    starts = Sampler(clips, idcae(windows_per_clip=None, frames=5), seed=0).draw(0).starts
    spans = zip(clips.starts.tolist(), clips.lengths.tolist(), strict=True)
    assert set(starts.flatten().tolist()) == {s + t for s, n in spans for t in range(n - 4)}


def test_validation_takes_from_every_id_that_can_spare_a_clip():
    train, validation = split_validation(random_clips(clips=5), 0.1)
    assert sorted(train.ids.tolist()) == [0, 1, 2]
    assert sorted(validation.ids.tolist()) == [0, 1]


@pytest.mark.parametrize("execution", EAGER)
def test_settling_gives_the_statistics_of_the_final_weights(execution):
    clips = random_clips()
    (settled,) = fit([idcae(settle=True, windows_per_clip=900)], clips, 0, execution)
    model = settled.model.cpu()
    windows = torch.cat([model.scaler(c).unfold(0, 10, 1).mT.flatten(1) for c in clips.clips()])
    dense, norm, _ = model.network.encoder[0]
    variance, mean = torch.var_mean(dense(windows.T)[0], dim=1)
    torch.testing.assert_close(norm.mean, mean, atol=0.06, rtol=0)
    torch.testing.assert_close(norm.variance, variance, atol=0, rtol=0.08)


@pytest.mark.parametrize("execution", EAGER)
def test_settling_averages_the_last_steps_and_leaves_training_alone(execution):
    clips, settings = random_clips(), idcae(epochs=5, windows_per_clip=256, loss="mse")  # 30 steps
    (plain,) = fit([settings], clips, 0, execution)
    (settled,) = fit([replace(settings, settle=True)], clips, 0, execution)
    torch.testing.assert_close(settled.state.weights, plain.state.weights, rtol=0, atol=0)
    expected = torch.stack(train_plainly(settings, clips, 0)[3][-3:]).mean(dim=0)
    found = settled.model.network.decoder[-1].bias.flatten().cpu()
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
    assert (found - plain.state.weights["decoder.4.bias"].flatten()).abs().mean() > 2e-4


@gpu
@pytest.mark.parametrize("compile", [False, True])
def test_a_wavenet_trains_on_a_gpu_as_on_a_cpu(compile):
    sizes = {"frames": 8, "layers": 2, "channels": 16, "bottleneck": 4, "kernel": 3, "heads": 2}
    schedule = {"epochs": 3, "windows_per_clip": 40, "batch_size": 64, "validation": 0.2}
    members, clips = [WaveNet(name="wavenet", loss="mse", **sizes, **schedule)], random_clips()
    (expected,) = fit(members, clips, 0, CPU)
    (found,) = fit(members, clips, 0, Execution(device="cuda", compile=compile))
    assert found.state.validation_losses == pytest.approx(
        expected.state.validation_losses, rel=1e-3
    )
    scores = found.model.describe_all(clips.to("cuda"))
    torch.testing.assert_close(
        scores, expected.model.describe_all(clips), rtol=0.02, atol=0, check_device=False
    )


@gpu
@pytest.mark.parametrize("pooling", ["mean", "rank", "modulation"])
def test_a_gaussian_scores_on_a_gpu_as_on_a_cpu(pooling):
    def scores(device):
        settings = Gaussian(name="gaussian", pooling=pooling, rank_decay=0.9)
        model = settings.build(16, 3).to(device)
        train, new = random_clips(30).to(device), random_clips(seed=1).to(device)
        return all_scores(settings, model, train), all_scores(settings, model, train, new)

    torch.testing.assert_close(
        scores("cuda"), scores("cpu"), rtol=1e-3, atol=1e-3, check_device=False
    )
