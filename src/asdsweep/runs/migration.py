"""Bring an `out` from format 1 to today's, in place. It can be killed and repeated at any point.

Runs keep their keys and sweeps their names, so MLflow, Optuna and checkpoints need no change.
"""

import json
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from asdsweep.detector import format1
from asdsweep.errors import SWEEP_AGAIN
from asdsweep.runs.run import Entry, Run, Training, read_training, retrain
from asdsweep.runs.scored import Scored, read_scored, write_scored
from asdsweep.runs.sweeps import Sweep, write_sweep
from asdsweep.settings import adapter
from asdsweep.words import typed
from asdsweep.workspace.files import fingerprint, remove
from asdsweep.workspace.out import RunFolder, Workspace
from asdsweep.workspace.records import (
    in_format_1,
    read_arrays,
    read_if_whole,
    read_record,
    write_arrays,
    write_record,
)

Old = dict[str, Any]

_DIRECT = "mse", "mae", "median", "e1", "e2"
_NAMES = "machine", "model", "step", "data.root"


def upgrade(out: Workspace) -> None:
    """Sweeps are rewritten last, so one in format 1 means that there is work left."""
    if not _old_sweeps(out):
        return
    with out.lock("upgrade"):
        sweeps = [read_record(path, dict, SWEEP_AGAIN) for path in _old_sweeps(out)]
        jobs = [path for path in out.jobs.glob("*.json") if in_format_1(path)]
        orders = [o for path in jobs for o in (read_if_whole(path, dict) or {}).get("orders", ())]
        records = [out.run(key).record for key in out.run_keys]
        trained = [read_record(path, dict, retrain(RunFolder(path.parent))) for path in records]
        latest = _latest_code([old for old in trained if "spec" in old], orders)
        runs = {run.key: run for run in (_run(order, order["config"], latest) for order in orders)}
        for path, old in zip(records, trained, strict=True):
            if "spec" in old:
                _upgrade_run(RunFolder(path.parent), old, latest)
            runs[path.parent.name] = read_training(RunFolder(path.parent)).run
        for old in sweeps:
            # An entry that was never planned has no work to keep.
            entries = [
                _entry(each, runs[each["run"]]) for each in old["entries"] if each["run"] in runs
            ]
            if entries:
                write_sweep(out, adapter(Sweep).validate_python(old | {"entries": entries}))
            else:
                remove(out.sweep(old["name"]))
        for path in (*jobs, *out.format_1_leftovers):
            remove(path)


def _old_sweeps(out: Workspace) -> list[Path]:
    return [path for name in out.sweep_names if in_format_1(path := out.sweep(name))]


def _latest_code(trained: list[Old], orders: list[Old]) -> dict[str, str]:
    """For each model, the fingerprint of our own code when it last trained. That is version 1."""
    in_time = [*orders, *sorted(trained, key=lambda old: old["finished"])]
    return {old["spec"]["model"]["_target_"]: old["spec"]["code"].split("+")[0] for old in in_time}


def _run(old: Old, config: str, latest: dict[str, str]) -> Run:
    """From a run's record, or from a job's order for it."""
    spec, model = old["spec"], old["spec"]["model"]
    front = format1.front(model, spec["code"])
    if not spec["code"].startswith(latest[model["_target_"]]):
        front = replace(front, version=0)
    return Run(
        key=fingerprint(spec),
        features=format1.features(spec["recipe"]),
        front=front,
        trainer=int("epochs" in model),
        machine=spec["machine"],
        seed=spec["seed"],
        precision=spec["precision"],
        training_clips=spec["training_clips"],
        epochs=model.get("epochs", 0),
        params=_values(old["params"]),
        aggregations=_aggregations(model),
        config=re.sub(r"asdsweep\.models\.(\w+)\.\w+", r"asdsweep.frontends.\1", config),
    )


def _aggregations(model: Old) -> tuple[str, ...]:
    if "loss" in model:
        return tuple(dict.fromkeys([model["loss"], *_DIRECT, "mahalanobis"]))
    if "margin" in model:
        return tuple(dict.fromkeys(["nearest", *format1.BACKENDS, "confidence"]))
    return tuple(format1.BACKENDS)


def _values(texts: dict[str, str]) -> dict[str, Any]:
    """Format 1 kept settings as text."""

    def value(key: str, text: str) -> Any:
        with suppress(ValueError):
            if key not in _NAMES and typed(parsed := json.loads(text)) == text:
                return parsed
        return text

    return {key: value(key, text) for key, text in texts.items()}


def _entry(old: Old, run: Run) -> Entry:
    return Entry(
        run=run,
        table=old["table"],
        trial=old["trial"],
        settings=_values(old["settings"]),
        backends={
            name: spec for name, spec in format1.BACKENDS.items() if name in run.aggregations
        },
    )


def _upgrade_run(folder: RunFolder, old: Old, latest: dict[str, str]) -> None:
    """The new files are all written before any old one is replaced."""
    config, training_scores = folder.format_1_files
    run = _run(old, config.read_text() if config.exists() else "", latest)
    weights, states = format1.split(
        folder.weights, read_arrays(folder.weights, retrain(folder))[0], retrain(folder)
    )
    for name, state in states.items():
        crossed = read_arrays(training_scores, retrain(folder))[0][name]
        write_arrays(folder.backend(format1.BACKENDS[name].key), {**state, "training": crossed})
    for path in folder.path.glob(f"scores-{'?' * 16}.safetensors"):
        _split_scores(folder, path.stem.removeprefix("scores-"), read_scored(path))
        remove(path)
    write_arrays(folder.weights, weights)
    fields = old | {"run": run, "keeps_vectors": False}
    write_record(folder.record, adapter(Training).validate_python(fields))
    for path in folder.format_1_files:
        remove(path)


def _split_scores(folder: RunFolder, table: str, old: Scored) -> None:
    for name in old.scores.keys() & format1.BACKENDS.keys():
        write_scored(folder.scores(table, format1.BACKENDS[name].key), old.only({name}))
    write_scored(folder.scores(table), old.only(old.scores.keys() - format1.BACKENDS.keys()))
