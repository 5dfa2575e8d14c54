"""`fit`, and sweeps that mix the families."""

import json

import numpy as np
import pytest
from helpers import (
    REAL,
    cli,
    cli_error,
    mlflow_runs,
    needs_real_data,
    read_csv,
    results,
    small_dcase,
    sound,
)

from asdsweep import Detector


def machine(folder, name):
    return json.loads((folder / "detector.json").read_text())["machines"][name]


def test_fit_makes_a_detector_with_verdicts_from_a_dozen_clips(tmp_path):
    for n in range(12):
        sound(tmp_path / f"Presse, Süd/{n}.wav", n)
    printed = cli("fit", "Presse, Süd", "--out", "my out", "mels=32")
    assert "Next: asdsweep predict 'my out/ensemble' FILE_OR_FOLDER" in printed
    assert "Next: asdsweep ensemble" not in printed
    assert len(*machine(tmp_path / "my out/ensemble", "Presse, Süd")["normals"].values()) == 12
    detector = Detector.load(tmp_path / "my out/ensemble")
    assert detector.score(sound(tmp_path / "odd.wav", 99, tone=2000))[0].verdict == "anomalous"
    flags = [detector.score(sound(tmp_path / "new.wav", 100 + n))[0].anomalous for n in range(60)]
    assert np.mean(flags) < 0.25
    (brief,) = detector.score(sound(tmp_path / "brief.wav", 98, seconds=0.3))
    assert (brief.verdict, brief.score > 80) == ("no verdict", True)
    assert "no verdict on a clip under 0.8 s" in cli("predict", "my out/ensemble", "brief.wav")
    members = machine(tmp_path / "my out/ensemble", "Presse, Süd")["members"]
    assert [member["aggregation"] for member in members] == ["centres"] * 4
    assert [member["weight"] for member in members] == [0.5, 0.25, 0.125, 0.125]
    assert "0 to train" in cli("fit", "Presse, Süd", "--out", "my out", "mels=32", "seed=7")
    assert "is not KEY=VALUE" in cli_error("fit", "a", "b")


def test_clips_cut_from_a_training_recording_set_no_threshold(tmp_path):
    sound(tmp_path / "press/day.wav", seconds=40)
    cli("fit", "press", "data.clip_seconds=1", "mels=32")
    held = len(results(tmp_path / "outputs")[0].table.rows("holdout"))
    assert len(machine(tmp_path / "outputs/ensemble", "press")["normals"]["press"]) == held == 12


def test_the_portfolio_saves_a_detector_first_and_every_family_is_a_run_like_any(tmp_path):
    root, out = small_dcase(tmp_path / "data"), tmp_path / "outputs"
    (tmp_path / "sweeps").mkdir()
    (tmp_path / "sweeps/brief.yaml").write_text(
        "defaults: [best, _self_]\n"
        "hydra: {sweeper: {steps: {classifier: {model.least_steps: 3}, "
        "idcae: {+model.least_steps: 2}, wavenet: {+model.least_steps: 2}}}}"
    )
    words = "sweep=brief", "data=folder", f"data.root={root}", "machine=fan", "epochs=1", "mels=32"
    printed = cli("run", "-m", *words)
    assert printed.index("Saved a first detector") < printed.index("10 runs: 10 to train")
    first = machine(out / "ensemble", "fan")["members"]
    assert {member["front"]["settings"]["name"] for member in first} == {"gaussian"}
    order = [r.run.params["model"] for r in sorted(results(out), key=lambda r: r.training.finished)]
    assert list(dict.fromkeys(order)) == ["gaussian", "idcae", "classifier", "wavenet"]
    assert all(
        "auc/nearest" in r.data.metrics for r in mlflow_runs(out, "params.model = 'gaussian'")
    )

    for model, aggregation in (("gaussian", "nearest"), ("classifier", "confidence")):
        printed = cli("ensemble", "--model", model, "--aggregation", aggregation)
        assert "95% interval of the cross-validated mAUC" in printed
        cli("predict", out / "ensemble", root / "fan/test", "--csv", "scores.csv")
        recorded = {row["file"]: row["score"] for row in read_csv(out / "ensemble/scores-fan.csv")}
        for row in read_csv("scores.csv"):
            expected = float(recorded[str(tmp_path / row["file"])])
            assert float(row["score"]) == pytest.approx(expected, rel=1e-4)
    cli("report", "--model", "classifier")
    assert "Reconstructions" in (out / "report.html").read_text()
    assert "Saved a first detector" not in cli("run", "-m", *words)


@needs_real_data
def test_fit_on_toycar(tmp_path):
    cli("fit", REAL / "toycar")
    (run,) = mlflow_runs(tmp_path / "outputs", "params.model = 'ensemble'")
    figures = run.data.metrics
    assert figures["auc"] > 0.98
    assert figures["pauc"] > 0.92
    assert figures["mauc/low"] < figures["mauc"] < figures["mauc/high"]
