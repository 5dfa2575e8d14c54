"""Serve the MLflow UI on loopback."""

import logging
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from asdsweep.errors import UserError, require
from asdsweep.runs.sweeps import read_sweeps
from asdsweep.tracking.server import team_server
from asdsweep.tracking.store import VIEW
from asdsweep.tracking.tracker import Tracker
from asdsweep.workspace.out import Workspace

_HOST, _USUAL_PORT = "127.0.0.1", 5000


def serve(out: Workspace, port: int | None, ready: Callable[[str, bool], None]) -> None:
    """`ready` gets the address, and whether the server is ours, which runs until Ctrl-C."""
    read_sweeps(out)  # says what to run where there is nothing to show
    tracker = Tracker(out)
    tracker.sync()
    if not (store := tracker.store):
        raise UserError(tracker.failure)
    if tracker.failure:
        logging.getLogger(__name__).warning(f"Some runs may be missing. {tracker.failure}")
    page = f"/#/experiments/{store.experiment}/runs?workflowType=machine_learning"
    if store.has_view:
        page += f"&viewStateShareKey={VIEW}"
    if (server := team_server() or "").lower().startswith("http"):
        ready(f"{server.rstrip('/')}{page}", False)
        return
    port = _free_port(port)
    options = ["--host", _HOST, "--port", str(port)]
    quiet = ["--workers", "1", "--no-serve-artifacts", "--uvicorn-opts", "--log-level warning"]
    with out.mlflow_log.open("wb") as log:
        process = psutil.Popen(
            [sys.executable, "-m", "mlflow", "server", *options, *quiet],
            # The address may hold a password, which arguments would show to every user.
            env=os.environ
            | {
                "MLFLOW_BACKEND_STORE_URI": store.uri,
                "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            },
            cwd=out.root,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
    try:
        while not _listening(port):
            require(process.poll() is None, f"MLflow did not start. See {out.mlflow_log}.")
            time.sleep(0.2)
        ready(f"http://{_HOST}:{port}{page}", True)
        with suppress(KeyboardInterrupt):
            process.wait()
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in (*process.children(recursive=True), process):
                each.terminate()


def _free_port(asked: int | None) -> int:
    for port in (_USUAL_PORT, 0) if asked is None else (asked,):
        with suppress(OSError, OverflowError), socket.create_server((_HOST, port)) as probe:
            return probe.getsockname()[1]
    raise UserError(f"port {asked} is in use or not allowed. Choose another with --port.")


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
