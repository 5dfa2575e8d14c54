"""Recordings as they really come, and the limits above them."""

import shutil
import sys

import numpy as np
import pytest
import soundfile
from helpers import cli, results, small_dcase, sound, start


def test_a_messy_folder_just_works_and_says_what_it_left_out(tmp_path):
    root = tmp_path / "id_99/Halle 3, Süd [neu]/press"
    for n in range(24):
        unit, rate = ("left", "right")[n % 2], (16000, 44100, 48000)[n % 3]
        sound(root / f"{unit}/Normal/{n}.WAV", n, 1 + n / 20, rate, format="WAV")
    for n in range(5):
        sound(tmp_path / f"faults/{n}.wav", 50 + n, tone=900)
    (root / "left/anomaly").symlink_to(tmp_path / "faults")
    shutil.copy(root / "left/Normal/0.WAV", root / "left/Normal/copy.wav")
    shutil.copy(root / "left/Normal/2.WAV", tmp_path / "faults/mixed up.wav")
    soundfile.write(root / "right/Normal/unplugged.wav", np.zeros(16000), 16000)
    (root / "left/Normal/._0.WAV").write_bytes(b"\0\5")
    sound(root / "__MACOSX/left/Normal/0.wav")
    printed = cli("run", f"data.root={root}", "-m", "data=folder", "model=gaussian", "mels=16")
    assert "left out 1 file with the same sound as another" in printed
    assert "left out 2 files whose sound is there both as normal and as a fault" in printed
    assert "left out 1 clip with no signal" in printed
    assert "the metrics leave out ID right" in printed
    (result,) = results(tmp_path / "outputs")
    assert (result.table.machine, result.table.ids) == ("press", ["left", "right"])
    assert (len(result.table.clips), result.table.anomalous.sum()) == (28, 5)
    assert list(result.metrics.by_id) == ["left"]


def endless_wav(path):
    """Nine hours that take no room on disk."""
    sound(path)
    size = 2 * 16000 * 9 * 3600
    with path.open("r+b") as file:
        for place, value in ((4, size + 36), (40, size)):
            file.seek(place)
            file.write(value.to_bytes(4, "little"))
        file.truncate(size + 44)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory")
@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("machine=pump", "long.wav is too long: this clip may last 8,389 s"),
        ("hop=1 machine=fan sample_rate=48000", "is too long: 96,000 frames"),
        ("n_fft=1000000000", "must be at most 65,536"),
        ("seed=range(1000000000) C=range(1000000000)", "over 10,000 trials"),
    ],
)
def test_past_a_limit_it_refuses_within_a_cap_on_memory_and_time(tmp_path, word, message):
    import resource

    root = small_dcase(tmp_path / "data")
    endless_wav(root / "pump/test/normal_id_00_long.wav")

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (40,) * 2)

    process = start("run", "-m", "data=folder", f"data.root={root}", *word.split(), preexec_fn=cap)
    assert message in process.communicate()[1]
