"""One Optuna study per sweep and machine, filled from the records."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import TrialState

from asdsweep.runs.results import Result
from asdsweep.runs.sweeps import Entry, Sweep

optuna.logging.set_verbosity(optuna.logging.WARNING)


def sync_studies(out: Path, sweep: Sweep, results: Sequence[Result]) -> None:
    """Add the finished trials that the studies lack. The caller holds the lock on `out`."""
    path = str(out / "optuna.journal")
    Path(f"{path}.lock").unlink(missing_ok=True)  # left by a killed process
    storage = optuna.storages.JournalStorage(JournalFileBackend(path, JournalFileOpenLock(path)))
    for machine in sweep.tables:
        study = optuna.create_study(
            storage=storage,
            study_name=f"{sweep.name}/{machine}",
            direction="maximize",
            load_if_exists=True,
        )
        space = _space([entry for entry in sweep.entries if entry.machine == machine])
        told = {(trial.user_attrs["run"], *sorted(trial.params.items())) for trial in study.trials}
        for result in results:
            params = {key: value for key, value in _params(result.entry).items() if key in space}
            identity = result.entry.run, *sorted(params.items())
            if result.entry.machine != machine or identity in told:
                continue
            told.add(identity)
            failed = result.scored.diverged
            trial = optuna.trial.create_trial(
                state=TrialState.FAIL if failed else TrialState.COMPLETE,
                value=None
                if failed
                else result.metrics.mauc
                if result.metrics
                else result.stand_in,
                params=params,
                distributions={key: space[key] for key in params},
                user_attrs={"run": result.entry.run, "on_stand_ins": not result.table.measurable},
            )
            study.add_trial(trial)


def _params(entry: Entry) -> dict[str, float | str]:
    def number(text: str) -> float | str:
        try:
            return float(text)
        except ValueError:
            return text

    return {key: number(text) for key, text in entry.settings.items()} | {"seed": entry.seed}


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
