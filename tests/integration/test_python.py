"""The Python interface."""

import json
import os
import re
import signal
import subprocess
import sys

import nbclient
import nbformat
import psutil
import pytest
from helpers import REPO, SMALL_DEMO, shell, sound, wait_until
from sklearn.metrics import roc_auc_score

import asdsweep

CALLER = """
import json, logging, os, random, signal, sys, warnings
import numpy, pandas, torch
import asdsweep

def state():
    loggers = [logging.getLogger(name) for name in (None, "asdsweep", "optuna", "mlflow")]
    return repr([
        dict(os.environ), os.getcwd(), sys.argv, sys.path, sys.stdout, sys.stdout.errors,
        [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)],
        [(each.level, each.handlers) for each in loggers], warnings.filters,
        torch.get_num_threads(), torch.get_rng_state().tolist(), torch.is_grad_enabled(),
        random.getstate(), numpy.random.get_state()[1].tolist(), numpy.random.get_state()[2],
    ])

before = state()
detector = asdsweep.fit("press", "mels=16", out="my out")
verdict = detector.score("odd.wav")[0].verdict
runs = len(set(asdsweep.results("my out").table["run"]))
heavy = sorted({"hydra", "mlflow", "optuna", "pytorch_lightning"} & set(sys.modules))
print(json.dumps([state() == before, verdict, runs, heavy]))
"""


def test_fit_and_results_change_no_state_of_the_caller_and_print_nothing(tmp_path):
    for n in range(12):
        sound(tmp_path / f"press/{n}.wav", n)
    sound(tmp_path / "odd.wav", 99, tone=2000)
    unchanged, verdict, runs, heavy = json.loads(shell("-c", CALLER, cwd=tmp_path))
    assert (unchanged, verdict, runs > 0, heavy) == (True, "anomalous", True, [])


def test_the_docs_notebook_runs_two_sweeps_in_one_kernel_and_plots(tmp_path):
    cells = re.findall(r"```python\n(.*?)```", (REPO / "docs/python.md").read_text(), re.S)
    small = ", ".join(map(repr, (*SMALL_DEMO, "epochs=1", "compute.processes=1")))
    cells = [cell.replace('"machine=fan"', f'"machine=fan", {small}') for cell in cells]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    nbclient.execute(notebook, cwd=str(tmp_path))
    pictures = [any("image/png" in o.get("data", {}) for o in c.outputs) for c in notebook.cells]
    assert pictures == [False, True, True]

    results = asdsweep.results()
    assert len(results.table) == 4 * 6 + 2 * 6
    assert not results.table.duplicated(["run", "aggregation"]).any()
    row = results.table.query("alpha == 0.9 and C == 5 and aggregation == 'e2'").squeeze()
    clips = results.scores(row["run"][:6]).query("split == 'test'").groupby("id")
    aucs = [roc_auc_score(each["anomalous"].astype(bool), each["e2"]) for _, each in clips]
    assert row["auc"] == pytest.approx(sum(aucs) / 2)
    assert len(asdsweep.results(sweep=results.sweep).table) == 2 * 6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: asdsweep.run("alhpa=1"), "Did you mean 'alpha'"),
        (lambda: asdsweep.run({"alpha": 1}), "is no override"),
        (lambda: asdsweep.run(out=3), "is not the path"),
        (lambda: asdsweep.results("nowhere"), "no runs in nowhere"),
        (lambda: asdsweep.fit(None), "is not the path"),
    ],
)
def test_a_mistake_raises_a_user_error(call, message):
    with pytest.raises(asdsweep.UserError, match=message):
        call()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_sweep_ends_with_its_caller(tmp_path, how):
    words = *SMALL_DEMO, "machine=fan", "epochs=100000", "mels=16", "compute.compile=false"
    with psutil.Popen(
        [sys.executable, "-c", f"import asdsweep; asdsweep.run(*{words})"],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as caller:
        wait_until(lambda: list(tmp_path.glob("outputs/checkpoints/*/*.safetensors")))
        family = caller.children(recursive=True)
        os.kill(caller.pid, how)
    alive = psutil.wait_procs(family, timeout=10)[1]
    assert family
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
