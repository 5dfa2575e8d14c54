import json
import os
import struct
import sys

import librosa
import numpy as np
import pytest
import soundfile
from helpers import REAL, needs_real_data, sound

from asdsweep.data.audio import open_audio
from asdsweep.data.source import Folder
from asdsweep.errors import UserError
from asdsweep.features import cache, fill
from asdsweep.features.base import Sound
from asdsweep.features.log_mel import LogMel
from asdsweep.workspace.out import Workspace

DEFAULT = LogMel()


def features(path, recipe=DEFAULT):
    with open_audio(path) as recording:
        sound = Sound(np.concatenate(list(recording.blocks())), recording.rate)
    return recipe.of(sound, recipe.constants()).numpy()


def cached(root, out, recipe=DEFAULT):
    (loaded,) = Folder(root=str(root)).load((), out, 16000)
    problems = fill.fill_caches(out, loaded.table, [recipe], {})
    if problems:
        return problems
    clips = cache.FeatureCache(out, recipe).open(loaded.table).clips()
    return {c.name: frames.numpy() for c, frames in zip(loaded.table.clips, clips, strict=True)}


@pytest.mark.parametrize(
    "recipe", [DEFAULT, LogMel(mels=256), LogMel(n_fft=4096, hop=1024), LogMel(n_fft=1001, hop=333)]
)
def test_every_frame_equals_librosas(tmp_path, recipe):
    path = sound(tmp_path / "a.wav", seconds=1.37, tone=440)
    power = librosa.feature.melspectrogram(
        y=soundfile.read(path)[0],
        sr=16000,
        n_fft=recipe.n_fft,
        hop_length=recipe.hop,
        n_mels=recipe.mels,
        pad_mode="reflect",
    )
    expected = 10 * np.log10(power.T + np.finfo(float).eps)
    np.testing.assert_allclose(features(path, recipe), expected, atol=2e-3)


@needs_real_data
def test_toycar_audio_gives_the_published_log_mels():
    paths = sorted((REAL / "toycar-wav").rglob("*.wav"))
    assert len(paths) == 5
    for path in paths:
        expected = np.load(REAL / "toycar/ToyCar/test" / f"{path.stem}.npy")
        np.testing.assert_allclose(features(path)[50:250], expected, atol=0.04)


@needs_real_data
def test_eight_channels_give_channel_zero():
    (original,) = REAL.glob("valve-*-8ch.wav")
    expected = features(REAL / "mimii/valve/id_00/normal/00000000.wav")
    np.testing.assert_array_equal(features(original), expected)
    assert np.abs(features(original, LogMel(channel=3)) - expected).mean() > 0.5


@pytest.mark.parametrize(
    ("name", "subtype"), [("b.flac", "PCM_16"), ("b.wav", "PCM_24"), ("b.wav", "FLOAT")]
)
def test_depth_and_container_change_nothing(tmp_path, name, subtype):
    original = sound(tmp_path / "a.wav")
    soundfile.write(tmp_path / name, soundfile.read(original)[0], 16000, subtype)
    np.testing.assert_allclose(features(tmp_path / name), features(original), atol=1e-2)


@pytest.mark.parametrize("rate", [8000, 44100, 48000])
def test_other_rates_keep_a_tone_in_its_band(tmp_path, rate):
    found = features(sound(tmp_path / "a.wav", rate=rate, tone=1000)).mean(axis=0)
    expected = features(sound(tmp_path / "b.wav", tone=1000)).mean(axis=0)
    assert found.argmax() == expected.argmax()
    assert found.max() == pytest.approx(expected.max(), abs=0.5)


def test_empty_mel_filters_are_refused():
    with pytest.raises(UserError, match="leaves 24 mel filters empty"):
        LogMel(n_fft=512, mels=256).constants()


def test_a_streamed_header_is_read_whole(tmp_path):
    path = sound(tmp_path / "a.wav")
    expected, data = features(path), bytearray(path.read_bytes())
    data[4:8] = data[40:44] = struct.pack("<I", 0xFFFFFFFF)
    path.write_bytes(data)
    np.testing.assert_array_equal(features(path), expected)


def test_the_cache_reads_each_clip_once_and_notices_changes(tmp_path, monkeypatch):
    root, out = tmp_path / "fan", Workspace.at("out")
    paths = [sound(root / f"{n}.wav", seed=n, seconds=1 + n / 3) for n in range(4)]
    read = []
    monkeypatch.setattr(fill, "open_audio", lambda p: read.append(p) or open_audio(p))
    cached(root, out)
    cached(root, out)
    assert sorted(read) == paths

    before = paths[0].stat()
    sound(paths[0], seed=99)
    os.utime(paths[0], ns=(before.st_atime_ns, before.st_mtime_ns))  # same size, same time
    found = cached(root, out)
    assert read[4:] == [paths[0]]
    for path in paths:
        np.testing.assert_allclose(found[path.name], features(path), atol=1e-4)


@needs_real_data
def test_a_clean_wav_reaches_the_cache_as_librosa_would_have_it(tmp_path):
    for root in (REAL / "mimii/pump/id_00/normal", sound(tmp_path / "p/a.wav", tone=50).parent):
        for name, found in cached(root, Workspace.at("out")).items():
            power = librosa.feature.melspectrogram(
                y=soundfile.read(root / name)[0],
                sr=16000,
                n_fft=1024,
                pad_mode="reflect",
                hop_length=512,
            )
            np.testing.assert_allclose(
                found, 10 * np.log10(power.T + np.finfo(float).eps), atol=5e-3
            )


def test_a_file_that_changes_after_it_was_hashed_poisons_nothing(tmp_path):
    path, out = sound(tmp_path / "fan/a.wav"), Workspace.at("out")
    (loaded,) = Folder(root="fan").load((), out, 16000)
    sound(path, seed=1)
    problems = fill.fill_caches(out, loaded.table, [DEFAULT], {})
    assert "changed while it was read" in problems[str(path)]
    sound(path)
    np.testing.assert_allclose(cached(path.parent, out)["a.wav"], features(path), atol=1e-4)


@pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files")
def test_a_cache_larger_than_memory_opens(tmp_path):
    path, out = sound(tmp_path / "fan/a.wav"), Workspace.at("out")
    cached(path.parent, out)
    os.truncate(cache.FeatureCache(out, DEFAULT).path, 1 << 39)
    path = sound(tmp_path / "fan/b.wav", seed=1)
    np.testing.assert_allclose(cached(path.parent, out)["b.wav"], features(path), atol=1e-4)


def test_rows_of_a_killed_writer_are_not_trusted(tmp_path):
    root, out = tmp_path / "fan", Workspace.at("out")
    sound(root / "a.wav")
    cached(root, out)
    with cache.FeatureCache(out, DEFAULT).path.open("ab") as file:
        file.write(b"half a clip")
    path = sound(root / "b.wav", seed=1)
    np.testing.assert_allclose(cached(root, out)["b.wav"], features(path), atol=1e-4)


def test_precomputed_log_mels_are_a_source_for_their_own_recipe_only(tmp_path):
    root, out = tmp_path / "fan", Workspace.at("out")
    root.mkdir()
    frames = np.random.default_rng(0).normal(size=(20, 64)).astype("f2")
    np.save(root / "a.npy", frames)
    with pytest.raises(UserError, match=r"need a features\.json"):
        cached(root, out)
    recipe = {"sample_rate": 16000, "n_fft": 1024, "hop": 512, "mels": 64}
    (root / "features.json").write_text(json.dumps(recipe), encoding="utf-8-sig")
    with pytest.raises(UserError, match="made with mels=64, so it can't give mels=128"):
        cached(root, out)
    np.testing.assert_array_equal(cached(root, out, LogMel(mels=64))["a.npy"], frames)
    np.save(root / "b.npy", frames.T)
    assert cached(root, out, LogMel(mels=64)) == {
        str(root / "b.npy"): "has the shape (64, 20), not (frames, 64)."
    }
