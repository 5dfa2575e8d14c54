"""One Optuna study per sweep and machine, filled from the records."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import TrialState

from asdsweep.runs.results import read_results
from asdsweep.runs.rungs import read_rungs
from asdsweep.runs.sweeps import Entry, Sweep
from asdsweep.workspace.out import Workspace

optuna.logging.set_verbosity(optuna.logging.WARNING)


@contextmanager
def _studies(out: Workspace, sweep: Sweep) -> Iterator[dict[str, optuna.Study]]:
    path = str(out.optuna_journal)
    with out.lock("optuna"):
        Path(f"{path}.lock").unlink(missing_ok=True)  # left by a killed process
        _drop_cut_line(Path(path))
        storage = optuna.storages.JournalStorage(
            JournalFileBackend(path, JournalFileOpenLock(path))
        )
        yield {
            machine: optuna.create_study(
                storage=storage,
                study_name=f"{sweep.name}/{machine}",
                direction="maximize",
                load_if_exists=True,
            )
            for machine in sweep.tables
        }


def _drop_cut_line(journal: Path) -> None:
    """Optuna would append to half a line, and never read the journal again."""
    with journal.open("a+b") as file:
        file.seek(0)
        file.truncate(file.read().rfind(b"\n") + 1)


def copy_studies(out: Workspace, sweep: Sweep, searched: Mapping[str, optuna.Study]) -> None:
    with _studies(out, sweep) as studies:
        for machine, study in studies.items():
            study.add_trials(searched[machine].trials[len(study.trials) :])


def sync_studies(out: Workspace, sweep: Sweep) -> None:
    """Add a grid's finished and pruned trials that the studies lack."""
    with _studies(out, sweep) as studies:
        for machine, study in studies.items():
            entries = [entry for entry in sweep.entries if entry.machine == machine]
            space = _space(entries)
            told = {(t.user_attrs["run"], *sorted(t.params.items())) for t in study.trials}
            for entry, outcome in _outcomes(out, sweep, entries):
                params = {key: value for key, value in _params(entry).items() if key in space}
                if (identity := (entry.run, *sorted(params.items()))) not in told:
                    told.add(identity)
                    trial = optuna.trial.create_trial(
                        params=params,
                        distributions={key: space[key] for key in params},
                        user_attrs={"run": entry.run},
                        **outcome,
                    )
                    study.add_trial(trial)


def _outcomes(
    out: Workspace, sweep: Sweep, entries: Sequence[Entry]
) -> Iterator[tuple[Entry, dict[str, Any]]]:
    for entry in (entry for entry in entries if entry.run in sweep.pruned):
        rungs = {
            r.epoch: r.figure
            for r in read_rungs(out, entry.run, entry.table)
            if r.figure is not None
        }
        yield entry, {"state": TrialState.PRUNED, "intermediate_values": rungs}
    for result in read_results(out, [entry for entry in entries if entry.run not in sweep.pruned]):
        if result.scored.diverged:
            yield result.entry, {"state": TrialState.FAIL}
        else:
            yield (
                result.entry,
                {"value": result.metrics.mauc if result.metrics else result.stand_in},
            )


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
