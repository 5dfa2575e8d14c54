"""Tables as a source: users' own vectors, and lists of files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cli, cli_error, read_csv, results, sound
from sklearn.covariance import OAS

from asdsweep import Detector, UserError


def vectors(rows, seed, shift=0):
    """Three units of two machines, with columns in very different units."""
    values = np.random.default_rng(seed).normal(size=(rows, 3)) + np.array([shift, 0, 0])
    table = pd.DataFrame((values * [1e-3, 1, 1e4]).round(7), columns=["rms", "crest", "speed"])
    table["crest"] += 5 * (np.arange(rows) % 3)
    machines = np.resize(["pump", "pump", "fan/1"], rows)
    return table.assign(machine=machines, id=np.resize(["00", "left", "00"], rows), note="x")


def predicted(*words):
    cli("predict", *words, "--csv", "found.csv")
    return read_csv("found.csv")


def test_vectors_are_fitted_and_answered_in_the_order_of_their_rows(tmp_path):
    vectors(150, 0).to_csv("train.csv", index=False)
    test = pd.concat([vectors(60, 1), vectors(9, 2, shift=8)], ignore_index=True)
    test[test.columns[::-1]].to_csv("test.csv")
    printed = cli("fit", "train.csv")
    assert "have 3 columns: rms, crest, speed." in printed
    rows = predicted("outputs/ensemble", "test.csv")
    assert [(r["machine"], r["id"]) for r in rows] == [
        *zip(test["machine"], test["id"], strict=True)
    ]
    assert [r["anomalous"] for r in rows[60:]] == ["1"] * 9
    assert sum(r["anomalous"] == "1" for r in rows[:60]) <= 14

    detector, scores = Detector.load("outputs/ensemble"), [float(row["score"]) for row in rows]
    assert [each.score for each in detector.score("test.csv")] == scores
    assert detector.score(test.iloc[0], machine="pump", id="00")[0].score == scores[0]
    for bad in ([1, 2], {"rms": 1}, sound(tmp_path / "a.wav"), [1, 2, np.nan]):
        with pytest.raises(UserError):
            detector.score(bad, machine="pump", id="00")
    assert "--csv would overwrite" in cli_error(
        "predict", "outputs/ensemble", "test.csv", "--csv", "test.csv"
    )
    assert "Use model=columns" in cli_error("run", "data=table", "data.root=train.csv")
    cli("report")
    assert "--plot needs a detector" in cli_error(
        "predict", "outputs/ensemble", "test.csv", "--plot"
    )
    cli("fit", "train.csv", "backend._target_=pyod.models.knn.KNN", "--out", "knn")
    members = Detector.load("knn/ensemble").manifest.machines["pump"].members
    assert [member.aggregation for member in members] == ["pyod.KNN"]

    saved = vectors(150, 0).to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    Path("sheet.csv").write_text(saved.replace("\r\n", "\r\n;;;;;\r\n", 9), "utf-8-sig")
    assert "0 to train" in cli("fit", "sheet.csv")
    test.to_parquet("test.parquet")
    assert [float(r["score"]) for r in predicted("outputs/ensemble", "test.parquet")] == scores


def test_the_score_is_the_mahalanobis_distance_of_the_standardised_columns():
    table = vectors(90, 0).drop(columns=["machine", "id"])
    table.assign(split=["train"] * 80 + ["test"] * 10).to_csv("a.csv", index=False)
    cli("run", "model=columns", "data=table", "data.root=a.csv", "data.holdout=0")
    values = table[["rms", "crest", "speed"]].to_numpy()
    values = (values - values[:80].mean(axis=0)) / values[:80].std(axis=0)
    found = results("outputs")[0].scored.scores["mahalanobis"]
    np.testing.assert_allclose(found[80:], OAS().fit(values[:80]).mahalanobis(values[80:]), 1e-4)


def test_a_recording_is_never_parted_and_an_unlabelled_row_never_learned():
    table = vectors(120, 0).drop(columns=["machine", "id"])
    table.assign(recording=np.arange(120) % 12, label=["ok"] * 110 + [""] * 10).to_csv("a.csv")
    cli("run", "model=columns", "data=table", "data.root=a.csv")
    clips = results("outputs")[0].table.clips
    assert [clip.split for clip in clips if clip.anomalous is None] == ["test"] * 10
    assert len({(c.recording, c.split) for c in clips if c.anomalous is False}) == 12


def test_a_list_of_files_gives_the_detector_of_the_same_clips_in_folders(tmp_path):
    lines = ["path;id;label"]
    for n in range(28):
        unit, label = ("a", "b")[n % 2], "anomaly" if n >= 22 else "normal"
        for folder in (f"press/{unit}/{label}", "lists/any where"):
            sound(tmp_path / f"{folder}/{n}.wav", n, tone=900 * (n >= 22))
        lines.append(f"any where\\{n}.wav;{unit};{label}")
    Path("lists/press.csv").write_text("\n".join(lines))
    cli("fit", "press", "mels=16")
    assert "0 to train, 0 to rescore" in cli("fit", "lists/press.csv", "mels=16")
    rows = predicted("outputs/ensemble", "lists/press.csv")
    assert [(Path(r["file"]).stem, r["id"]) for r in rows] == [
        (str(n), "ab"[n % 2]) for n in range(28)
    ]
    assert [row["anomalous"] for row in rows[22:]] == ["1"] * 6
