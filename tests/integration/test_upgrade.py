"""A whole `out` from the first release, with its data and the scores that this release gave.

It has a sweep of every family with its detector, and a second sweep that was stopped after two
of its four epochs. expected.json has the scores of both, the second as it would have ended.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import optuna
import pytest
from helpers import REPO, cli, cli_error, mlflow_client, mlflow_runs, read_csv, results
from optuna.storages.journal import JournalFileBackend

import asdsweep
from asdsweep.runs import migration
from asdsweep.runs.checkpoints import Checkpoints

OUT = Path("outputs")


@pytest.fixture(autouse=True)
def expected(tmp_path):
    shutil.unpack_archive(REPO / "tests/stored/format-1-whole.zip", tmp_path)
    yield json.loads((tmp_path / "expected.json").read_text())
    sys.modules.pop("own_net", None)


def assert_scores(found, expected, tolerance):
    for result, old in zip(found, expected, strict=True):
        for name, scores in old["scores"].items():
            np.testing.assert_allclose(result.scored.scores[name], scores, tolerance, tolerance)


def predicted():
    cli("predict", OUT / "ensemble", "data/pump/test", "--csv", "found.csv")
    return [(r["file"], r["anomalous"], float(r["score"])) for r in read_csv("found.csv")]


def as_released():
    rows = read_csv("predicted.csv")
    return [(r["file"], r["anomalous"], pytest.approx(float(r["score"]), 1e-4)) for r in rows]


def test_every_family_trains_to_the_scores_of_the_first_release(expected):
    cli("run", "-m", "sweep=all", "out=fresh")
    assert_scores(results("fresh"), expected["all"], 2e-3)  # processors round differently


def test_its_detector_gives_the_same_scores_and_flags_and_is_built_again_without_audio():
    assert predicted() == as_released()
    shutil.move("data", "away")
    assert "from 9 runs" in cli("ensemble", "--top", "5", "--selection", "top")
    shutil.move("away", "data")
    assert predicted() == as_released()


def test_every_run_is_there_once_and_none_trains_again(expected, monkeypatch):
    keys = [each["run"] for each in expected["all"]]
    board = cli("leaderboard")
    assert [board.count(key[:6]) for key in keys] == [1] * 9
    assert sorted(set(asdsweep.results().table["run"])) == sorted(keys)
    weights = {path: path.stat().st_ino for path in OUT.glob("runs/*/model.*")}

    printed = cli("run", "-m", "sweep=all")
    assert "Sweep all-8a91cc" in printed
    assert ("3 runs: 0 to train" in printed, "6 runs: 0 to train" in printed) == (True, True)
    assert_scores(results(OUT), expected["all"], 0)
    assert {path: path.stat().st_ino for path in weights} == weights
    assert len(list(OUT.glob("runs/*/references.*"))) == 9

    epochs, write = [], Checkpoints.write
    monkeypatch.setattr(
        Checkpoints, "write", lambda c, s: epochs.append(s[0].epochs) or write(c, s)
    )
    assert "2 runs going on from an earlier epoch" in cli("run", "-m", "sweep=long")
    assert epochs == [3, 4]
    assert_scores(results(OUT), expected["long"], 2e-3)

    keys += [each["run"] for each in expected["long"]]
    tracked = mlflow_runs(OUT)
    assert sorted(run.data.tags["run.key"] for run in tracked) == sorted(keys)
    assert all(mlflow_client(OUT)[0].list_artifacts(run.info.run_id) for run in tracked)
    storage = optuna.storages.JournalStorage(JournalFileBackend("outputs/optuna.journal"))
    assert [study.n_trials for study in optuna.get_all_study_summaries(storage)] == [9, 2]
    assert "from 11 runs" in cli("ensemble")


def test_an_upgrade_that_is_killed_after_any_few_writes_is_repeated(expected, monkeypatch):
    def dying(write):
        def call(*arguments):
            write(*arguments)
            if not next(left):
                raise KeyboardInterrupt

        return call

    for name in ("write_arrays", "write_record", "write_scored", "write_sweep", "remove"):
        monkeypatch.setattr(migration, name, dying(getattr(migration, name)))
    for writes in range(200):
        left = iter(range(writes % 17, -999, -1))
        try:
            cli("leaderboard")
            break
        except SystemExit as stop:
            assert stop.code == 130  # noqa: PT017
    assert 10 < writes < 199
    found = asdsweep.results()
    for old in expected["all"]:
        assert found.scores(old["run"])[[*old["scores"]]].to_dict("list") == old["scores"]


def test_weights_with_a_zeroed_tail_are_noticed_without_a_checksum():
    for path in (*OUT.glob("runs/*/model.*"), *OUT.glob("ensemble/run-*")):
        path.write_bytes(path.read_bytes()[:-8] + bytes(8))
    assert "model.safetensors is damaged. Delete" in cli_error("ensemble")
    assert "is damaged. Copy the detector" in cli_error("predict", OUT / "ensemble", "data")
