"""One Optuna study per sweep and machine, filled from the records."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.storages import BaseStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import TrialState

from asdsweep.errors import UserError
from asdsweep.runs.results import read_results
from asdsweep.runs.run import Entry
from asdsweep.runs.rungs import read_rungs
from asdsweep.runs.sweeps import Sweep, saved_sweep
from asdsweep.words import short, typed
from asdsweep.workspace.files import file_digest, write_bytes
from asdsweep.workspace.out import Workspace
from asdsweep.workspace.records import Damaged

_log = logging.getLogger(__name__)

optuna.logging.set_verbosity(optuna.logging.WARNING)


def copy_studies(out: Workspace, sweep: Sweep, searched: Mapping[str, optuna.Study]) -> None:
    def copy(storage: BaseStorage) -> None:
        for machine, study in _studies(storage, sweep).items():
            study.add_trials(searched[machine].trials[len(study.trials) :])

    _fill(out, copy)


def sync_studies(out: Workspace, sweep: Sweep) -> None:
    """Add a grid's finished and pruned trials that the studies lack."""
    _fill(out, lambda storage: _add_trials(storage, out, sweep))


def _fill(out: Workspace, add: Callable[[BaseStorage], None]) -> None:
    journal = out.optuna_journal
    with out.lock("optuna"):
        Path(f"{journal}.lock").unlink(missing_ok=True)  # left by a killed process
        try:
            add(_open(out))
        except (OSError, UserError):  # the cause is the disk, or a record
            raise
        except Exception:
            kept = _keep_damaged(out)
            journal.unlink()
            add(_open(out))
            _log.warning(
                f"  {short(journal)} was damaged and is filled again. It is kept as {kept.name}."
            )


def _open(out: Workspace) -> BaseStorage:
    """A journal that is new or has lost its end gets every grid's trials."""
    path = out.optuna_journal
    with path.open("a+b") as file:
        file.seek(0)
        content = file.read()
        if cut := len(content) - content.rfind(b"\n") - 1:
            _keep_damaged(out)
            file.truncate(len(content) - cut)  # Optuna would append to half a line
    backend = JournalFileBackend(str(path), JournalFileOpenLock(str(path)))
    storage = optuna.storages.JournalStorage(backend)
    if cut or not content:
        for sweep in (saved_sweep(out, name) for name in sorted(out.sweep_names)):
            if sweep and sweep.kind != "search":
                with suppress(Damaged):  # that sweep names it when it runs
                    _add_trials(storage, out, sweep)
    return storage


def _keep_damaged(out: Workspace) -> Path:
    kept = out.damaged_journal(file_digest(out.optuna_journal)[:8])
    write_bytes(kept, out.optuna_journal.read_bytes())
    return kept


def _studies(storage: BaseStorage, sweep: Sweep) -> dict[str, optuna.Study]:
    return {
        machine: optuna.create_study(
            storage=storage,
            study_name=f"{sweep.name}/{machine}",
            direction="maximize",
            load_if_exists=True,
        )
        for machine in sweep.tables
    }


def _add_trials(storage: BaseStorage, out: Workspace, sweep: Sweep) -> None:
    for machine, study in _studies(storage, sweep).items():
        entries = [entry for entry in sweep.entries if entry.machine == machine]
        space = _space(entries)
        told = {(t.user_attrs.get("run"), *sorted(t.params.items())) for t in study.trials}
        for entry, outcome in _outcomes(out, sweep, entries):
            params = {key: value for key, value in _params(entry).items() if key in space}
            if (identity := (entry.run.key, *sorted(params.items()))) not in told:
                told.add(identity)
                trial = optuna.trial.create_trial(
                    params=params,
                    distributions={key: space[key] for key in params},
                    user_attrs={"run": entry.run.key},
                    **outcome,
                )
                study.add_trial(trial)


def _outcomes(
    out: Workspace, sweep: Sweep, entries: Sequence[Entry]
) -> Iterator[tuple[Entry, dict[str, Any]]]:
    for entry in (entry for entry in entries if entry.run.key in sweep.pruned):
        rungs = {
            r.epoch: r.figure
            for r in read_rungs(out, entry.run.key, entry.table)
            if r.figure is not None
        }
        yield entry, {"state": TrialState.PRUNED, "intermediate_values": rungs}
    for result in read_results(
        out, [entry for entry in entries if entry.run.key not in sweep.pruned]
    ):
        if result.scored.diverged:
            yield result.entry, {"state": TrialState.FAIL}
        else:
            yield (
                result.entry,
                {"value": result.metrics.merit if result.metrics else result.stand_in},
            )


def _params(entry: Entry) -> dict[str, float | str]:
    def choice(value: object) -> float | str:
        number = isinstance(value, int | float) and not isinstance(value, bool)
        return float(cast(float, value)) if number else typed(value)

    return {key: choice(value) for key, value in entry.settings.items()} | {"seed": entry.run.seed}


def _space(entries: Sequence[Entry]) -> dict[str, BaseDistribution]:
    values = defaultdict(set)
    for entry in entries:
        for key, value in _params(entry).items():
            values[key].add(value)
    return {
        key: CategoricalDistribution(sorted(choices, key=lambda c: (isinstance(c, str), c)))
        for key, choices in values.items()
        if len(choices) > 1
    }
