import numpy as np
import optuna
import pytest
from helpers import mlflow_runs, results, small_dcase, sound, sweep
from optuna.storages.journal import JournalFileBackend

from asdsweep.runs.sweeps import read_table
from asdsweep.workspace.out import Workspace

GRID = ("alpha=0.5,0.75,0.9", "C=0,2.5,5,10")


def weights(out):
    return {path.parent.name: path.stat().st_mtime_ns for path in out.glob("runs/*/model.*")}


def test_only_what_changed_is_done_again(tmp_path):
    root, out = small_dcase(tmp_path / "data"), tmp_path / "out"
    assert "24 runs: 24 to train, 0 to rescore, 0 reused" in sweep(root, out, *GRID)
    trained = weights(out)
    points = {
        tuple(run.data.params[k] for k in ("machine", "alpha", "C")) for run in mlflow_runs(out)
    }
    assert points == {
        (machine, alpha, c)
        for machine in ("fan", "pump")
        for alpha in ("0.5", "0.75", "0.9")
        for c in ("0", "2.5", "5", "10")
    }

    assert "0 to train, 0 to rescore, 24 reused" in sweep(root, out, GRID[0], "C=0.0,2.5,5.0,10")
    storage = optuna.storages.JournalStorage(JournalFileBackend(str(out / "optuna.journal")))
    studies = optuna.get_all_study_summaries(storage)
    assert {s.study_name.split("/")[1]: s.n_trials for s in studies} == {"fan": 12, "pump": 12}
    best = max(r.data.metrics["mauc"] for r in mlflow_runs(out, "params.machine = 'fan'"))
    assert studies[0].best_trial.value == pytest.approx(best)
    assert set(studies[0].best_trial.params) == {"alpha", "C"}
    assert "0 to train, 0 to rescore, 24 reused" in sweep(root, out, *GRID, "aggregation=e1,e2")

    moved = root.rename(tmp_path / "moved")
    sound(moved / "fan/test/anomaly_id_00_new.wav")
    assert "0 to train, 12 to rescore, 12 reused" in sweep(moved, out, *GRID)
    assert weights(out) == trained
    tables = {result.entry.table for result in results(out)}
    assert [run.data.tags["data.fingerprint"] in tables for run in mlflow_runs(out)] == [True] * 24

    wider = sweep(moved, out, GRID[0], "C=0,2.5,5,10,20", "machine=fan")
    assert "3 to train, 0 to rescore, 12 reused" in wider

    clip = next(
        c
        for c in read_table(Workspace(out), results(out)[0].entry.table).clips
        if c.split == "train"
    )
    sound(moved / "fan/train" / clip.name)
    assert "2 runs: 1 to train, 0 to rescore, 1 reused" in sweep(moved, out)


def test_shuffled_test_labels_change_no_weight_and_no_score(tmp_path):
    def trained(out):
        sweep(root, out, "C=0,5", "machine=fan")
        found = {}
        for result in results(out):
            digests = [clip.digest for clip in read_table(Workspace(out), result.entry.table).clips]
            scores = np.stack([s for _, s in sorted(result.scored.scores.items())], axis=1)
            by_clip = dict(zip(digests, scores.tolist(), strict=True))
            found[result.run.key] = result.folder.weights.read_bytes(), by_clip
        return found

    root = small_dcase(tmp_path / "data")
    expected = trained(tmp_path / "first")
    for id in ("00", "01"):
        paths = sorted(root.glob(f"fan/test/*_id_{id}_*"))
        contents = [path.read_bytes() for path in paths]
        for path, other in zip(
            paths, np.random.default_rng(0).permutation(len(paths)), strict=True
        ):
            path.write_bytes(contents[other])
    assert trained(tmp_path / "second") == expected
    first, second = (results(tmp_path / name)[0].metrics for name in ("first", "second"))
    assert first.auc != second.auc
