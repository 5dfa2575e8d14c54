"""A run that the user deleted in MLflow stays out of ensembles, whatever becomes of the store."""

import shutil

import mlflow
import pytest
from helpers import SMALL_DEMO, cli, mlflow_client, mlflow_runs
from mlflow.cli import gc
from mlflow.entities import ViewType

from asdsweep.ensemble.select import Rules
from asdsweep.errors import UserError
from asdsweep.runs.scope import Scope
from asdsweep.tracking.tracker import Tracker
from asdsweep.workflows.building import choose
from asdsweep.workspace.out import Workspace

WORDS = "run", "-m", *SMALL_DEMO, "machine=fan", "model=gaussian", "mels=8,16"


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    out = tmp_path_factory.mktemp("swept")
    cli(*WORDS, f"out={out}")
    return out


class Project:
    """Two runs, of which the user deletes `doomed`."""

    def __init__(self, out):
        self.out = out
        self.client, self.experiment = mlflow_client(out)
        doomed, kept = mlflow_runs(out)
        self.doomed, self.kept = doomed.data.tags["run.key"], kept.data.tags["run.key"]
        self.id, self.both = doomed.info.run_id, {self.doomed, self.kept}
        self.client.delete_run(self.id)

    def usable(self):
        found = choose(Scope(out=(out := Workspace(self.out))), Rules(), tracker := Tracker(out))
        self.failure = tracker.failure
        return {result.run.key for result in found.results}

    def shown(self):
        return sorted(run.data.tags["run.key"] for run in mlflow_runs(self.out))

    def collect_garbage(self):
        address = f"sqlite:///{self.out}/mlflow.db"
        try:
            gc.main(
                ["--backend-store-uri", address, "--tracking-uri", address], standalone_mode=False
            )
        finally:
            mlflow.set_tracking_uri(None)
        ids = [run.info.run_id for run in self.client.search_runs(["1"], "", ViewType.ALL)]
        assert self.id not in ids


@pytest.fixture
def project(swept, tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME", raising=False)
    return Project(shutil.copytree(swept, tmp_path / "outputs"))


@pytest.mark.parametrize("synced", [True, False])
def test_it_stays_out_after_gc_and_after_the_store_is_lost(project, synced):
    if synced:
        project.usable()
    project.collect_garbage()
    assert (project.usable(), project.shown()) == ({project.kept}, [project.kept])
    (project.out / "mlflow.db").unlink()
    assert (project.usable(), project.shown()) == ({project.kept}, [project.kept])


def test_a_renamed_experiment_is_followed(project):
    project.client.rename_experiment(project.experiment, "spring")
    assert (project.usable(), project.shown()) == ({project.kept}, [project.kept])
    assert project.client.get_experiment_by_name("asdsweep") is None


@pytest.mark.parametrize("by_the_user", [True, False])
def test_restoring_the_experiment_is_not_restoring_the_run(project, by_the_user):
    project.usable()
    project.client.delete_experiment(project.experiment)
    if by_the_user:
        project.client.restore_experiment(project.experiment)
    assert (project.usable(), project.shown()) == ({project.kept}, [project.kept])
    project.client.restore_run(project.id)
    assert project.usable() == project.both


def test_an_experiment_that_is_gone_for_good_is_filled_again(project):
    project.usable()
    project.client.delete_experiment(project.experiment)
    project.collect_garbage()
    assert (project.usable(), project.shown()) == ({project.kept}, [project.kept])


@pytest.mark.parametrize("recorded", [True, False], ids=["with a record", "from 0.1"])
def test_another_experiment_gets_the_other_runs(project, monkeypatch, recorded):
    if not recorded:
        shutil.rmtree(project.out / "deleted")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mine")
    assert (project.usable(), project.shown()) == ({project.kept}, [project.kept])
    assert mlflow_client(project.out)[1] == "2"
    assert project.client.get_experiment("2").name == "mine"
    project.client.restore_run(project.id)
    assert (project.usable(), project.shown()) == (project.both, sorted(project.both))


def test_it_stays_out_while_the_store_fails(project, monkeypatch):
    project.usable()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "nosuchdb://127.0.0.1")
    assert project.usable() == {project.kept}
    assert "failed" in project.failure


def test_runs_that_a_backup_lacks_are_not_deleted(project):
    backup = (project.out / "mlflow.db").read_bytes()
    cli(*WORDS[:-1], "mels=8,16,32")
    (project.out / "mlflow.db").write_bytes(backup)
    assert len(project.usable()) == len(project.shown()) == 2


def test_a_damaged_record_is_mended_or_named(project):
    project.collect_garbage()
    project.usable()
    first, second = Workspace(project.out).deletions
    for damage in (first.unlink, second.unlink, lambda: first.write_text("{")):
        damage()
        assert project.usable() == {project.kept}
    for path in (first, second):
        path.write_text("")
    with pytest.raises(UserError, match=r"runs.json is damaged.*Delete outputs/deleted"):
        project.usable()
    shutil.rmtree(first.parent)
    assert project.usable() == project.both


def test_deleting_every_run_is_named(project):
    project.client.delete_run(mlflow_runs(project.out)[0].info.run_id)
    with pytest.raises(UserError, match=r"every finished run .* was deleted in MLflow"):
        project.usable()
