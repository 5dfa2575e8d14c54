"""Source and target clips, from the files to the detector."""

import shutil

import numpy as np
import pytest
from helpers import cli, mlflow_runs, read_csv, results, sound, studies, sweep

from asdsweep import Detector


@pytest.fixture
def root(tmp_path):
    """The target hums at another pitch, and faults at one between the two."""
    for n in range(24):
        domain, tone = ("target", 2000) if n % 4 == 0 else ("source", 500)
        name, label = f"section_00_{domain}", ("normal", "anomaly")[n // 12]
        sound(tmp_path / f"dev/fan/train/{name}_train_normal_{n:04}_vel_{n % 2}.wav", n, tone=tone)
        tested = tmp_path / f"dev/fan/test/{name}_test_{label}_{n:04}.wav"
        sound(tested, 50 + n, tone=1000 if n > 15 else tone)
    return tmp_path / "dev"


def test_domains_and_attributes_reach_the_tables_and_the_detector(root, tmp_path):
    out = tmp_path / "out"
    small = "model.channels=8", "model.least_steps=1", "model.frames=16", "compute.compile=false"
    words = "model=classifier", *small, "aggregation=domains", "mels=16"
    printed = sweep(root, out, *words, "model.attributes=null,true", "ensemble=true")
    assert "ranked by the official score" in printed
    assert "classifier attributes=true" in printed
    assert printed.count("source AUC  target AUC") == 2

    found = results(out)
    assert [each.run.front.settings["class_ids"] for each in found] == [None, [0, 0]]
    cli("leaderboard", "--out", out, "--csv", tmp_path / "board.csv")
    board = read_csv(tmp_path / "board.csv")
    official = sorted((each.metrics.merit for each in found), reverse=True)
    assert [float(row["official"]) for row in board] == pytest.approx(official)
    assert sorted((t.value for t in studies(out)[0].trials), reverse=True) == official
    for figures in (board[0], *(run.data.metrics for run in mlflow_runs(out, ""))):
        assert {"source_auc", "target_auc"} <= figures.keys()

    cli("ensemble", "--out", out, "--run", found[1].run.key)
    row = read_csv(out / "ensemble/scores-fan.csv")[-1]
    nameless = shutil.copy(row["file"], tmp_path / "clip.wav")
    (prediction,) = Detector.load(out / "ensemble").score(nameless)
    assert (row["domain"], prediction.score) == ("target", pytest.approx(float(row["score"]), 1e-3))


def test_a_tables_domain_column_gives_both_aucs_and_two_means(tmp_path):
    rng, lines = np.random.default_rng(0), ["label,domain,a,b"]
    for n in range(130):
        fault, target = n >= 120, n % 5 == 0
        a, b = rng.normal(size=2) + (10 if fault else 20 * target)
        lines.append(f"{int(fault)},{('source', 'target')[target]},{a},{b}")
    (path := tmp_path / "fan.csv").write_text("\n".join(lines))
    data = "data=table", f"data.root={path}", "out=out", "compute.processes=1"
    printed = cli("run", "-m", *data, "model=columns", "aggregation=per_id,domains")
    assert "target AUC" in printed
    assert "official" not in printed
    one_mean, two_means = (each.metrics.by_domain for each in results(tmp_path / "out"))
    assert max(one_mean.values()) < min(two_means.values()) == 1
