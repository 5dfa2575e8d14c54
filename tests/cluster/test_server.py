from helpers import SMALL_DEMO, cli, mlflow_client, mlflow_runs, start, wait_until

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
