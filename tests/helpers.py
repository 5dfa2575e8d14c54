import csv
import io
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from asdsweep.workspace.out import Workspace

REPO = Path(__file__).parents[1]
REAL = REPO.parent / "shared" / "data"
needs_real_data = pytest.mark.skipif(
    not REAL.is_dir() and not os.environ.get("CI"), reason="the real recordings are absent"
)
QUICK = ("epochs=1", "model.windows_per_clip=50", "compute.processes=1")
SMALL_DEMO = ("data.ids=2", "data.train_clips=8", "data.test_clips=6")


def cli(*words):
    """Run a command in this process and return what it printed."""
    from asdsweep.cli.main import main

    with redirect_stdout(io.StringIO()) as printed:
        main([str(word) for word in words])
    return printed.getvalue()


def cli_error(*words):
    with pytest.raises(SystemExit) as stop:
        cli(*words)
    assert str(stop.value.code).startswith("error: ")
    return stop.value.code


def shell(*words, cwd, python=sys.executable, **options):
    done = subprocess.run(
        [python, *map(str, words)], cwd=cwd, capture_output=True, text=True, timeout=400, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def read_csv(path):
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file))


def sweep(root, out, *words):
    return cli("run", "-m", "data=folder", f"data.root={root}", f"out={out}", *QUICK, *words)


def sound(path, seed=0, seconds=1.0, rate=16000, tone=None, **options):
    import soundfile

    instants = np.arange(round(seconds * rate)) / rate
    samples = 0.05 * np.random.default_rng(seed).standard_normal(len(instants))
    if tone:
        samples += 0.1 * np.sin(2 * np.pi * tone * instants)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


def small_dcase(root, **sizes):
    from asdsweep.data.demo import Demo

    Demo(**{"ids": 2, "train_clips": 8, "test_clips": 6} | sizes).write(root)
    return root


def mlflow_client(out):
    from asdsweep.tracking.store import Store

    store = Store(Workspace.at(out))
    return store.client, store.experiment


def mlflow_runs(out, where="params.model != 'ensemble'"):
    client, experiment = mlflow_client(out)
    return client.search_runs([experiment], where)


def results(out):
    """Those of the last sweep."""
    from asdsweep.runs.results import read_results
    from asdsweep.runs.sweeps import read_sweeps

    return read_results(Workspace.at(out), read_sweeps(Workspace.at(out))[-1].entries)


def idcae(**changes):
    from asdsweep.frontends.dense import DenseAutoEncoder

    paper = {
        "name": "idcae",
        "frames": 10,
        "encoder": (128, 64, 32, 16),
        "decoder": (128, 128, 128, 128),
        "conditioned": True,
        "alpha": 0.75,
        "C": 5.0,
        "loss": "mae",
        "epochs": 2,
        "windows_per_clip": 100,
    }
    return DenseAutoEncoder(**paper | changes)


def random_clips(clips=12, mels=16, ids=3, seed=0):
    import torch

    from asdsweep.features.frames import Frames

    generator = torch.Generator().manual_seed(seed)
    frames = [
        3 * torch.randn(30 + clip % 4, mels, generator=generator) - 40 + clip % ids
        for clip in range(clips)
    ]
    return Frames.of(frames, torch.arange(clips) % ids, ids)


@contextmanager
def browser_page():
    """A headless Chromium that reaches only loopback and files."""
    from playwright.sync_api import sync_playwright

    def local_only(route):
        local = route.request.url.startswith(("http://127.0.0.1:", "file:", "data:"))
        return route.continue_() if local else route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1900, "height": 1000})
        page.set_default_timeout(90_000)
        page.route("**/*", local_only)
        yield page
        browser.close()


def classifier(**changes):
    from asdsweep.frontends.classifier import Classifier

    sizes = {"frames": 12, "layers": 2, "channels": 16, "centres": 2, "margin": 0.2, "scale": 16}
    schedule = {"epochs": 1, "batch_size": 32, "windows_per_clip": 4, "learning_rate": 0.01}
    return Classifier(**{"name": "classifier", "augment": True} | sizes | schedule | changes)


def studies(out):
    """Those of the last sweep, by machine."""
    import optuna
    from optuna.storages.journal import JournalFileBackend

    from asdsweep.runs.sweeps import read_sweeps

    storage = optuna.storages.JournalStorage(JournalFileBackend(str(out / "optuna.journal")))
    sweep = read_sweeps(Workspace.at(out))[-1]
    return [
        optuna.load_study(study_name=f"{sweep.name}/{m}", storage=storage) for m in sweep.tables
    ]


def start(*words, **options):
    """Start a command in a process group of its own, keeping what it says on stderr."""
    import psutil

    command = [sys.executable, "-m", "asdsweep", *words]
    return psutil.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True, **options
    )


def wait_until(condition, explain=str):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, explain()
        time.sleep(0.05)


def table_of(ids, splits, labels):
    from asdsweep.data.clips import Clip, ClipTable

    clips = tuple(
        Clip(
            path=str(n), digest=str(n), machine="m", id=str(id), split=split, anomalous=bool(label)
        )
        for n, (id, split, label) in enumerate(zip(ids, splits, labels, strict=True))
    )
    return ClipTable(data="made up", synthetic=True, machine="m", clips=clips)


def run_with(table, key, scores, closed_form=False):
    """As much of a run's result as selection reads."""
    from asdsweep.runs.scored import Scored

    return SimpleNamespace(
        table=table,
        run=SimpleNamespace(
            key=key, params={"model": key}, closed_form=closed_form, front=SimpleNamespace(kind=key)
        ),
        aggregations=tuple(scores),
        scored=Scored(scores=scores, metrics={}, stand_ins={}, stand_in_rows=[]),
    )


def all_scores(front, model, train, clips=None):
    """Under each aggregation: the scores of `clips`, or the cross-fitted ones of `train`."""
    from asdsweep.backends.base import cross_fit
    from asdsweep.backends.choose import BUILT_IN, built_in

    model.learn(train)
    scores, references = model.describe_all(train)
    if clips:
        scores, vectors = model.describe_all(clips)
    for name in set(front.aggregations) & set(BUILT_IN):
        state, scores[name] = cross_fit(backend := built_in(name), references, train.ids)
        if clips:
            scores[name] = backend.score(state, vectors, clips.ids).float()
    return scores
