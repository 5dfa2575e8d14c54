"""Table 2 of the IDCAE paper, from the last ablation and grid on a sweep's test clips."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from asdsweep.cli.papers.layout import Line, Pair, mean_pair, print_lines
from asdsweep.cli.papers.published import ABLATION
from asdsweep.cli.terminal import say
from asdsweep.ensemble.select import Rules, select
from asdsweep.runs.results import Result, read_results
from asdsweep.runs.sweeps import Sweep, read_sweeps, read_table
from asdsweep.words import count
from asdsweep.workspace.out import Workspace

_MODELS = {"Baseline": "baseline"}
_EPOCHS, _GRID = 100, 48
_WHY_SKIPPED = {
    "Condition": "there is only one ID",
    "AddDataset": "the data has no additional set (IDs without labelled test clips)",
}


def print_ablation(out: Workspace, sweep: Sweep) -> None:
    table = cache(partial(read_table, out))
    tested = {table(key).test_key for key in sweep.tables.values()}
    found: dict[tuple[str, str], list[Result]] = {}  # by step and machine; later sweeps replace
    for each in [*read_sweeps(out), sweep]:
        steps = defaultdict(list)
        entries = [e for e in each.entries if _step(each, e.settings) in ABLATION]
        for result in read_results(out, [e for e in entries if table(e.table).test_key in tested]):
            step = _step(each, result.entry.settings)
            if result.scored.metrics and result.run.params["model"] == _MODELS.get(step, "idcae"):
                steps[step, result.entry.machine].append(result)
        found |= steps
    lines, notes = [], []
    for before, step in zip([None, *ABLATION], ABLATION, strict=False):
        ours: dict[str, Pair | str] = {}
        for machine in sweep.tables:
            results = found.get((step, machine))
            if not results:
                ours[machine] = "not run"
                preset = "paper_grid" if step == "Ensemble" else "ablation"
                notes.append(f"sweep={preset} fills in what was not run.")
            elif step in _WHY_SKIPPED and _runs(results) == _runs(
                found.get((before or "", machine), [])
            ):
                ours[machine] = "skipped"
                notes.append(f"{step} is skipped where {_WHY_SKIPPED[step]}.")
            else:
                ours[machine] = _figures(step, results)
                notes += _departures(step, results)
        lines.append(Line(step, ours, ABLATION[step]))
    keys = {results[0].entry.table for results in found.values()} - set(sweep.tables.values())
    tables = [table(key) for key in (*sweep.tables.values(), *keys)]
    print_lines("Table 2 of the IDCAE paper", lines, tables)
    if any(step == "Ensemble" for step, _ in found):
        say("The Ensemble row is that of --protocol paper, in-sample as in the paper.")
    for note in dict.fromkeys(notes):
        say(note)


def _step(sweep: Sweep, settings: dict[str, Any]) -> str:
    return "Ensemble" if sweep.preset == "paper_grid" else settings.get("step", "")


def _departures(step: str, results: list[Result]) -> Iterator[str]:
    for epochs in sorted({result.run.epochs for result in results} - {_EPOCHS}):
        yield f"{step}: epochs={epochs}, where the paper has {_EPOCHS}."
    trials = len({result.entry.trial for result in results})
    if step == "Ensemble" and trials != _GRID:
        yield f"{step}: from {count(trials, 'trial')}, where the paper has {_GRID}."


def _runs(results: list[Result]) -> set[str]:
    return {result.run.key for result in results}


def _figures(step: str, results: list[Result]) -> Pair:
    """The mean over seeds. Of several trials in one step, the best."""
    groups: dict[object, dict[str, Result]] = defaultdict(dict)
    for result in sorted(results, key=lambda result: result.run.key):
        if result.entry.table == results[0].entry.table:
            group = result.run.seed if step == "Ensemble" else result.entry.trial
            groups[group][result.run.key] = result
    if step == "Ensemble":
        ensembles = [select([*g.values()], Rules(protocol="paper")) for g in groups.values()]
        return mean_pair([e.figures.in_sample for e in ensembles if e.figures.in_sample])
    return max(
        (mean_pair([r.metrics for r in g.values() if r.metrics]) for g in groups.values()), key=sum
    )
