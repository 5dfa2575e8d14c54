"""What each verb does. Each does its own imports, so that starting is quick."""

import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from asdsweep.errors import UNFINISHED, require

if TYPE_CHECKING:
    from asdsweep.ensemble.gather import Scope
    from asdsweep.ensemble.select import Rules


def fit(options: Namespace) -> None:
    """make a detector from a folder of recordings, in seconds"""
    from asdsweep.sweep.entry import run
    from asdsweep.sweep.grid import quoted

    for word in options.overrides:
        require("=" in word, f"'{word}' is not KEY=VALUE. Give one folder, or one above them all.")
        require(
            not word.startswith(("out=", "data.root=")),
            f"write {word} as in: asdsweep fit FOLDER --out DIR",
        )
    where = f"data.root={quoted(str(options.folder))}", f"out={quoted(str(options.out.root))}"
    run(["-m", "sweep=quick", "ensemble=true", "data=folder", *where, *options.overrides])


def leaderboard(options: Namespace) -> None:
    """rank the finished trials"""
    from asdsweep.runs.leaderboard import print_leaderboard, write_leaderboard
    from asdsweep.runs.results import current, read_results
    from asdsweep.runs.sweeps import choose_entries

    results = current(read_results(options.out, choose_entries(options.out, options.sweep)[1]))
    require(results, UNFINISHED)
    print_leaderboard(options.out, results)
    if options.csv:
        write_leaderboard(options.csv, results)


def _selection(options: Namespace) -> tuple["Scope", "Rules"]:
    from asdsweep.ensemble.gather import Scope
    from asdsweep.ensemble.select import Rules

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
    from asdsweep.ensemble.build import build
    from asdsweep.papers.tables import print_paper_table

    sweep = build(*_selection(options), options.to or options.out.detector)
    print_paper_table(options.out, sweep)


def predict(options: Namespace) -> None:
    """score recordings with a saved detector"""
    from asdsweep.detector import predict as command
    from asdsweep.detector.alarm import AlarmRule

    request = command.Request(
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
    from asdsweep.report.page import write_report

    write_report(*_selection(options))


def submit(options: Namespace) -> None:
    """write the challenge's score and decision files"""
    from asdsweep.ensemble import submit as command

    command.submit(*_selection(options), options.to, options.false_alarm_rate)


def evaluate(options: Namespace) -> None:
    """measure a folder of the challenge's score files"""
    from asdsweep.challenge.evaluate import evaluate_folder

    evaluate_folder(options.scores, options.labels, options.csv)


def ui(options: Namespace) -> None:
    """browse the runs in MLflow"""
    from asdsweep.tracking.ui import serve

    serve(options.out, options.port)
