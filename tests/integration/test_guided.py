"""Sweeps that labels steer: halving and searches."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from helpers import cli, mlflow_runs, results, small_dcase, sound, studies, sweep, table_of

from asdsweep.ensemble.select import Rules, select
from asdsweep.runs.checkpoints import Checkpoints
from asdsweep.runs.guide import guiding, guiding_figure
from asdsweep.runs.rungs import read_rungs
from asdsweep.runs.sweeps import read_sweeps
from asdsweep.workspace.out import Workspace

TINY = "machine=fan", "model.encoder=[16]", "model.decoder=[16]", "model.frames=4", "mels=32"
GRID = (*TINY, "alpha=0.5,0.75,0.9,0.95", "C=0,2,5,10", "epochs=17", "compute.cohort_size=1")
LEFT_OUT = "leave out the third of the clips"


def test_halving_finishes_the_best_and_a_full_sweep_continues_the_rest(tmp_path):
    root, out = small_dcase(tmp_path / "data"), tmp_path / "outputs"
    printed = sweep(root, out, *GRID, "halving=true")
    for stage in ("16 runs up to epoch 2: 16 to", "4 runs up to epoch 5: 4 to", "3 runs: 3 to"):
        assert stage in printed
    entries = read_sweeps(Workspace(out))[-1].entries
    rungs = {
        entry.run.key: read_rungs(Workspace(out), entry.run.key, entry.table) for entry in entries
    }
    promoted, others = ([r[0].figure for r in rungs.values() if len(r) == n] for n in (2, 1))
    assert min(promoted) >= max(others)
    runs = mlflow_runs(out)
    states = Counter(
        (r.info.status, r.data.tags.get("pruned_at_epoch"), "auc" in r.data.metrics) for r in runs
    )
    assert states == {
        ("KILLED", "2", False): 12,
        ("KILLED", "5", False): 1,
        ("FINISHED", None, True): 3,
    }
    assert Counter(trial.state.name for trial in studies(out)[0].trials) == {
        "PRUNED": 13,
        "COMPLETE": 3,
    }
    printed = cli("ensemble")
    assert "from 3 runs" in printed
    assert LEFT_OUT in printed
    assert "3 runs: 0 to train" in sweep(root, out, *GRID, "halving=true")
    assert len(studies(out)[0].trials) == 16

    assert Counter(path.stem for path in out.glob("checkpoints/*/*")) == {"2": 12, "5": 1}
    sweep(root, out, *GRID)
    assert [(r.info.status, "pruned_at_epoch" in r.data.tags) for r in mlflow_runs(out)] == [
        ("FINISHED", False)
    ] * 16
    assert LEFT_OUT not in cli("ensemble")
    sweep(root, tmp_path / "whole", *GRID)
    for continued, whole in zip(results(out), results(tmp_path / "whole"), strict=True):
        assert continued.folder.weights.read_bytes() == whole.folder.weights.read_bytes()


def test_halving_names_a_diverged_run_and_ranks_no_run_by_a_later_epoch(tmp_path):
    root, out = small_dcase(tmp_path / "data"), tmp_path / "outputs"
    words = *TINY, "loss=mse", "C=0,1,2,3,4,5,6,7,8,9,10,11,12,3e38", "epochs=17", "halving=true"
    for _ in range(2):
        with pytest.raises(SystemExit, match=r"1 run diverged: fan idcae C=3e\+38"):
            sweep(root, out, *words)
        sound(root / "fan/test/normal_id_00_new.wav")
    (run,) = mlflow_runs(out, "params.C = '3e+38'")
    assert run.info.status == "FAILED"
    rungs = [json.loads(path.read_text()) for path in out.glob("rungs/*/*")]
    assert all(len(rung["losses"]) <= rung["epoch"] for rung in rungs)


def test_members_that_another_sweep_took_further_lose_no_epoch(tmp_path, monkeypatch):
    root, words = small_dcase(tmp_path / "data"), (*TINY, "epochs=6")
    written, write = [], Checkpoints.write

    def stop_at(epoch):
        def watched(self, states):
            write(self, states)
            written.extend(state.epochs for state in states)
            if states[0].epochs == epoch:
                raise KeyboardInterrupt

        monkeypatch.setattr(Checkpoints, "write", watched)

    for grid, epoch in (("C=0,5", 2), ("C=0", 5)):
        stop_at(epoch)
        with pytest.raises(SystemExit):
            sweep(root, "out", *words, grid)
    stop_at(None)
    sweep(root, "out", *words, "C=0,5")
    assert sorted(written) == sorted([1, 2, 3, 4, 5, 6] * 2)


def test_with_one_fault_for_each_id_stand_ins_guide():
    table = table_of(np.arange(25) % 5, ["test"] * 25, np.arange(25) < 5)
    assert table.measurable
    assert not guiding(table).any()


def test_a_search_stays_in_bounds_and_is_replayed_for_free(tmp_path):
    root, out = small_dcase(tmp_path / "data"), tmp_path / "outputs"
    space = (
        *TINY,
        "alpha=interval(0.5,1)",
        "C=tag(log,interval(0.1,10))",
        "loss=mae,mse",
        "trials_at_once=4",
    )
    assert sweep(root, out, *space, "trials=8").count("4 runs: 4 to train") == 2
    trials, runs = (
        studies(out)[0].trials,
        {r.data.tags["run.key"]: r.data.params for r in mlflow_runs(out)},
    )
    assert len(trials) == len(runs) == 8
    for trial in trials:
        params = runs[trial.user_attrs["run"]]
        assert 0.5 <= float(params["alpha"]) <= 1
        assert float(params["C"]) == pytest.approx(trial.params["C"], rel=0.006)
        assert params["loss"] == trial.params["loss"]
    printed = sweep(root, out, *space, "trials=10")
    assert (printed.count(" 0 to train"), printed.count("2 runs: 2 to train")) == (2, 1)
    assert len(studies(out)[0].trials) == 10
    sweep(root, out, *space, "trials=4")
    printed = cli("ensemble")
    assert (LEFT_OUT in printed, "from 10 runs" in printed) == (True, True)
    cli("report")


def test_the_guide_and_the_headline_read_different_clips(tmp_path):
    out = tmp_path / "outputs"
    sweep(small_dcase(tmp_path / "data"), out, *TINY)
    (result,) = results(out)
    table, guides = result.table, guiding(result.table)
    assert Counter(
        (c.id, c.anomalous) for c in np.array(table.clips)[table.labelled[guides]]
    ) == dict.fromkeys([("00", False), ("00", True), ("01", False), ("01", True)], 2)
    truth = np.where(table.anomalous, 2.0, 1.0)
    truth[table.labelled[guides]] = 3 - truth[table.labelled[guides]]  # right but for the third
    scored = replace(result.scored, scores={"mae": truth})
    assert guiding_figure(scored, table) < 0.25
    rules = Rules(protocol="paper")
    headlines = [
        select([replace(result, scored=scored)], rules, guided=g).figures.cross_validated.auc
        for g in (True, False)
    ]
    assert headlines == pytest.approx([1, 2 / 3])
