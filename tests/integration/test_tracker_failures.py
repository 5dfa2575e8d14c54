"""Whatever becomes of MLflow or Optuna, the work is done first and the failure is named."""

import shutil

import pytest
from helpers import SMALL_DEMO, cli, cli_error, mlflow_runs, results, studies
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from asdsweep import Detector
from asdsweep.tracking.tracker import Tracker
from asdsweep.workspace.out import Workspace

WORDS = "run", "-m", *SMALL_DEMO, "machine=fan", "model=gaussian"


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    out = tmp_path_factory.mktemp("swept")
    cli(*WORDS, "mels=8,16", f"out={out}")
    return out


@pytest.fixture
def out(swept, tmp_path):
    return shutil.copytree(swept, tmp_path / "outputs")


def sync(out):
    tracker = Tracker(Workspace(out))
    tracker.sync()
    return tracker.failure


def halved(content):
    return content[: len(content) // 2]


def tail_zeroed(content):
    return halved(content).ljust(len(content), b"\0")


def garbled(content):
    return b"?" + content


@pytest.mark.parametrize("damage", [halved, tail_zeroed, garbled])
def test_a_damaged_database_is_named_once_the_detector_is_saved(out, damage):
    (out / "mlflow.db").write_bytes(damage((out / "mlflow.db").read_bytes()))
    assert "Delete outputs/mlflow.db; it is filled again" in cli_error("ensemble")
    assert list(Detector.load(out / "ensemble").machines) == ["fan"]


def test_an_emptied_database_is_filled_again(out):
    (out / "mlflow.db").write_bytes(b"")
    assert (sync(out), len(mlflow_runs(out))) == (None, 2)


def test_an_artifact_stores_own_exception_stops_no_work(out, monkeypatch):
    class UploadFailedError(Exception):
        pass

    tries = []

    def fail(*_):
        tries.append(1)
        raise UploadFailedError("the bucket refused s3cret")

    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", "s3cret")
    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, "log_artifacts", fail)
        assert "the bucket refused ***" in cli_error(*WORDS, "mels=24,32", "ensemble=true")
    assert (len(tries), len(results(out))) == (1, 2)
    assert (out / "ensemble/detector.json").exists()
    assert sync(out) is None
    assert [run.info.status for run in mlflow_runs(out)] == ["FINISHED"] * 4


def test_an_unwritable_artifacts_folder_is_named_once_the_files_are_written(out):
    shutil.rmtree(out / "artifacts")
    (out / "artifacts").touch()
    assert "Make outputs/artifacts a folder" in cli_error("report")
    assert (out / "report.html").exists()


def test_a_submission_needs_no_store(out, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "nosuchdb://127.0.0.1")
    assert "MLflow at nosuchdb" in cli_error("submit", "--to", "entry")
    assert len(list(out.parent.glob("entry/anomaly_score_*"))) == 2


@pytest.mark.parametrize("content", [b"", b"3fa9c1\0\0\0\0\0\0", b"\xff'"])
def test_a_damaged_id_is_named(out, monkeypatch, content):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{out}/mlflow.db")
    (out / "id").write_bytes(content)
    assert sync(out).startswith("outputs/id is damaged.")


@pytest.mark.parametrize(
    ("error", "syncs"),
    [(MlflowException.invalid_parameter_value("a bad name"), 1), (RuntimeError("a bad name"), 2)],
)
def test_a_refused_run_blocks_no_other(out, monkeypatch, error, syncs):
    first, second = (result.run.key for result in results(out))
    create = MlflowClient.create_run

    def picky(client, experiment, began, tags, name):
        if tags["run.key"] == first:
            raise error
        return create(client, experiment, began, tags, name)

    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "new")
    monkeypatch.setattr(MlflowClient, "create_run", picky)
    for _ in range(syncs):
        assert "a bad name" in sync(out)
    assert [run.data.tags["run.key"] for run in mlflow_runs(out)] == [second]


def test_a_name_that_is_no_unicode_is_logged(out, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "new")
    monkeypatch.setattr("asdsweep.tracking.sync.labels", lambda each: ["L\udcfcfter"] * len(each))
    assert sync(out) is None
    assert [run.info.run_name for run in mlflow_runs(out)] == ["fan L?fter"] * 2


def test_damaged_weights_are_not_uploaded_and_stop_no_training(out, monkeypatch):
    damaged = results(out)[0]
    damaged.folder.weights.write_bytes(tail_zeroed(damaged.folder.weights.read_bytes()))
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "new")
    assert f"{damaged.run.key}/model.safetensors is damaged" in cli_error(*WORDS, "mels=32")
    logged = [run.data.tags["run.key"] for run in mlflow_runs(out)]
    assert (len(logged), damaged.run.key in logged) == (2, False)


@pytest.mark.parametrize("damage", [tail_zeroed, garbled])
def test_a_damaged_journal_is_kept_and_filled_again(out, damage):
    values = [trial.value for trial in studies(out)[0].trials]
    content = damage((out / "optuna.journal").read_bytes())
    (out / "optuna.journal").write_bytes(content)
    cli(*WORDS, "mels=8,16")
    assert [trial.value for trial in studies(out)[0].trials] == values
    assert [path.read_bytes() for path in out.glob("optuna.journal.damaged-*")] == [content]


def test_an_unwritable_journal_is_named_once_the_detector_is_saved(out):
    (out / "optuna.journal").unlink()
    (out / "optuna.journal").mkdir()
    assert "not fill outputs/optuna.journal" in cli_error(*WORDS, "mels=8,16", "ensemble=true")
    assert (out / "ensemble/detector.json").exists()
