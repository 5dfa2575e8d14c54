import os
import re
import sys

import numpy as np
import pytest
import soundfile
from helpers import cli, mlflow_runs, read_csv, results, small_dcase, sound, sweep


@pytest.mark.parametrize("faults", [0, 1, 3])
def test_few_faults_are_counted_and_never_give_an_auc(tmp_path, faults):
    root, out = tmp_path / "press", tmp_path / "outputs"
    for n in range(32):
        sound(root / f"normal/{n}.wav", n)
    for n in range(faults):
        sound(root / f"anomaly/{n}.wav", 50 + n, tone=700 if n != 1 else None)
    printed = sweep(root, out, "model.frames=5,10") + cli("ensemble")
    assert "it is no accuracy on real faults" in printed
    assert "AUC" not in printed
    assert not [key for run in mlflow_runs(out, "") for key in run.data.metrics if "auc" in key]

    cli("predict", out / "ensemble", root, "--csv", "found.csv")
    flags = {row["file"]: int(row["anomalous"]) for row in read_csv("found.csv")}
    found = [flags[f"press/anomaly/{n}.wav"] for n in range(faults)]
    assert all(found[::2])
    assert (
        re.findall(r"it caught (\d) of (\d)", printed) == [(str(sum(found)), str(faults))][:faults]
    )


def test_one_ten_minute_recording_per_unit_is_enough_for_an_alarm(tmp_path):
    for seed, (unit, tone) in enumerate((("left", 300), ("right", 500))):
        sound(tmp_path / f"pump/{unit}/monday.wav", seed, seconds=600, tone=tone)
    assert "cut 2 long recordings into clips of 10 s" in sweep(
        tmp_path / "pump", tmp_path / "outputs"
    )
    assert "Next: asdsweep predict outputs/ensemble" in cli("ensemble")

    healthy = sound(tmp_path / "new/left/healthy.wav", 7, seconds=200, tone=300)
    assert "ALARM" not in cli("predict", "outputs/ensemble", healthy, "--fail-on-alarm")
    samples = soundfile.read(healthy)[0]
    samples[100 * 16000 :] += 0.02 * np.sin(np.arange(100 * 16000))
    soundfile.write("new/left/failing.wav", samples, 16000)
    with pytest.raises(SystemExit) as stop:
        cli(
            "predict",
            "outputs/ensemble",
            "new/left/failing.wav",
            "--fail-on-alarm",
            "--csv",
            "a.csv",
        )
    assert stop.value.code == 3
    alarms = [row["alarm"] for row in read_csv("a.csv")]
    assert (alarms[:12], alarms[15:]) == (["0"] * 12, ["1"] * 5)

    for n in range(6):
        soundfile.write(f"new/left/short-{n}.wav", samples[-160_000 * (n + 1) :][:160_000], 16000)
    files = sorted(tmp_path.glob("new/left/short-*"))
    assert "No alarm was possible in 6 recordings" in cli("predict", "outputs/ensemble", *files)
    with pytest.raises(SystemExit) as stop:
        cli("predict", "outputs/ensemble", *files, "--fail-on-alarm")
    assert stop.value.code == 4
    assert "ALARM: pump left, at 0:00:00 in new/left/short-5" in cli(
        "predict", "outputs/ensemble", *files, "--sequence"
    )


def test_submit_gives_an_unlabelled_machine_the_best_settings_of_the_others(tmp_path):
    root, out = small_dcase(tmp_path / "data", train_clips=12), tmp_path / "outputs"
    for number, path in enumerate(sorted(root.glob("pump/test/*"))):
        path.rename(path.with_name(f"id_{path.name.split('_')[2]}_{number:08}.wav"))
    sweep(root, out, "C=0,5,10", "data.holdout=0.4")
    printed = cli("submit", "--to", "submission", "--top", "1", "--aggregation", "mae")
    assert re.search(r"pump +other machines +4 +24", printed)
    assert "fan: no additional training set (ID 03, 05)" in printed
    names = {
        f"{k}_{m}_id_{i}.csv"
        for k in ("anomaly_score", "decision_result")
        for m in ("fan", "pump")
        for i in ("00", "01")
    }
    assert {path.name for path in (tmp_path / "submission").iterdir()} == names | {"result.csv"}

    best = max((r for r in results(out) if r.metrics), key=lambda r: r.metrics.mauc).run.params["C"]
    (twin,) = (r for r in results(out) if not r.metrics and r.run.params["C"] == best)
    cli("ensemble", "--run", twin.run.key[:6], "--aggregation", "mae", "--to", "single")
    cli("predict", "single", root / "pump/test", "--csv", "found.csv")
    rows = {row["file"].split("/")[-1]: row for row in read_csv("found.csv") if row["id"] == "01"}
    scores, decisions = (
        dict(
            line.split(",")
            for line in (tmp_path / f"submission/{kind}_pump_id_01.csv").read_text().split()
        )
        for kind in ("anomaly_score", "decision_result")
    )
    assert {n: float(s) for n, s in scores.items()} == pytest.approx(
        {n: float(r["score"]) for n, r in rows.items()}
    )
    assert decisions == {name: row["anomalous"] for name, row in rows.items()}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems don't allow such names")
def test_file_names_in_a_foreign_encoding(tmp_path):
    for n in range(8):
        sound(tmp_path / "press/a.wav", n).rename(
            tmp_path / os.fsdecode(b"press/S\xfcd %d.wav" % n)
        )
    sweep(tmp_path / "press", tmp_path / "outputs")
    cli("ensemble")
    cli("report")
    assert "press/S?d 7.wav" in cli("predict", "outputs/ensemble", "press")
