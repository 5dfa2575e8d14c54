"""Each stage is reused for as long as its own settings and version stay, and no longer."""

import re
import shutil
import sys

import numpy as np
import pytest
from helpers import QUICK, REPO, SMALL_DEMO, cli, cli_error, mlflow_runs, read_csv, results, shell
from pyod.models.ecod import ECOD
from sklearn.ensemble import IsolationForest

import asdsweep
from asdsweep.backends.nearest import Nearest
from asdsweep.features import fill, log_mel
from asdsweep.workspace.records import read_arrays

WORDS = "run", "-m", *QUICK, *SMALL_DEMO, "machine=fan", "mels=16"


@pytest.fixture
def out(tmp_path):
    cli(*WORDS, "aggregation=nearest")
    return tmp_path / "outputs"


def test_another_back_end_or_setting_trains_nothing_and_reads_no_audio(out, monkeypatch):
    for path in out.glob("cache/features-*"):
        path.unlink()
    for name in ("features.fill.open_audio", "data.survey.open_audio", "jobs.recorder.new_model"):
        monkeypatch.setattr(f"asdsweep.{name}", None)
    assert "0 to train, 1 to rescore" in cli(
        *WORDS, "aggregation=nearest", "backend.neighbours=1,3"
    )
    cli(*WORDS, "backend._target_=sklearn.ensemble.IsolationForest", "backend.n_estimators=9")
    cli(*WORDS, "backend._target_=pyod.models.ecod.ECOD")
    assert not list(out.glob("cache/features-*"))

    (result,) = results(out)
    train, rest = (
        read_arrays(result.folder.references)[0],
        read_arrays(result.folder.vectors(result.entry.table))[0],
    )
    known, new = (
        each[f"{part}/vectors"][each[f"{part}/ids"] == 1].astype(float)
        for each, part in ((train, "references"), (rest, "rest"))
    )
    found = asdsweep.results().scores(result.run.key).query("id == '01' and split != 'train'")
    forest = IsolationForest(n_estimators=9, random_state=0).fit(known)
    np.testing.assert_allclose(
        found["sklearn.IsolationForest(n_estimators=9)"], -forest.score_samples(new), 1e-6
    )
    alone = [ECOD().fit(known).decision_function(vector[None])[0] for vector in new]
    np.testing.assert_allclose(found["pyod.ECOD"], alone, 1e-6)
    assert (found["nearest(neighbours=1)"] < found["nearest"]).all()
    assert (found["nearest"] < found["nearest(neighbours=3)"]).all()
    (run,) = mlflow_runs(out)
    assert sum(key.startswith("pauc/") and "id_" not in key for key in run.data.metrics) == 6 + 5


@pytest.mark.parametrize(
    ("target", "setting"),
    [
        ("sklearn.neighbors.LocalOutlierFactor", "n_neighbors=2"),
        ("sklearn.mixture.GaussianMixture", "n_components=2"),
    ],
)
def test_a_librarys_back_end_is_fitted_again_to_the_same_scores(target, setting):
    cli(
        *WORDS[:2], *WORDS[5:], "model=gaussian", f"backend._target_={target}", f"backend.{setting}"
    )
    cli("ensemble", "--aggregation", target.rpartition(".")[2])
    rows = [row for row in read_csv("outputs/ensemble/scores-fan.csv") if row["split"] == "test"]
    detector = asdsweep.Detector.load("outputs/ensemble")
    found = [detector.score(row["file"])[0].score for row in rows]
    assert found == pytest.approx([float(row["score"]) for row in rows], rel=1e-4)
    assert len(set(found)) > 6


def test_back_ends_of_one_name_stay_apart_and_one_that_fails_lets_the_others_finish(out):
    cli(
        *WORDS,
        "backend._target_=sklearn.decomposition.PCA,pyod.models.pca.PCA",
        "backend.n_components=2",
    )
    knn = "backend._target_=pyod.models.knn.KNN", "backend.n_neighbors=1,50,2"
    assert "pyod.KNN(n_neighbors=50) can't be fitted on" in cli_error(*WORDS, *knn)
    assert {name for name in asdsweep.results().table["aggregation"] if "." in name} == {
        *("sklearn.PCA(n_components=2)", "pyod.PCA(n_components=2)"),
        *("pyod.KNN(n_neighbors=1)", "pyod.KNN(n_neighbors=2)"),
    }


def test_code_that_drifts_is_an_error_and_never_a_verdict(out, monkeypatch):
    cli("ensemble", "--aggregation", "nearest")
    before = (out / "ensemble/detector.json").read_bytes()
    for owner, name in ((log_mel.LogMel, "of"), (Nearest, "score")):
        with monkeypatch.context() as patch:
            right = getattr(owner, name)
            patch.setattr(owner, name, lambda *given, right=right: 1.02 * right(*given))
            assert "no longer gives the scores" in cli_error("predict", out / "ensemble", "a.wav")
            assert "no longer gives the scores" in cli_error("ensemble", "--aggregation", "nearest")
    assert (out / "ensemble/detector.json").read_bytes() == before


def test_after_a_version_is_raised_nothing_stale_is_reused_or_loaded(out, monkeypatch):
    cli("ensemble", "--aggregation", "nearest")
    words, read = (*WORDS, "aggregation=nearest"), []
    monkeypatch.setattr(
        fill, "open_audio", lambda p, real=fill.open_audio: read.append(p) or real(p)
    )
    monkeypatch.setattr(Nearest, "version", 2)
    assert "version 1 of asdsweep.backends.nearest" in cli_error(
        "predict", out / "ensemble", "a.wav"
    )
    assert "0 to train, 1 to rescore" in cli(*words)

    for module in ("runs.run", "sweep.trial"):
        monkeypatch.setattr(f"asdsweep.{module}.VERSION", 2)
    assert "an earlier version of a stage" in cli_error("ensemble")
    assert "1 to train" in cli(*words)
    assert "from 1 run on" in cli("ensemble")
    assert not read

    monkeypatch.setattr(log_mel.LogMel, "version", 2)
    assert "version 1 of asdsweep.features.log_mel" in cli_error(
        "predict", out / "ensemble", "a.wav"
    )
    assert "1 to train" in cli(*words)
    assert len(read) == 40
    assert len(set(asdsweep.results().table["run"])) == 1


def test_renaming_retrains_nothing_and_a_new_stage_is_one_file(tmp_path, out):
    for folder in ("src", "conf", "sweeps"):
        shutil.copytree(REPO / folder, tmp_path / "copy" / folder)
    package = tmp_path / "copy/src/asdsweep"
    for path in package.glob("frontends/*.py"):
        path.write_text(re.sub(r"\b(dense_blocks|DenseAutoEncoder)\b", r"\1_2", path.read_text()))
    page = (REPO / "docs/architecture.md").read_text()
    for name, code in re.findall(r"```python\n# (\S+\.py)\n(.*?)```", page, re.S):
        (package / name).write_text(code)
    commands = [
        [*WORDS, f"out={out}"],
        [
            *WORDS[:2],
            *WORDS[5:],
            f"out={out}",
            "model=peaks",
            "aggregation=box",
            "backend.share=0.5,1",
        ],
        ["ensemble", "--out", str(out), "--model", "peaks", "--aggregation", "box"],
    ]
    code = f"from asdsweep.cli.main import main\nfor words in {commands}: main(words)"
    printed = shell("-c", code, cwd=package.parent, python=sys.executable)
    assert "1 run: 0 to train, 0 to rescore, 1 reused" in printed
    assert re.search(r"peaks +box\(share=0.5\)", printed)
