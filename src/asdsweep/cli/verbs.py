"""What each verb does. Each does its own imports, so that starting is quick."""

import sys
import webbrowser
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from os import environ
from pathlib import Path
from typing import TYPE_CHECKING

from asdsweep.cli.terminal import say
from asdsweep.errors import require

if TYPE_CHECKING:
    from asdsweep.ensemble.select import Rules
    from asdsweep.runs.scope import Scope


def run(words: list[str]) -> None:
    """It takes Hydra's overrides, before and after its flags."""
    from asdsweep.config import inspect
    from asdsweep.config.overrides import OVERRIDE, refuse_lists

    overrides = [word for word in words if OVERRIDE.match(word)]
    flags = [word for word in words if not OVERRIDE.match(word)]
    if any(flag.partition("=")[0] in inspect.FLAGS for flag in flags):
        inspect.show([flag for flag in flags if flag not in ("-m", "--multirun")], overrides)
        return
    parser = ArgumentParser("asdsweep run", usage="%(prog)s [-m] [KEY=VALUE ...]", add_help=False)
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-cd", "--config-dir", type=lambda text: Path(text).absolute())
    options, rest = parser.parse_known_args(flags)
    if not options.multirun:
        refuse_lists(overrides)
    _sweep([*overrides, *rest], options.config_dir)


def _sweep(overrides: Sequence[str], config_dir: Path | None = None) -> None:
    from asdsweep.config.compose import composed

    with composed(overrides, config_dir) as config:
        from asdsweep.cli.sweep import sweep  # imports torch, which a mistyped key needn't wait for

        sweep(config)


def fit(options: Namespace) -> None:
    """make a detector from a folder of recordings or a table, in seconds"""
    from asdsweep.workflows.fitting import fit_overrides

    _sweep(fit_overrides(options.source, options.out.root, options.overrides))


def leaderboard(options: Namespace) -> None:
    """rank the finished trials"""
    from asdsweep.cli.leaderboard import print_leaderboard, write_leaderboard
    from asdsweep.runs.migration import upgrade
    from asdsweep.runs.scope import Scope, find

    upgrade(options.out)
    results = find(Scope(out=options.out, sweep=options.sweep)).results
    print_leaderboard(options.out, results)
    if options.csv:
        write_leaderboard(options.csv, results)


def _selection(options: Namespace) -> tuple["Scope", "Rules"]:
    from asdsweep.ensemble.select import Rules
    from asdsweep.runs.scope import Scope

    return (
        Scope(out=options.out, sweep=options.sweep, model=options.model, runs=options.run),
        Rules(
            top=options.top,
            protocol=options.protocol,
            selection=options.selection,
            aggregation=options.aggregation,
        ),
    )


def ensemble(options: Namespace) -> None:
    """mix each machine's best runs, and save them as a detector"""
    from asdsweep.cli.papers.tables import print_paper_table
    from asdsweep.cli.summary import print_built
    from asdsweep.tracking.tracker import Tracker
    from asdsweep.workflows.building import build

    built = build(*_selection(options), tracker := Tracker(options.out), options.to)
    print_built(built, options.out)
    print_paper_table(options.out, built.found.sweep)
    require(not tracker.failure, str(tracker.failure))


def predict(options: Namespace) -> None:
    """score recordings with a saved detector"""
    from asdsweep.cli import predict as command
    from asdsweep.cli.batch import Request
    from asdsweep.detector.alarm import AlarmRule

    request = Request(
        paths=options.paths,
        machine=options.machine,
        id=options.id,
        false_alarm_rate=options.false_alarm_rate,
        alarm=AlarmRule(*options.alarm),
        sequence=options.sequence,
        fail_on_alarm=options.fail_on_alarm,
        csv=options.csv,
        plots=options.plot_dir if options.plot else None,
    )
    if status := command.predict(options.detector, request):
        sys.exit(status)


def report(options: Namespace) -> None:
    """write the results as one page, OUT/report.html"""
    from asdsweep.cli.report.page import write_report
    from asdsweep.tracking.tracker import Tracker
    from asdsweep.workflows.building import choose

    found = choose(*_selection(options), tracker := Tracker(options.out))
    write_report(found, tracker)
    require(not tracker.failure, str(tracker.failure))


def submit(options: Namespace) -> None:
    """write the challenge's score and decision files"""
    from asdsweep.cli import submit as command
    from asdsweep.tracking.tracker import Tracker
    from asdsweep.workflows.building import choose

    found = choose(*_selection(options), tracker := Tracker(options.out))
    command.submit(found, options.to, options.false_alarm_rate)
    require(not tracker.failure, str(tracker.failure))


def evaluate(options: Namespace) -> None:
    """measure a folder of the challenge's score files"""
    from asdsweep.challenge.evaluate import evaluate_folder
    from asdsweep.cli.evaluation import print_evaluation

    print_evaluation(*evaluate_folder(options.scores, options.labels, options.csv))


def ui(options: Namespace) -> None:
    """browse the runs in MLflow"""
    from asdsweep.runs.migration import upgrade
    from asdsweep.tracking.ui import serve

    def ready(address: str, ours: bool) -> None:
        say(f"The runs are at {address}")
        if ours:
            say("Ctrl-C stops the server.")
            if sys.stdout.isatty() and (sys.platform != "linux" or "DISPLAY" in environ):
                webbrowser.open(address)

    upgrade(options.out)
    serve(options.out, options.port, ready)
