"""The `ensemble` command."""

from collections.abc import Sequence
from pathlib import Path

from asdsweep.ensemble.save import require_replaceable, save_detector
from asdsweep.ensemble.select import Ensemble, Rules, select
from asdsweep.ensemble.summary import print_summary
from asdsweep.errors import require
from asdsweep.runs.results import Result, current, read_results
from asdsweep.runs.sweeps import choose_entries, read_table
from asdsweep.terminal import say, short
from asdsweep.tracking.metrics import by_id, means
from asdsweep.tracking.sync import Tracker


def build(out: Path, to: Path, rules: Rules, sweep_name: str | None, model: str | None) -> None:
    sweep, entries = choose_entries(out, sweep_name)
    require_replaceable(to)
    tracker = Tracker(out)
    tracked = tracker.sync()
    results = current(read_results(out, [entry for entry in entries if entry.run in tracked]))
    model = model or ("idcae" if rules.protocol == "paper" else None)
    ensembles = []
    for machine, table in sweep.tables.items():
        if runs := _usable(results, table, model):
            ensembles.append(select(read_table(out, table), runs, rules))
        else:
            say(f"{machine} has no finished {model + ' ' if model else ''}run, so it is left out.")
    models = ", ".join(sorted({result.run.params["model"] for result in results})) or "none"
    require(
        ensembles, f"no run to choose from (models: {models}). Run the sweep again to finish it."
    )
    print_summary(ensembles, rules)
    save_detector(to, ensembles)
    _track(tracker, sweep.name, ensembles, rules, to)
    say(f"\nSaved the detector in {short(to)}")


def _usable(results: Sequence[Result], table: str, model: str | None) -> list[Result]:
    runs = {
        result.entry.run: result
        for result in results
        if result.entry.table == table
        and not result.scored.diverged
        and model in (None, result.run.params["model"])
    }
    return [runs[key] for key in sorted(runs)]  # ties don't depend on the order of sweeps


def _track(
    tracker: Tracker, sweep: str, ensembles: Sequence[Ensemble], rules: Rules, detector: Path
) -> None:
    for ensemble in ensembles:
        params = {
            "machine": ensemble.table.machine,
            "model": "ensemble",
            "protocol": rules.protocol,
        }
        for rank, (member, weight) in enumerate(
            zip(ensemble.members, ensemble.weights, strict=True), 1
        ):
            params[f"member_{rank}"] = (
                f"{member.label} {member.aggregation} ({member.result.entry.run})"
            )
            params[f"weight_{rank}"] = f"{weight:.4g}"
        figures: dict[str, float] = {}
        if headline := ensemble.figures.cross_validated:
            figures |= means(headline) | by_id(headline)
        if in_sample := ensemble.figures.in_sample:
            figures |= means(in_sample, "/in_sample")
        tracker.log_ensemble(sweep, ensemble.table, params, figures, detector)
