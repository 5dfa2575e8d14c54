import os
import signal

import pytest
from hypothesis import settings

import asdsweep.tracking  # noqa: F401  (it sets up MLflow, before any test imports that)

# Tests run side by side, and threads that spin for a core they don't get slow everything tenfold.
os.environ["OMP_NUM_THREADS"] = os.environ["LOKY_MAX_CPU_COUNT"] = "1"

os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ.pop("MLFLOW_EXPERIMENT_NAME", None)
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # also for the servers that tests start

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """No test sees the developer's tracking server, or writes into the checkout."""
    monkeypatch.chdir(tmp_path)
    yield
    for name in ("URI", "USERNAME", "PASSWORD"):
        os.environ.pop(f"MLFLOW_TRACKING_{name}", None)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
