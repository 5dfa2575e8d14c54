"""A team's server that is down. tests/cluster has a real one."""

import base64
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import QUICK, SMALL_DEMO, cli, cli_error, mlflow_runs


@pytest.fixture
def broken_server(monkeypatch):
    logins = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            logins.append(base64.b64decode(self.headers["Authorization"].split()[1]).decode())
            self.send_error(503)

    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port, logins
        server.shutdown()


@pytest.mark.parametrize("typed", ["s3cr%40t", "s3cr@t"])
def test_an_outage_loses_no_run_and_shows_no_password(tmp_path, broken_server, capfd, typed):
    port, logins = broken_server
    os.environ["MLFLOW_TRACKING_URI"] = f"http://ana:{typed}@127.0.0.1:{port}"
    words = "run", *QUICK, *SMALL_DEMO, "machine=fan", "ensemble=true"
    messages = [cli_error(*words), cli_error("ensemble")]
    assert (tmp_path / "outputs/ensemble/detector.json").exists()
    assert all(f"MLflow at http://127.0.0.1:{port} failed" in each for each in messages)
    assert logins == ["ana:s3cr@t"] * 2  # one try for each command
    assert "s3cr" not in str([messages, capfd.readouterr()])
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and b"s3cr" in p.read_bytes()]

    del os.environ["MLFLOW_TRACKING_URI"]
    assert "0 to train" in cli(*words)
    assert len(mlflow_runs(tmp_path / "outputs")) == 1


@pytest.mark.parametrize("address", ["ana:s3cret@127.0.0.1/runs", "127.0.0.1/?password=s3cret"])
def test_a_databases_password_is_hidden_too(monkeypatch, address):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f" nosuchdb://{address}")
    message = cli_error("run", *SMALL_DEMO, "machine=fan", "model=gaussian")
    assert ("***" in message, "s3cret" in message) == (True, False)


def test_two_outs_on_one_store_keep_their_own_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/team.db")
    for out, clips in (("ana", 6), ("ben", 7), ("ana", 6)):
        cli(
            "run",
            *SMALL_DEMO,
            "machine=fan",
            "model=gaussian",
            f"out={out}",
            f"data.test_clips={clips}",
        )
    assert len({run.data.tags["data.fingerprint"] for run in mlflow_runs(tmp_path / "ana")}) == 2
    assert not (tmp_path / "mlruns").exists()
