import csv
import json
import shutil

import numpy as np
import pytest
from helpers import (
    REAL,
    cli,
    cli_error,
    mlflow_client,
    mlflow_runs,
    needs_real_data,
    results,
    small_dcase,
    sweep,
)
from sklearn.metrics import roc_auc_score

ENSEMBLES = "params.model = 'ensemble'"


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    base = tmp_path_factory.mktemp("swept")
    root = small_dcase(base / "data", test_clips=12)
    sweep(root, base / "out", "machine=fan", "model=baseline")
    sweep(root, base / "out", "machine=fan", "alpha=0.5,0.9", "C=0,5,10")
    return base


@pytest.fixture
def out(swept, tmp_path):
    return shutil.copytree(swept / "out", tmp_path / "outputs")


def members(out):
    return json.loads((out / "ensemble/detector.json").read_text())["machines"]["fan"]["members"]


def test_the_papers_protocol_mixes_the_three_best_idcae_runs(out):
    printed = cli("ensemble", "--protocol", "paper")
    ranked = sorted(
        results(out), key=lambda result: (-round(result.metrics.mauc, 6), result.run.key)
    )
    assert [(m["run"], m["aggregation"]) for m in members(out)] == [
        (r.run.key, "mae") for r in ranked[:3]
    ]
    assert sum(member["weight"] for member in members(out)) == pytest.approx(1)

    with open(out / "ensemble/scores-fan.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"]
    figures = [
        roc_auc_score(
            *zip(
                *[(r["anomalous"], float(r["score"])) for r in rows if r["id"] == id], strict=True
            ),
            max_fpr=fpr,
        )
        for id in ("00", "01")
        for fpr in (None, 0.1)
    ]
    (run,) = mlflow_runs(out, ENSEMBLES)
    assert run.data.metrics["mauc/in_sample"] == pytest.approx(np.mean(figures), abs=1e-6)
    assert np.mean(figures) >= ranked[0].metrics.mauc - 1e-6
    for line, metric in (("cross-validated", "mauc"), ("in-sample", "mauc/in_sample")):
        shown = next(text for text in printed.splitlines() if f"Ensemble, {line}" in text)
        assert shown.endswith(f"{100 * run.data.metrics[metric]:.2f}")
    logged = mlflow_client(out)[0].list_artifacts(run.info.run_id)
    assert "detector.json" in [artifact.path for artifact in logged]


def test_the_default_takes_every_run_on_the_last_data_set(out, swept, tmp_path):
    assert "from 7 runs on data" in cli("ensemble")
    assert "from 1 run on data" in cli("ensemble", "--model", "baseline")
    assert len(members(out)) == 1
    assert (out / "ensemble.previous/detector.json").exists()

    sweep(small_dcase(tmp_path / "other", train_clips=5), out, "machine=fan", "C=0,5")
    assert "from 2 runs on other" in cli("ensemble")
    assert "0 to train" in sweep(swept / "data", out, "machine=fan", "alpha=0.5")
    assert "from 7 runs on data" in cli("ensemble")


def test_a_sweep_of_one_machine_keeps_the_others_in_the_detector(out, swept):
    sweep(swept / "data", out, "machine=pump")
    printed = cli("ensemble")
    assert "fan, from 7 runs" in printed
    assert "pump, from 1 run" in printed


def test_a_run_deleted_in_mlflow_stays_out(out):
    cli("ensemble")
    best = members(out)[0]["run"]
    (run,) = mlflow_runs(out, f"tags.`run.key` = '{best}'")
    mlflow_client(out)[0].delete_run(run.info.run_id)
    assert "from 6 runs" in cli("ensemble")
    assert best not in [member["run"] for member in members(out)]


def test_a_lost_store_is_rebuilt_from_the_records(out):
    (out / "mlflow.db").unlink()
    assert "from 7 runs" in cli("ensemble")


@pytest.mark.parametrize("verb", ["ensemble", "leaderboard", "ui"])
def test_with_no_runs_it_says_what_to_run(verb, tmp_path):
    assert "asdsweep run -m alpha=" in cli_error(verb)
    assert not list(tmp_path.iterdir())


@needs_real_data
def test_raw_mimii_audio_goes_all_the_way(tmp_path):
    sweep(REAL / "mimii", tmp_path / "outputs", "C=0,5")
    assert "Average over machines on mimii" in cli("ensemble")
    runs = mlflow_runs(tmp_path / "outputs", ENSEMBLES)
    assert sorted(run.data.params["machine"] for run in runs) == ["pump", "valve"]
