"""The options of every verb but `run`, which takes Hydra's overrides."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path

from asdsweep.cli import verbs
from asdsweep.cli.terminal import DEFAULT_OUT
from asdsweep.errors import require
from asdsweep.workspace.out import Workspace


def parse(words: list[str]) -> Namespace:
    options, rest = _parser().parse_known_args(words)
    if "overrides" in options and not any(word.startswith("-") for word in rest):
        options.overrides += rest  # argparse gives up on those that follow an option
        return options
    return _parser().parse_args(words)


def _parser() -> ArgumentParser:
    top = ArgumentParser(
        prog="asdsweep",
        description="Find the best detector of faulty machines by their sound.",
        epilog="example: asdsweep run -m alpha=0.5,0.75,0.9 C=0,2.5,5,10",
    )
    choices = top.add_subparsers(required=True, metavar="VERB")
    choices.add_parser("run", help="train one trial, or a sweep with -m")

    def verb(
        action: Callable[[Namespace], None], example: str, *groups: Callable[[ArgumentParser], None]
    ) -> Callable[..., object]:
        name, text = action.__name__, action.__doc__
        sub = choices.add_parser(
            name, help=text, description=text, epilog=f"example: asdsweep {name} {example}"
        )
        sub.set_defaults(verb=action)
        for group in groups:
            group(sub)
        return sub.add_argument

    add = verb(verbs.fit, "recordings", _out)
    add(
        "source", type=_path, metavar="FOLDER_OR_TABLE", help="recordings, or a CSV or Parquet file"
    )
    add("overrides", nargs="*", metavar="KEY=VALUE", help="as for `run`, such as sample_rate=48000")

    add = verb(verbs.leaderboard, "--csv leaderboard.csv", _out, _sweep)
    add("--csv", type=_csv, metavar="FILE", help="also write it, with all settings")

    add = verb(verbs.ensemble, "--protocol paper", _out, _sweep, _selection)
    add("--to", type=_path, metavar="DIR", help="the detector's folder (default: OUT/ensemble)")

    add = verb(verbs.predict, "outputs/ensemble today/ --csv today.csv", _rate)
    add("detector", type=_path, metavar="DETECTOR", help="the folder that `ensemble` saved")
    add("paths", type=_path, nargs="+", metavar="PATH", help="sound files, folders or tables")
    add("--machine", metavar="M", help="where the paths don't show it, and there are several")
    add("--id", help="likewise")
    add("--alarm", type=_ratio, default=(), metavar="K/N", help="flagged pieces for an alarm (6/8)")
    add("--sequence", action="store_true", help="count alarms across each unit's files, in order")
    add("--fail-on-alarm", action="store_true", help="exit with 3 on an alarm, 4 if none could be")
    add("--csv", type=_csv, metavar="FILE", help="write the rows there, and not to the screen")
    add("--plot", action="store_true", help="draw where each file is odd")
    add("--plot-dir", type=_path, default="plots", metavar="DIR", help="default: plots")

    verb(verbs.report, "--protocol paper", _out, _sweep, _selection)

    add = verb(verbs.submit, "--to submission", _out, _sweep, _selection, _rate)
    add("--to", type=_path, required=True, metavar="DIR", help="the folder to write")

    add = verb(verbs.evaluate, "submission --labels eval_data_list.csv")
    add("scores", type=_path, metavar="SCORES_DIR", help="holds anomaly_score_*.csv")
    text = "an official evaluator's folder, or an eval_data_list.csv (default: one nearby)"
    add("--labels", type=_path, metavar="PATH", help=text)
    add("--csv", type=_csv, metavar="FILE", help="write the official result.csv")

    add = verb(verbs.ui, "--port 8080", _out)
    add("--port", type=int, metavar="N", help="default: 5000, or any that is free")
    return top


def _out(sub: ArgumentParser) -> None:
    text = "the sweeps' `out` (default: outputs)"
    sub.add_argument("--out", type=Workspace.at, default=str(DEFAULT_OUT), metavar="DIR", help=text)


def _sweep(sub: ArgumentParser) -> None:
    text = "only this sweep's runs (default: all on the last sweep's data)"
    sub.add_argument("--sweep", metavar="S", help=text)


def _selection(sub: ArgumentParser) -> None:
    add = sub.add_argument
    add("--top", type=int, metavar="N", help="runs to mix (default: 3, or `fit`'s fixed mix)")
    text = "paper: IDCAE runs only, each under its training loss"
    add("--protocol", choices=("default", "paper"), default="default", help=text)
    text = "greedy: each member for what it adds; top: the runs that are best alone"
    add("--selection", choices=("greedy", "top"), help=text)
    add("--model", metavar="M", help="only this model's runs")
    add("--aggregation", metavar="A", help="only this score (default: each run's best)")
    text = "only this run, as the leaderboard names it; may be repeated"
    add("--run", action="append", default=[], metavar="KEY", help=text)


def _rate(sub: ArgumentParser) -> None:
    text = "the share of normal clips to flag (default: 0.1)"
    sub.add_argument("--false-alarm-rate", type=_share, default=0.1, metavar="R", help=text)


def _path(text: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(text)))


def _csv(text: str) -> Path:
    """A slip such as `--csv *.wav` must not overwrite a recording."""
    path = _path(text)
    require(not path.is_dir(), f"--csv {text} is a folder. Name a file.")
    require(path.suffix.lower() in (".csv", ".txt", ""), f"--csv {text} must name a .csv file.")
    return path


def _share(text: str) -> float:
    try:
        if text.endswith("%"):
            return float(f"{text[:-1]}e-2")  # dividing by 100 would round
        return float(text)
    except ValueError:
        raise ArgumentTypeError(f"'{text}' is not like 0.05 or 5%") from None


def _ratio(text: str) -> tuple[int, int]:
    k, _, n = text.partition("/")
    if not (k.isdecimal() and n.isdecimal()):
        raise ArgumentTypeError(f"'{text}' is not like 6/8")
    return int(k), int(n)
