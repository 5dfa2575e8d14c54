"""The sweep that `fit` stands for."""

from collections.abc import Sequence
from pathlib import Path

from asdsweep.config.overrides import quoted
from asdsweep.data.table_file import TABLES, lists_files
from asdsweep.errors import require

_FIXED = "out", "data", "data.root"


def fit_overrides(source: Path, out: Path, overrides: Sequence[str]) -> list[str]:
    for word in overrides:
        require("=" in word, f"'{word}' is not KEY=VALUE. Give one folder, or one above them all.")
        key = word.lstrip("+").partition("=")[0]
        require(key not in _FIXED, f"{word} is not for fit, which takes FOLDER_OR_TABLE and --out.")
        require(
            key not in ("model", "model._target_", "epochs", "alpha", "C", "loss"),
            f"fit has its own models, so {word} would have no effect. Use `asdsweep run` for that.",
        )
    table = source.suffix.lower() in TABLES and not source.is_dir()
    preset = "vectors" if table and not lists_files(source) else "quick"
    where = f"data.root={quoted(str(source))}", f"out={quoted(str(out))}"
    data = "data=table" if table else "data=folder"
    return [f"sweep={preset}", "ensemble=true", "data.few_clips=50", data, *where, *overrides]
