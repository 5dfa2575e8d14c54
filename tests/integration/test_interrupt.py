import signal
import subprocess
import sys
import time

import psutil
import pytest
from helpers import SMALL_DEMO, cli, mlflow_runs, results


@pytest.mark.parametrize(("stop", "processes"), [(signal.SIGTERM, 1), (signal.SIGKILL, 2)])
def test_a_stopped_sweep_goes_on_to_the_same_weights(tmp_path, stop, processes):
    small = "machine=fan", "mels=32", "model.windows_per_clip=100", "epochs=40"
    words = "run", "-m", "C=0,5", *small, *SMALL_DEMO, f"compute.processes={processes}"
    with psutil.Popen(
        [sys.executable, "-m", "asdsweep", *words], stderr=subprocess.PIPE
    ) as process:
        while len(list(tmp_path.glob("outputs/checkpoints/*/[3-9].safetensors"))) < 1:
            assert process.poll() is None
            time.sleep(0.01)
        family = process.children(recursive=True)
        process.send_signal(stop)
        errors = process.communicate(timeout=60)[1]
    if stop == signal.SIGTERM:
        assert (process.returncode, b"Interrupted" in errors) == (130, True)
    alive = psutil.wait_procs(family, timeout=5)[1]
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)

    assert "going on from an earlier epoch" in cli(*words)
    cli(*words, "out=whole")
    for resumed, whole in zip(
        results(tmp_path / "outputs"), results(tmp_path / "whole"), strict=True
    ):
        assert resumed.folder.weights.read_bytes() == whole.folder.weights.read_bytes()
    assert [run.info.status for run in mlflow_runs(tmp_path / "outputs")] == ["FINISHED"] * 2
