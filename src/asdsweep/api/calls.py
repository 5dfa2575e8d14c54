"""`asdsweep.run`, `asdsweep.results` and `asdsweep.fit`."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from asdsweep.api.isolation import isolated
from asdsweep.errors import as_path, in_plain_words, require
from asdsweep.workspace.out import Workspace

if TYPE_CHECKING:
    from asdsweep.api.tables import Results
    from asdsweep.detector.detector import Detector

Place = str | os.PathLike[str]


def run(*overrides: str, out: Place | None = None, config_dir: Place | None = None) -> "Results":
    """Run a sweep, as `asdsweep run -m` does, and return its results.

    Each override is one word of that command, such as "alpha=0.5,0.9". `out` is the folder for
    the runs, by default outputs. `config_dir` holds your own config groups.

    Notes are logged to the logger "asdsweep", and progress too, at the level INFO.
    Raises UserError for a mistake in the settings or the data.
    """
    _require_words(overrides)
    folders = (None if each is None else as_path(each, "a folder") for each in (out, config_dir))
    return results(*isolated(_run, overrides, *folders))


def results(out: Place = "outputs", sweep: str | None = None) -> "Results":
    """The finished runs on the last sweep's data set, or those of the sweep that is named.

    It starts no training and no tracker.
    """
    from asdsweep.api.tables import Results
    from asdsweep.runs.migration import upgrade
    from asdsweep.runs.scope import Scope, find

    workspace = Workspace(as_path(out, "a folder"))
    with in_plain_words():
        upgrade(workspace)
        found = find(Scope(out=workspace, sweep=sweep))
    return Results(found.sweep.name, found.results)


def fit(source: Place, *overrides: str, out: Place = "outputs") -> "Detector":
    """Make a detector from a folder of recordings or a table, as `asdsweep fit` does.

    It is also saved in `out`/ensemble. Overrides, notes and errors are as for `run`.
    """
    from asdsweep.detector.detector import Detector

    _require_words(overrides)
    places = as_path(source, "a folder or a table"), as_path(out, "a folder")
    return Detector.load(Workspace(isolated(_fit, *places, overrides)[0]).detector)


def _require_words(overrides: Sequence[object]) -> None:
    for word in overrides:
        require(isinstance(word, str), f"{word!r} is no override. Give each as text, like 'C=0,5'.")


def _fit(source: Path, out: Path, overrides: Sequence[str]) -> tuple[Path, str]:
    from asdsweep.workflows.fitting import fit_overrides

    return _run(fit_overrides(source, out, overrides), None, None)


def _run(overrides: Sequence[str], out: Path | None, config_dir: Path | None) -> tuple[Path, str]:
    """Returns the `out` and the name of the sweep."""
    from asdsweep.config.compose import composed
    from asdsweep.config.overrides import quoted

    words = [word for word in overrides if word not in ("-m", "--multirun")]
    with composed([*words, f"out={quoted(str(out))}"] if out else words, config_dir) as config:
        from asdsweep.sweep.listener import Listener
        from asdsweep.workflows.building import build
        from asdsweep.workflows.sweeping import sweep

        swept = sweep(config, Listener())
    if swept.rules:
        build(swept.scope, swept.rules, swept.tracker)
    if swept.failure:  # the results are whole, so the caller gets them
        logging.getLogger(__name__).warning(swept.failure)
    return swept.out.root, swept.sweep.name
