import base64
import json
import os
import shutil
import socket
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import scipy.signal
import soundfile
from helpers import (
    REAL,
    cli,
    cli_error,
    mlflow_client,
    needs_real_data,
    read_csv,
    shell,
    small_dcase,
    sound,
    sweep,
)

from asdsweep import Detector, UserError


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A detector far from its deleted store, and the scores that the ensemble recorded."""
    base = tmp_path_factory.mktemp("built")
    root = small_dcase(base / "data", train_clips=16, test_clips=10)
    sweep(root, base / "out", "data.holdout=0.4", "mels=64,128", "model.frames=4,10")
    cli("ensemble", "--out", base / "out", "--aggregation", "mae", "--to", base / "mae")
    cli("ensemble", "--out", base / "out")
    client, experiment = mlflow_client(base / "out")
    newest = client.search_logged_models([experiment])[0]
    shutil.copytree(newest.artifact_location.removeprefix("file://"), base / "logged")
    shutil.move(base / "out/ensemble", base / "moved")
    shutil.rmtree(base / "out")
    return base


def recorded(folder):
    rows = [row for path in folder.glob("scores-*.csv") for row in read_csv(path)]
    return {row["file"]: float(row["score"]) for row in rows if row["split"] == "test"}


def predicted(*words):
    cli("predict", *words, "--csv", "found.csv")
    return read_csv("found.csv")


@pytest.mark.parametrize("detector", ["moved", "mae"])
def test_predict_gives_the_recorded_scores_in_any_order(built, detector):
    expected = recorded(built / detector)
    assert len(expected) == 80
    for paths in (built.glob("data/*/test"), sorted(expected, reverse=True)):
        rows = predicted(built / detector, *paths)
        assert {row["file"]: float(row["score"]) for row in rows} == pytest.approx(
            expected, rel=1e-5
        )
    assert [r["anomalous"] for r in rows] == [
        str(int(float(r["score"]) > float(r["threshold"]))) for r in rows
    ]


def test_the_rate_moves_the_threshold_among_the_held_out_clips(built):
    clip = built / "data/fan/test/normal_id_01_00000000.wav"
    held = [r for r in read_csv(built / "moved/scores-fan.csv") if r["split"] == "holdout"]
    pooled, own = (
        sorted(float(r["score"]) for r in held if r["id"] in ids) for ids in (("00", "01"), ("01",))
    )
    for rate, expected in (("0.1", pooled[11]), ("30%", own[4])):
        (row,) = predicted(built / "moved", clip, "--false-alarm-rate", rate)
        assert float(row["threshold"]) == pytest.approx(expected)
    printed = cli("predict", built / "moved", clip, "--false-alarm-rate", "0.01")
    assert "no verdict " in printed
    assert "needs 99 held-out normal clips, and there are 12" in printed


def test_the_logged_model_serves_the_same_scores(built):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    expected = dict(list(recorded(built / "moved").items())[::7])
    rows = [{"name": p, "audio": base64.b64encode(Path(p).read_bytes()).decode()} for p in expected]
    first = Path(rows[0]["name"])
    unit = {"machine": first.parts[-3], "id": first.name.split("_")[2]}
    rows += [unit | {"samples": soundfile.read(first)[0].tolist(), "sample_rate": 16000}]
    rows += [{"name": str(first)}]
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/invocations",
        json.dumps({"dataframe_records": rows}).encode(),
        {"Content-Type": "application/json"},
    )
    serve = "-m", "mlflow", "models", "serve", "-m", built / "logged", "--env-manager", "local"
    server = psutil.Popen([sys.executable, *serve, "--port", str(port)], env=with_scripts_on_path())
    try:
        for _ in range(240):
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.5)
        with urllib.request.urlopen(request, timeout=120) as response:
            *scored, refused = json.load(response)["predictions"]
    finally:
        for process in (*server.children(recursive=True), server):
            process.kill()
    scores = [*expected.values(), expected[str(first)]]
    assert [record["score"] for record in scored] == pytest.approx(scores, rel=1e-5)
    assert "give one of audio" in refused["error"]


def with_scripts_on_path():
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def test_python_scores_paths_and_arrays_alike(built):
    detector, path = (
        Detector.load(built / "moved"),
        built / "data/pump/test/anomaly_id_01_00000002.wav",
    )
    (expected,) = detector.score(path)
    assert (expected.machine, expected.id, expected.seconds) == ("pump", "01", 2)
    floats, integers = (soundfile.read(path, dtype=dtype)[0] for dtype in ("float64", "int16"))
    for samples in (floats, integers, np.c_[floats, 0 * floats]):
        assert detector.score(samples, 16000, machine="pump", id="1") == [expected]
    with pytest.raises(UserError, match=r"not \(samples,\) or \(samples, channels\)"):
        detector.score(floats[None], 16000, machine="pump", id="01")
    with pytest.raises(UserError, match="must lie from -1 to 1"):
        detector.score(integers.astype(float), 16000, machine="pump", id=1)
    with pytest.raises(UserError, match="which machine it is"):
        detector.score(floats, 16000)


def test_a_long_recording_is_scored_in_pieces_and_silence_is_no_signal(built, tmp_path):
    clips = sorted(built.glob("data/fan/test/normal_id_00_*"))[:3]
    parts = [soundfile.read(clip)[0] for clip in clips]
    soundfile.write(
        "long.wav",
        np.concatenate([parts[0], 0 * parts[0], parts[1], parts[0][:16000], parts[2]]),
        16000,
    )
    rows = predicted(built / "moved", "long.wav", "--machine", "fan", "--id", "00", "--plot")
    assert [float(row["start"]) for row in rows] == [0, 2, 4, 6, 7]
    assert (rows[1]["verdict"], rows[1]["score"], rows[1]["anomalous"]) == ("no signal", "", "")
    expected = [recorded(built / "moved")[str(clip)] for clip in clips]
    assert [float(row["score"]) for row in rows[::2]] == pytest.approx(expected, rel=1e-5)
    assert (tmp_path / "plots/long.png").read_bytes().startswith(b"\x89PNG")


def test_bad_files_are_named_and_the_rest_are_scored(built, tmp_path, capsys):
    for name in ("=1+1.wav", "b.wav"):
        sound(tmp_path / name)
    (tmp_path / "a.wav").write_text("not audio")
    sound(tmp_path / "brief.wav", seconds=0.04)
    with pytest.raises(SystemExit) as stop:
        predicted(built / "moved", ".", "gone.wav", "--machine", "fan", "--id", "00")
    assert stop.value.code == 1
    assert [row["file"] for row in read_csv("found.csv")] == ["'=1+1.wav", "b.wav"]
    errors = capsys.readouterr().err
    with pytest.raises(SystemExit):
        predicted(built / "moved", "gone.wav", "--machine", "fan", "--id", "00")
    assert len(read_csv("found.csv")) == 2
    for part in (
        "a.wav is not readable",
        "brief.wav is shorter than a window",
        "gone.wav is not there",
    ):
        assert part in errors


def test_an_unknown_unit_is_an_error_that_lists_the_known(built, tmp_path, capsys):
    assert "no ID '07'. Known: 00, 01." in cli_error("predict", built / "moved", ".", "--id", "07")
    assert "not a detector" in cli_error("predict", tmp_path, ".")
    for name, message in (
        ("fan/test/normal_id_05_0.wav", "no ID '05'. Known: 00, 01."),
        ("fan/valve/test/normal_id_00_0.wav", "no machine 'valve'. Known: fan, pump."),
        ("fan/01/spare/normal/a.wav", "can't tell which ID"),
        ("fan/2027/01/15/a.wav", "can't tell which ID"),
        ("fan/a.wav", "Give its id (--id). Known: 00, 01."),
    ):
        with pytest.raises(SystemExit):
            cli("predict", built / "moved", sound(tmp_path / name))
        assert message in capsys.readouterr().err


def test_predict_starts_without_the_heavy_libraries(built, tmp_path):
    words = ["predict", str(built / "moved"), str(next(built.glob("data/fan/test/*")))]
    code = f"import sys; from asdsweep.cli.main import main; main({words}); print(*sys.modules)"
    loaded = set(shell("-c", code, cwd=tmp_path).split())
    assert "torch" in loaded
    heavy = {
        "hydra",
        "optuna",
        "mlflow",
        "librosa",
        "torchmetrics",
        "pytorch_lightning",
        "matplotlib",
    }
    assert not loaded & heavy


@needs_real_data
def test_a_real_recording_scores_alike_in_any_form(tmp_path):
    sweep(REAL / "mimii", tmp_path / "outputs", "machine=valve", "epochs=3")
    cli("ensemble")
    detector, original = (
        Detector.load("outputs/ensemble"),
        REAL / "mimii/valve/id_00/normal/00000000.wav",
    )
    samples, expected = soundfile.read(original)[0], detector.score(original)[0].score
    soundfile.write("a.flac", samples, 16000)
    soundfile.write("24.wav", samples, 16000, "PCM_24")
    soundfile.write("float.wav", samples, 16000, "FLOAT")
    soundfile.write("48k.wav", scipy.signal.resample(samples, 3 * len(samples)), 48000, "FLOAT")
    for path in (*REAL.glob("valve-*-8ch.wav"), "a.flac", "24.wav", "float.wav"):
        assert detector.score(path, id="00")[0].score == pytest.approx(expected, rel=1e-4)
    assert detector.score("48k.wav", id="00")[0].score == pytest.approx(expected, rel=0.005)
