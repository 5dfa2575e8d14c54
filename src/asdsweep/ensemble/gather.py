"""Select each machine's ensemble from the stored runs."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from asdsweep.ensemble.select import Ensemble, Rules, select
from asdsweep.errors import require
from asdsweep.runs.results import Result
from asdsweep.runs.scope import Scope, find
from asdsweep.runs.sweeps import Sweep, guided_tables
from asdsweep.words import count

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Gathered:
    sweep: Sweep
    rules: Rules
    results: list[Result]
    ensembles: list[Ensemble]
    left_out: list[str]  # machines with no usable run


def gather(scope: Scope, rules: Rules) -> Gathered:
    found = find(scope)
    results = _up_to_date(found.results)
    on_last = {r.run.key for r in results if r.entry.table in found.tables.values()}
    if aside := {r.run.key for r in results} - on_last:
        _log.warning(
            f"Left out {count(len(aside), 'run')} on other clips than their machine's last."
        )
    model = scope.model or ("idcae" if rules.protocol == "paper" and not scope.runs else None)
    usable = {machine: _usable(results, table, model) for machine, table in found.tables.items()}
    models = ", ".join(sorted({result.run.params["model"] for result in results}))
    require(
        any(usable.values()), f"no usable {model or 'finished'} run. The runs are of: {models}."
    )
    left_out = [machine for machine, runs in usable.items() if not runs]
    for machine in left_out:
        _log.warning(f"{machine} has no usable {model or 'finished'} run, so it is left out.")
    everything = [result for runs in usable.values() for result in runs]
    guided = guided_tables(scope.out, found.entries)
    ensembles = [
        select(runs, rules, everything, runs[0].entry.table in guided)
        for runs in usable.values()
        if runs
    ]
    return Gathered(
        sweep=found.sweep, rules=rules, results=results, ensembles=ensembles, left_out=left_out
    )


def _up_to_date(results: Sequence[Result]) -> list[Result]:
    kept = [
        result
        for result in results
        if not (result.run.outdated() or any(each.outdated() for each in result.backends.values()))
    ]
    why = "made with an earlier version of a stage, which gave other scores"
    require(kept, f"the runs were all {why}. Sweep again.")
    if outdated := {r.run.key for r in results} - {r.run.key for r in kept}:
        _log.warning(f"Left out {count(len(outdated), 'run')} {why}.")
    return kept


def _usable(results: Sequence[Result], table: str, model: str | None) -> list[Result]:
    runs = {
        result.run.key: result
        for result in results
        if result.entry.table == table
        and not result.scored.diverged
        and model in (None, result.run.params["model"])
    }
    return [runs[key] for key in sorted(runs)]  # ties don't depend on the order of sweeps
