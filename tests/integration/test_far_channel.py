"""Two microphones, on mixtures that are made here."""

import numpy as np
import pytest
import soundfile
import torch
from helpers import cli, cli_error, results, sound
from scipy.signal import lfilter

from asdsweep import Detector
from asdsweep.errors import UserError
from asdsweep.features.base import Sound
from asdsweep.features.denoised import Denoised
from asdsweep.features.log_mel import LogMel
from asdsweep.features.precomputed import as_log_mel

RATE = 16000


def sweeping(root, out):
    model = "model=gaussian", "mels=32", "compute.processes=1"
    return "run", "-m", "data=folder", f"data.root={root}", f"out={out}", *model


def mixture(seed, fault=False, noise=1.0, leak=0.7):
    """Each clip's noise has its own colour, level, swell and direction. A fault is a faint band."""
    rng, steps = np.random.default_rng(seed), np.arange(2 * RATE)

    def resonance(angle):
        ringing = lfilter([1], [1, -1.8 * np.cos(angle), 0.81], rng.standard_normal(len(steps)))
        return ringing / ringing.std()

    machine = 0.002 * (rng.standard_normal(len(steps)) + 0.7 * fault * resonance(1))
    swell = 1 + np.sin(steps / rng.uniform(500, 3000))
    passing = noise * rng.uniform(0.002, 0.02) * swell * resonance(rng.uniform(0.2, 2))
    near = machine + leak * np.roll(passing, rng.integers(-8, 9))
    return np.stack([near, 0.2 * np.roll(machine, 20) + passing], axis=1)


def write(root, count, **how):
    for n in range(count):
        fault = n % 4 == 3
        path = root / f"fan/{'anomaly' if fault else 'normal'}/{n}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, mixture(n, fault, **how), RATE)
    return root


def test_it_beats_the_near_channel_alone(tmp_path):
    root, out = write(tmp_path / "data", 80), tmp_path / "out"
    printed = cli(*sweeping(root, out), "data.far_channel=null,1", "data.test_share=0.3")
    alone, both = (each.metrics.auc for each in results(out))
    assert both > max(0.95, alone + 0.15)
    assert "gaussian far_channel=1" in printed


@pytest.mark.parametrize("far_gain", [0, 1])
def test_without_noise_it_is_the_plain_log_mel(far_gain):
    clip, plain = Sound(mixture(0, noise=0) * [1, far_gain], RATE), LogMel(mels=32)
    denoised, constants = Denoised(mels=32, far_channel=1), plain.constants()
    torch.testing.assert_close(denoised.of(clip, constants), plain.of(clip, constants))


def test_a_loud_far_channel_is_no_wrong_channel_and_a_mono_file_is_refused(tmp_path):
    root, out = write(tmp_path / "data", 16, noise=5, leak=0.01), tmp_path / "out"
    folder = sweeping(root, out)
    assert "probably there" in cli_error(*folder)
    soundfile.write(root / "fan/anomaly/loud.wav", mixture(99, leak=0) * [0.1, 20], RATE)
    cli(*folder, "data.far_channel=1", "ensemble=true")
    assert len(results(out)[0].table.clips) == 17

    detector = Detector.load(out / "ensemble")
    assert detector.score(mixture(99, leak=0) * [0.1, 20], RATE)[0].problem is None
    with pytest.raises(UserError, match="no channel 1 for the far microphone"):
        detector.score(mixture(99)[:, 0], RATE)
    sound(root / "fan/anomaly/mono.wav", seconds=2)
    error = cli_error(*folder, "data.far_channel=1")
    assert "mono.wav has no channel 1 for the far microphone" in error


def test_it_needs_two_different_channels_of_audio():
    assert "not the near" in cli_error("run", "data.far_channel=0")
    with pytest.raises(UserError, match="Give the audio"):
        as_log_mel(Denoised(far_channel=1))
