"""The command line. Each verb does its own imports, so that starting is quick."""

import argparse
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from asdsweep.errors import UserError, require
from asdsweep.terminal import DEFAULT_OUT, printable


def main(words: list[str] | None = None) -> None:
    words = sys.argv[1:] if words is None else words
    with _plain_errors():
        if words[:1] == ["run"]:
            from asdsweep.sweep.entry import run

            run(words[1:])
        else:
            options = _parser().parse_args(words or ["--help"])
            options.verb(options)


def run() -> None:
    main(["run", *sys.argv[1:]])


@contextmanager
def _plain_errors() -> Iterator[None]:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except UserError as error:
        sys.exit(printable(f"error: {error}"))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        sys.exit(
            printable(
                f"error: {error.strerror or error}{f': {error.filename}' * bool(error.filename)}"
            )
        )
    except KeyboardInterrupt:
        print("\nInterrupted. Finished work is kept; the same command goes on.", file=sys.stderr)
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="asdsweep",
        description="Find the best detector of faulty machines by their sound.",
        epilog="example: asdsweep run -m alpha=0.5,0.75,0.9 C=0,2.5,5,10",
    )
    verbs = parser.add_subparsers(required=True, metavar="VERB")
    verbs.add_parser("run", help="train one trial, or a sweep with -m")

    def verb(action: Callable[[argparse.Namespace], None], example: str) -> argparse.ArgumentParser:
        name, text = action.__name__.strip("_"), action.__doc__
        sub = verbs.add_parser(
            name, help=text, description=text, epilog=f"example: asdsweep {name} {example}"
        )
        sub.set_defaults(verb=action)
        return sub

    def results(sub: argparse.ArgumentParser, sweep: bool = True) -> argparse.ArgumentParser:
        sub.add_argument(
            "--out",
            type=_path,
            default=str(DEFAULT_OUT),
            metavar="DIR",
            help="the sweeps' `out` (default: outputs)",
        )
        if sweep:
            sub.add_argument(
                "--sweep",
                metavar="S",
                help="only this sweep's runs (default: all on the last sweep's data)",
            )
        return sub

    sub = results(verb(_leaderboard, "--csv leaderboard.csv"))
    sub.add_argument("--csv", type=_path, metavar="FILE", help="also write it, with all settings")

    sub = results(verb(_ensemble, "--protocol paper"))
    sub.add_argument("--top", type=int, default=3, metavar="N", help="runs to mix (default: 3)")
    sub.add_argument(
        "--protocol",
        choices=("default", "paper"),
        default="default",
        help="paper: IDCAE runs only, each under its training loss",
    )
    sub.add_argument(
        "--run",
        action="append",
        default=[],
        metavar="KEY",
        help="only this run, as the leaderboard names it; may be repeated",
    )
    sub.add_argument("--model", metavar="M", help="only this model's runs")
    sub.add_argument(
        "--aggregation", metavar="A", help="only this score (default: each run's best)"
    )
    sub.add_argument(
        "--to", type=_path, metavar="DIR", help="the detector's folder (default: OUT/ensemble)"
    )

    sub = verb(_evaluate, "submission --labels eval_data_list.csv")
    sub.add_argument("scores", type=_path, metavar="SCORES_DIR", help="holds anomaly_score_*.csv")
    sub.add_argument(
        "--labels",
        type=_path,
        metavar="FILE",
        help="the hidden labels (default: an eval_data_list.csv in or beside SCORES_DIR)",
    )
    sub.add_argument("--csv", type=_path, metavar="FILE", help="write the official result.csv")

    sub = results(verb(_ui, "--port 8080"), sweep=False)
    sub.add_argument("--port", type=int, metavar="N", help="default: 5000, or any that is free")
    return parser


def _path(text: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(text)))


def _leaderboard(options: argparse.Namespace) -> None:
    """rank the finished trials"""
    from asdsweep.report.leaderboard import print_leaderboard, write_leaderboard
    from asdsweep.runs.results import current, read_results
    from asdsweep.runs.sweeps import choose_entries

    results = current(read_results(options.out, choose_entries(options.out, options.sweep)[1]))
    require(results, "no run of that sweep has finished. Run it again to finish it.")
    print_leaderboard(options.out, results)
    if options.csv:
        write_leaderboard(options.csv, results)


def _ensemble(options: argparse.Namespace) -> None:
    """mix each machine's best runs, and save them as a detector"""
    from asdsweep.ensemble.build import build
    from asdsweep.ensemble.gather import Scope
    from asdsweep.ensemble.select import Rules
    from asdsweep.papers.tables import print_paper_table

    scope = Scope(out=options.out, sweep=options.sweep, model=options.model, runs=options.run)
    rules = Rules(top=options.top, protocol=options.protocol, aggregation=options.aggregation)
    sweep = build(scope, rules, options.to or options.out / "ensemble")
    print_paper_table(options.out, sweep)


def _evaluate(options: argparse.Namespace) -> None:
    """measure a folder of the challenge's score files"""
    from asdsweep.challenge.evaluate import evaluate_folder

    evaluate_folder(options.scores, options.labels, options.csv)


def _ui(options: argparse.Namespace) -> None:
    """browse the runs in MLflow"""
    from asdsweep.tracking.ui import serve

    serve(options.out, options.port)
