"""Whatever happens to a sweep, the same command ends as if nothing had."""

import errno
import json
import os
import signal
from itertools import pairwise

import psutil
import pytest
from helpers import (
    QUICK,
    REPO,
    SMALL_DEMO,
    cli,
    cli_error,
    mlflow_client,
    mlflow_runs,
    results,
    shell,
    start,
    studies,
    wait_until,
)

from asdsweep.jobs.process import claim_gpu
from asdsweep.runs.checkpoints import Checkpoints
from asdsweep.workspace.out import Workspace

SMALL = *SMALL_DEMO, "mels=32", "model.encoder=[16]", "model.decoder=[16]"
WORDS = "run", "-m", "C=0,2,5", "epochs=4", "model.windows_per_clip=80", *SMALL
KILLS = [
    *(
        ("demo-", 1),
        ("files.json", 1),
        ("features-", 1),
        ("features-", 2),
        ("sweeps/", 1),
    ),  # caching
    *(("append_logs", 1), ("upgrade", 1), ("create_experiment", 1)),  # making the stores
    *(("jobs/", 2), ("checkpoints/", 2), ("checkpoints/", 5), ("checkpoints/", 6)),  # training
    *((r"runs/\w+$", 2), ("scores-", 1), (r"runs/\w+$", 2)),  # publishing
    *(("append_logs", 4), ("create_run", 2), ("log_batch", 1), ("log_artifacts", 1)),  # syncing
    ("set_terminated", 2),
]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    out = tmp_path_factory.mktemp("whole")
    cli(*WORDS, f"out={out}")
    return out


def assert_same(out, whole):
    def files(result):
        scores = {name: values.tolist() for name, values in result.scored.scores.items()}
        return result.run.key, result.folder.weights.read_bytes(), scores

    def tracked(out):
        client, _ = mlflow_client(out)
        return sorted(
            (
                (run.data.tags["run.key"], run.info.status, run.data.metrics["mauc"]),
                len(client.get_metric_history(run.info.run_id, "train_loss")),
                [each.path for each in client.list_artifacts(run.info.run_id)],
            )
            for run in mlflow_runs(out, "")
        )

    assert [*map(files, results(out))] == [*map(files, results(whole))]
    assert sorted(os.listdir(out / "runs")) == sorted(os.listdir(whole / "runs"))
    assert tracked(out) == tracked(whole)
    assert [sorted(t.value for t in study.trials) for study in studies(out)] == [
        sorted(t.value for t in study.trials) for study in studies(whole)
    ]


def survive(disasters, folder):
    script = REPO / "tests/integration/crashes.py"
    tries = json.loads(shell(script, json.dumps(disasters), *WORDS, cwd=folder).splitlines()[-1])
    for (_, before), (_, after) in pairwise(tries):
        assert before.items() <= after.items()  # no finished run was made again
    return [ending for ending, _ in tries]


def test_twenty_kills(tmp_path, whole):
    assert survive(KILLS, tmp_path) == ["killed"] * 20 + ["finished"]
    assert_same(tmp_path / "outputs", whole)


def test_a_disk_that_fills_up_at_any_stage(tmp_path, whole):
    *failures, last = survive([1_000, 100_000, 400_000], tmp_path)
    assert [ending[:7] for ending in failures] == ["error: "] * 3
    assert last == "finished"
    assert_same(tmp_path / "outputs", whole)


def test_a_job_that_fills_the_disk_gives_only_cause_and_mend(monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Checkpoints, "write", full)
    cause, mend = cli_error("run", *SMALL_DEMO, *QUICK).splitlines()
    assert cause == "error: No space left on device"
    assert mend.startswith("Free some space.")
    assert capsys.readouterr().err == ""


def test_two_sweeps_at_once_on_an_empty_out(tmp_path, whole):
    for process in [start(*WORDS), start(*WORDS)]:
        assert process.communicate(timeout=200)[1] == ""
        assert process.returncode == 0
    assert_same(tmp_path / "outputs", whole)


def worker(process):
    return max(process.children(recursive=True), key=lambda each: each.memory_info().rss)


@pytest.mark.parametrize(
    ("stop", "processes", "status", "message"),
    [
        (lambda process: process.terminate(), 1, 130, "Interrupted"),
        (lambda process: os.killpg(process.pid, signal.SIGINT), 2, 130, "Interrupted"),
        (lambda process: worker(process).kill(), 2, 1, "error: a worker was killed"),
        (lambda process: process.kill(), 2, -9, ""),
    ],
    ids=["SIGTERM", "Ctrl-C", "worker killed", "SIGKILL"],
)
def test_a_stopped_sweep_leaves_no_worker_and_its_last_epoch(
    tmp_path, stop, processes, status, message
):
    words = "run", "-m", "C=0,5", "machine=fan", "epochs=100000", *SMALL
    process = start(
        *words,
        f"compute.processes={processes}",
        "compute.compile=false",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # `&` ignores it
    )
    try:
        wait_until(lambda: len({p.parent for p in tmp_path.glob("*/checkpoints/*/??.*s")}) == 2)
        family = process.children(recursive=True)
        stop(process)
        errors = process.communicate(timeout=60)[1]
    finally:
        if process.poll() is None:
            process.kill()
    assert (process.returncode, message in errors, "Traceback" in errors) == (status, True, False)
    alive = psutil.wait_procs(family, timeout=5)[1]
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
    assert len({path.parent for path in tmp_path.glob("outputs/checkpoints/*/*.safetensors")}) == 2


def test_an_ensemble_killed_while_logging_does_not_stay_running(tmp_path):
    cli(*WORDS, "machine=fan", "epochs=1")
    client, experiment = mlflow_client(tmp_path / "outputs")
    run = client.create_run(experiment, tags={"ensemble.key": "abandoned"}).info.run_id
    cli("ensemble")
    assert client.get_run(run).info.status == "KILLED"


def test_workers_take_the_gpus_in_turn(tmp_path):
    assert [claim_gpu.__wrapped__(Workspace(tmp_path), 3) for _ in range(5)] == [0, 1, 2, 0, 1]
