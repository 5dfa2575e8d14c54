from pathlib import Path

import pytest
import requests
from helpers import SMALL_DEMO, cli, cli_error, mlflow_client, mlflow_runs, shell, start, wait_until
from mlflow.artifacts import download_artifacts

WORDS = "run", "-m", "C=0,5", *SMALL_DEMO, "mels=32", "epochs=60", "model.windows_per_clip=50"


def test_a_server_that_dies_during_a_sweep_gets_every_run_later(server, tmp_path, monkeypatch):
    (port, up), out = server, tmp_path / "outputs"
    address = f"http://ana:s3cret@127.0.0.1:{port}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    with up():
        process = start(*WORDS)
        wait_until(lambda: list(out.glob("checkpoints/*")))
    said = process.communicate(timeout=300)[1]
    assert (process.returncode, "No run is lost" in said) == (1, True)
    with up():
        said += cli(*WORDS)
        assert "4 runs: 0 to train" in said
        said += cli("ensemble") + cli("report") + cli("ui")
        assert f"The runs are at http://127.0.0.1:{port}/#/" in said
        runs, (client, _) = mlflow_runs(out), mlflow_client(out)
        assert [run.info.status for run in runs] == ["FINISHED"] * 4
        assert "config.yaml" in [each.path for each in client.list_artifacts(runs[0].info.run_id)]
        assert len(mlflow_runs(out, "params.model = 'ensemble'")) == 2
    assert not (out / "mlflow.db").exists()
    assert "s3cret" not in said
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and b"s3cret" in p.read_bytes()]


def test_colleagues_on_a_server_with_logins(server, tmp_path, monkeypatch):
    pytest.importorskip("flask_wtf", reason="pip install 'mlflow[auth]'")
    (port, up), password, out = server, "a-s3cret-of-some-length", tmp_path / "ben"
    words = "run", "-m", *SMALL_DEMO, "machine=fan", "model=gaussian", "mels=8,16", "ensemble=true"
    secrets = {"MLFLOW_AUTH_ADMIN_PASSWORD": password, "MLFLOW_FLASK_SERVER_SECRET_KEY": password}
    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME", raising=False)
    with up("--app-name", "basic-auth", **secrets):
        for user in ("ana", "ben"):
            requests.post(
                f"http://127.0.0.1:{port}/api/2.0/mlflow/users/create",
                json={"username": user, "password": password},
                auth=("admin", password),
                timeout=60,
            ).raise_for_status()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ana:{password}@127.0.0.1:{port}")
        cli(*words, "out=ana")

        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ben:{password}@127.0.0.1:{port}")
        message = cli_error(*words, "out=ben")
        assert ("MLFLOW_EXPERIMENT_NAME=" in message, password in message) == (True, False)
        assert (out / "ensemble/detector.json").exists()

        monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "ben")
        assert "from 2 runs" in cli("ensemble", "--out", out)
        (first, _), (client, experiment) = mlflow_runs(out), mlflow_client(out)
        assert client.get_experiment(experiment).name == "ben"
        (model,) = client.search_logged_models([experiment])
        logged = download_artifacts(model.artifact_location, dst_path=str(tmp_path / "logged"))
        assert [path.name for path in Path(logged).glob("serving/*.whl")] == [
            path.name for path in out.glob("ensemble/serving/*.whl")
        ]

        client.delete_run(first.info.run_id)
        collect = "-m", "mlflow", "gc", "--backend-store-uri", "sqlite:///team.db"
        shell(*collect, cwd=tmp_path / "server")
        client.rename_experiment(experiment, "spring")
        assert "from 1 run" in cli("ensemble", "--out", out)
        assert (len(mlflow_runs(out)), client.get_experiment_by_name("ben")) == (1, None)
