"""A bad signal is named, and never judged or learned."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import REAL, cli, cli_error, needs_real_data, read_csv, results
from scipy import signal

from asdsweep import Alarm, AlarmRule, Detector, UserError
from asdsweep.data.source import Folder
from asdsweep.workspace.out import Workspace

RATE = 16000


def hum(seed, seconds=2, whine=0.0):
    instants = np.arange(seconds * RATE) / RATE
    noise = np.random.default_rng(seed).normal(0, 0.02, len(instants))
    tones = 0.05 * np.sin(2 * np.pi * 120 * instants) + whine * np.sin(2 * np.pi * 3100 * instants)
    return noise + tones


def hiss(length):
    return np.random.default_rng(length).normal(0, 1e-4, length)


def dropout(samples):
    return np.r_[samples[:8123], np.zeros(round(0.09 * RATE)), samples[8123 + 1440 :]]


def save(path, samples, rate=RATE):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate)
    return path


def record(root, change=lambda samples: samples, rate=RATE):
    for n in range(16):
        save(root / f"normal/{n}.wav", change(hum(n)), rate)
    for n in range(4):
        save(root / f"anomaly/{n}.wav", change(hum(50 + n, whine=0.01)), rate)
    return root


def fit(root, *words):
    return cli("fit", root, "mels=64", *words)


def status(*words):
    try:
        cli(*words)
    except SystemExit as stop:
        return stop.code
    return 0


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    base = tmp_path_factory.mktemp("hum")
    assert "caught 4 of 4" in fit(record(base / "press"), "--out", base / "out")
    return base / "out/ensemble"


SPOILT = {
    "8 kHz": ("narrow band", lambda x: (signal.resample_poly(x, 1, 2), 8000)),
    "8 kHz, upsampled": (
        "narrow band",
        lambda x: (signal.resample_poly(signal.resample_poly(x, 1, 2), 2, 1), RATE),
    ),
    "overloaded": ("overloaded", lambda x: ((20 * x).clip(-1, 1), RATE)),
    "overloaded, turned down": ("overloaded", lambda x: (x.clip(-0.05, 0.05), RATE)),
    "6 bits": ("low resolution", lambda x: ((32 * x).round() / 32, RATE)),
    "dropout": ("dropout", lambda x: (dropout(x), RATE)),
    "swapped": ("wrong channel", lambda x: (np.c_[x / 300, x], RATE)),
    "stuck": ("no signal", lambda x: (0 * x + x[0], RATE)),
}


@pytest.mark.parametrize("kind", SPOILT)
def test_a_bad_signal_gets_a_verdict_of_its_own_and_no_alarm(detector, kind):
    verdict, spoil = SPOILT[kind]
    samples, rate = spoil(hum(100))
    save("a.wav", np.concatenate([samples] * 10), rate)
    assert status("predict", detector, "a.wav", "--fail-on-alarm", "--csv", "a.csv") == 4
    found = [(row["verdict"], row["anomalous"], row["alarm"]) for row in read_csv("a.csv")]
    assert found == [(verdict, "", "0")] * 10


@pytest.mark.parametrize("kind", SPOILT)
def test_a_bad_signal_is_left_out_of_training_and_of_the_faults(tmp_path, kind):
    verdict, spoil = SPOILT[kind]
    record(tmp_path / "press")
    for name in ("normal/3.wav", "normal/4.wav", "anomaly/0.wav"):
        save(f"press/{name}", *spoil(soundfile.read(f"press/{name}")[0]))
    (loaded,) = Folder(root="press").load((), Workspace.at("out"), RATE)
    found = {clip.place: why for clip, why in loaded.left_out.items()}
    assert found == {f"press/{n}.wav": verdict for n in ("normal/3", "normal/4", "anomaly/0")}


def test_real_faults_and_a_stopped_machine_are_still_judged(detector):
    instants = np.arange(2 * RATE)
    knocks = hum(100) + 1.5 * (instants % 8000 < 3)
    band = signal.sosfilt(signal.butter(12, [2000, 3000], "band", fs=RATE, output="sos"), hum(1))
    for samples in (
        *(0.5 * np.sin(2 * np.pi * hertz * instants / RATE) for hertz in (440, 443.7, 1000)),
        hum(100) + 0.05 * np.sin(2 * np.pi * 7950 * instants / RATE),
        hum(100, whine=0.5),
        knocks.clip(-1, 1),
        hum(100) + 20 * band,
        hiss(2 * RATE),
    ):
        assert Detector.load(detector).score(samples, RATE)[0].verdict == "anomalous"


def test_a_resamplers_roll_off_and_silence_at_the_ends_are_harmless(detector):
    def rolled_off(samples):
        return signal.fftconvolve(samples, signal.firwin(201, 7650, fs=RATE), "same")

    for change in (rolled_off, lambda samples: np.pad(samples, 800)):
        for whine, verdict in ((0, "normal"), (0.02, "anomalous")):
            found = Detector.load(detector).score(change(hum(100, whine=whine)), RATE)
            assert found[0].verdict == verdict


def test_a_fault_that_cant_be_judged_is_not_caught(tmp_path):
    record(tmp_path / "press")
    save("press/anomaly/0.wav", (20 * hum(50, whine=0.01)).clip(-1, 1))
    assert "caught 3 of 4" in fit("press")


def test_an_offset_changes_no_score(detector, tmp_path):
    (clean,) = Detector.load(detector).score(hum(100), RATE)
    for offset in (0.01, -0.3):
        (found,) = Detector.load(detector).score(hum(100) + offset, RATE)
        assert (found.verdict, found.score) == ("normal", pytest.approx(clean.score, abs=0.5))
    offsets = iter(np.resize([0, 0.2, -0.05], 20))
    assert "caught 4 of 4" in fit(record(tmp_path / "press", lambda x: x + next(offsets)))
    (found,) = Detector.load("outputs/ensemble").score(hum(100), RATE)
    assert found.score == pytest.approx(clean.score, abs=2)


def test_a_detector_of_8_khz_files_hears_only_their_band(tmp_path):
    record(tmp_path / "press", lambda x: signal.resample(x, len(x) // 2), 8000)
    save("press/normal/wide.wav", hum(20))
    assert "1 clip with a higher sample rate than the others" in fit("press")
    detector = Detector.load("outputs/ensemble")
    assert sum(each.anomalous for each in detector.score(hum(100, 40), RATE)) <= 6
    assert detector.score(hum(100, whine=0.02), RATE)[0].anomalous


def test_the_microphone_on_another_channel_stops_fit(tmp_path):
    record(tmp_path / "press", lambda samples: np.c_[hiss(len(samples)) * samples[0] * 30, samples])
    assert "Add data.channel=1" in cli_error("fit", "press")
    assert not Path("outputs/ensemble").exists()
    assert "caught 4 of 4" in fit("press", "data.channel=1")


@pytest.mark.parametrize(
    ("odd", "words", "named"),
    [
        (hum(3, whine=0.3), (), "unlike all other normal clips"),
        (dropout(hum(3)), (), "with a dropout"),
        (hum(3) + 0.3 * np.sin(np.arange(2 * RATE) / 3), ("data.keep_odd=true",), "really normal?"),
    ],
    ids=["tone", "dropout", "kept"],
)
def test_one_odd_training_clip_is_named_and_blinds_nothing(tmp_path, odd, words, named):
    record(tmp_path / "press")
    save("press/normal/3.wav", odd)
    printed = fit("press", *words)
    (line,) = (line for line in printed.splitlines() if named in line)
    assert "press/normal/3.wav" in line
    assert "caught 4 of 4" in printed


def test_a_microphone_that_dies_is_no_pass(detector):
    save("a.wav", np.r_[hum(100, 16), np.zeros(600 * 2 * RATE)])
    assert status("predict", detector, "a.wav", "--fail-on-alarm") == 4
    save("a.wav", np.r_[hum(100, 16), np.zeros(2 * RATE), hum(101, 16)])
    assert status("predict", detector, "a.wav", "--fail-on-alarm") == 0


def test_a_fault_before_a_file_is_cut_off_still_alarms(detector, capsys):
    os.truncate(save("a.wav", hum(100, 40, whine=0.02)), 30 * 2 * RATE)
    assert status("predict", detector, "a.wav", "--fail-on-alarm") == 3
    assert "a.wav is cut off" in capsys.readouterr().err


@needs_real_data
def test_each_odd_file_is_scored_to_its_end(detector):
    printed = cli("predict", detector, REAL / "odd-files", "--csv", "a.csv")
    assert "12s-header-says-2s.wav is longer than its header says" in printed
    ends = {
        Path(row["file"]).name: float(row["start"]) + 2 for row in read_csv("a.csv") if row["score"]
    }
    assert ends == {p.name: int(p.name.split("s-")[0]) for p in (REAL / "odd-files").iterdir()}


@needs_real_data
@pytest.mark.parametrize("name", ["mimii", "drone", "compressor/first-days"])
def test_clean_real_recordings_lose_no_clip(name):
    for loaded in Folder(root=str(REAL / name)).load((), Workspace.at("out"), RATE):
        assert not loaded.left_out
        assert not any(clip.offset for clip in loaded.table.clips)


def test_a_sequence_is_in_natural_order_also_from_a_shell(detector):
    names = [save(f"day/x_{n}.wav", hum(n)) for n in (1, 2, 10)]
    for paths in (["day"], sorted(names)):
        cli("predict", detector, *paths, "--sequence", "--csv", "a.csv")
        assert [row["file"] for row in read_csv("a.csv")] == names


def test_an_unreadable_folder_is_named_and_the_rest_are_scored(detector, monkeypatch, capsys):
    def scandir(folder, real=os.scandir):
        if Path(folder).name == "a":  # root can read any folder
            raise PermissionError(13, "Permission denied")
        return real(folder)

    for name in ("day/a/1.wav", "day/b/2.wav"):
        save(name, hum(100))
    monkeypatch.setattr(os, "scandir", scandir)
    assert status("predict", detector, "day", "--csv", "a.csv") == 1
    assert [row["file"] for row in read_csv("a.csv")] == ["day/b/2.wav"]
    assert "can't read the folder day/a: Permission denied" in capsys.readouterr().err
    assert "can't read the folder day/a" in cli_error("fit", "day")


def test_units_are_found_again_by_their_paths(tmp_path):
    units = {
        "north/pumps/id_00": "north_00",
        "south/pumps/id_00": "south_00",
        "north/pumps/id_02": "02",
        "north/pumps/id_01": "01",
        "north/pumps/左": "左",
    }
    for seed, unit in enumerate(units):
        for n in range(3):
            save(f"plant/{unit}/{n}.wav", hum(10 * seed + n))
    assert "nothing counts as a fault" in fit("plant")
    units |= {"live/id_01/2026/03/02": "01", "live/id_01/03/02": "01", "live/02/2026-03-01": "02"}
    for folder, id in units.items():
        assert Detector.load("outputs/ensemble").score(save(f"{folder}/x.wav", hum(99)))[0].id == id
    command = [sys.executable, "-m", "asdsweep", "predict", "outputs/ensemble", "north/pumps/左"]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert (done.returncode, b"pumps \\u5de6" in done.stdout) == (0, True)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems don't allow such names")
def test_a_latin_1_machine_works_and_a_renamed_one_counts_once(tmp_path):
    record(tmp_path / "plant/old/left")
    shutil.copytree("plant/old", os.fsdecode(b"plant/S\xfcd"))
    fit("plant")
    assert [*Detector.load("outputs/ensemble").machines] == ["S\\xfcd", "old"]
    os.rename("plant/old", "plant/new")
    fit("plant", "machine=new")
    cli("ensemble")
    assert sorted(Detector.load("outputs/ensemble").machines) == ["S\\xfcd", "new"]
    assert "S\\xfcd left" in cli("predict", "outputs/ensemble", os.fsdecode(b"plant/S\xfcd"))
    assert results(tmp_path / "outputs")[0].table.machine == "new"


@pytest.mark.parametrize(
    "call",
    [
        lambda _: Detector.load(None),
        lambda _: Detector.load("a\0b"),
        lambda _: Detector.load("x" * 5000),
        lambda d: d.score("x" * 5000),
        lambda d: d.score("."),
        lambda d: d.score(None, RATE),
        lambda d: d.score(3, RATE),
        lambda d: d.score([], RATE),
        lambda d: d.score([[1], [2, 3]], RATE),
        lambda d: d.score(hum(1) * np.nan, RATE),
        lambda d: d.score(hum(1)[:9], RATE),
        lambda d: d.score(hum(1), "16k"),
        lambda d: d.score(hum(1), np.nan),
        lambda d: d.score(hum(1), RATE, machine=3),
        lambda d: d.score(hum(1), RATE, false_alarm_rate="5%"),
        lambda d: d.score(hum(1), RATE, alarm=AlarmRule()),
        lambda d: d.thresholds("other"),
        lambda _: AlarmRule("6", 8),
        lambda _: AlarmRule(1.5, 8),
        lambda _: Alarm((6, 8)),
    ],
)
def test_python_raises_only_user_errors(detector, call):
    with pytest.raises(UserError):
        call(Detector.load(detector))
