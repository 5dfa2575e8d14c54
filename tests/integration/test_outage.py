"""A team's server that is down. tests/cluster has a real one."""

import base64
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import QUICK, SMALL_DEMO, cli, cli_error, mlflow_runs


@pytest.fixture
def broken_server(monkeypatch):
    logins = set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            logins.add(base64.b64decode(self.headers["Authorization"].split()[1]).decode())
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
    words = "run", *QUICK, *SMALL_DEMO, "machine=fan"
    messages = [cli_error(*words), cli_error("ensemble")]
    assert all(f"MLflow at http://127.0.0.1:{port} failed" in each for each in messages)
    assert logins == {"ana:s3cr@t"}
    assert "s3cr" not in str([messages, capfd.readouterr()])
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and b"s3cr" in p.read_bytes()]

    del os.environ["MLFLOW_TRACKING_URI"]
    assert "0 to train" in cli(*words)
    assert len(mlflow_runs(tmp_path / "outputs")) == 1


def test_a_databases_password_is_hidden_too(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "nosuchdb://ana:s3cret@127.0.0.1/runs")
    message = cli_error("run", *QUICK, *SMALL_DEMO, "machine=fan")
    assert "ana:***@127.0.0.1" in message
    assert "s3cret" not in message
