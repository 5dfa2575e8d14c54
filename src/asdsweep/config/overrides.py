"""From overrides as people type them to Hydra's grammar."""

import os
import re
from collections.abc import Sequence

from hydra import errors
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString

from asdsweep.config.mistakes import explain
from asdsweep.errors import require

OVERRIDE = re.compile(r"[+~]*[\w./@]+=|~[\w./@]+$", re.ASCII)
_NAMES = (
    "data.root",
    "data.normal",
    "data.anomaly",
    "out",
    "machine",
)  # keys whose values Hydra's grammar would trip over


def parse(words: Sequence[str]) -> list[str]:
    for word in words:
        require(
            OVERRIDE.match(word), f"can't read '{word}'. Write KEY=VALUE, with no spaces in it."
        )
    assigning = [word for word in words if "=" in word]
    _refuse_other_sweepers(assigning)
    # A back end's settings are not in the config, and need no + all the same.
    return [
        re.sub(r"^\+*backend\.", "++backend.", _quote_names(word)) if "=" in word else word
        for word in words
    ]


def quoted(text: str) -> str:
    """Keeps Hydra from splitting it, and OmegaConf from interpolating."""
    return QuotedString(text.replace("${", r"\${"), Quote.single).with_quotes()


def _quote_names(override: str) -> str:
    key, value = override.split("=", 1)
    if key not in _NAMES or value in ("", "null") or value.startswith(("'", '"', "${")):
        return override
    if key == "out" or (key == "data.root" and os.path.exists(os.path.expanduser(value))):
        return f"{key}={quoted(value)}"
    listed = re.fullmatch(r"\[([^][]*)\]", value)
    if any(mark in value for mark in ("['", '["', "],[")):
        return override
    items = ",".join(quoted(item.strip()) for item in (listed[1] if listed else value).split(","))
    return f"{key}=[{items}]" if listed else f"{key}={items}"


def _refuse_other_sweepers(overrides: list[str]) -> None:
    for override in overrides:
        key, value = override.lstrip("+~").split("=", 1)
        foreign = key.startswith("hydra/sweeper") and value != "asdsweep"
        setting = re.match(r"hydra\.sweeper\.(?!params|steps)", key)
        require(
            not (foreign or setting),
            f"{override} is for Hydra's Optuna plugin, and asdsweep has Optuna built in. Give "
            "intervals, and the number of trials as trials=, like: "
            "-m 'alpha=interval(0.5,1)' trials=24",
        )
        require(
            (key, value) not in (("data", "null"), ("model", "null")),
            f"{override} would leave no {key}. Leave it out, or give another value.",
        )


def refuse_lists(words: Sequence[str]) -> None:
    """For a command without -m."""
    try:
        parsed = OverridesParser.create().parse_overrides(parse(words))
    except errors.HydraException as error:
        raise explain(error) from error
    for override in parsed:
        key = override.key_or_group
        as_list = f", or write {key}=[a,b] to use them together" if key in _NAMES else ""
        require(
            not override.is_sweep_override(),
            f"{override.input_line} has several values. Add -m to sweep them{as_list}.",
        )
