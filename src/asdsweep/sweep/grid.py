"""From overrides to the space that they span, and from a point of it to a plain config."""

import copy
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from itertools import islice, product
from pathlib import Path
from typing import Any, cast

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import (
    IntervalSweep,
    Override,
    Quote,
    QuotedString,
    RangeSweep,
)
from hydra.types import HydraContext
from omegaconf import DictConfig, ListConfig, OmegaConf, open_dict

from asdsweep.errors import require
from asdsweep.settings import unknown_key

_PACKAGE = Path(__file__).parents[1]
HOME = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1]  # a wheel, or a checkout
CONF = HOME / "conf"
MAX_TRIALS = 10_000
_FOR_THE_WHOLE_SWEEP = (
    "out",
    "sweep",
    "compute",
    "ensemble",
    "halving",
    "trials",
    "trials_at_once",
)

Grids = dict[str, dict[str, Any]]  # by the name of the step


@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    log: bool
    whole: bool


@dataclass(frozen=True, kw_only=True)
class Space:
    step: str
    axes: dict[str, Interval | list[str]]  # the swept keys; listed values are as they are typed
    config: Callable[[dict[str, Any]], dict[str, Any]]  # resolved, for a value of each axis

    @property
    def continuous(self) -> bool:
        return any(isinstance(axis, Interval) for axis in self.axes.values())

    def grid(self) -> Iterator[dict[str, Any]]:
        for values in product(*cast(list[list[str]], self.axes.values())):
            yield self.config(dict(zip(self.axes, values, strict=True)))

    def first(self) -> dict[str, Any]:
        return self.config(
            {k: a.high if isinstance(a, Interval) else a[0] for k, a in self.axes.items()}
        )


def spaces(
    context: HydraContext, master: DictConfig, grids: Grids, arguments: list[str]
) -> list[Space]:
    """One for each step."""
    parser = OverridesParser.create(config_loader=context.config_loader)
    typed, found = parser.parse_overrides(arguments), []
    for step, grid in grids.items():
        preset = parser.parse_overrides([f"{key}={_typed(value)}" for key, value in grid.items()])
        overrides = {override.key_or_group: override for override in (*preset, *typed)}
        axes = {key: _axis(o) for key, o in overrides.items() if o.is_sweep_override()}
        found.append(
            Space(step=step, axes=axes, config=_composer(context, master, parser, overrides))
        )
    if any(space.continuous for space in found):
        require(len(found) == 1, "a sweep with steps can't search intervals. List the values.")
        require("machine" not in found[0].axes, "a search takes its machines as machine=[a,b].")
    else:
        size = sum(math.prod(len(cast(list, axis)) for axis in s.axes.values()) for s in found)
        require(
            size <= MAX_TRIALS, f"the sweep has over {MAX_TRIALS:,} trials. Use a coarser grid."
        )
    return found


def literal(text: str) -> str:
    """Keep OmegaConf from interpolating."""
    return text.replace("${", r"\${")


def quoted(text: str) -> str:
    return QuotedString(literal(text), Quote.single).with_quotes()


def _typed(value: Any) -> str:
    """A sweep file's values as the command line would have them."""
    if isinstance(value, list | ListConfig):
        return ",".join("null" if item is None else str(item) for item in value)
    return "null" if value is None else str(value)


def _axis(override: Override) -> Interval | list[str]:
    key, span = override.key_or_group, override.value()
    require(
        key.split(".")[0] not in _FOR_THE_WHOLE_SWEEP,
        f"{key} holds for a whole sweep, so it takes one value. Run a sweep for each.",
    )
    if isinstance(span, IntervalSweep):
        low, high, log = cast(float, span.start), cast(float, span.end), "log" in span.tags
        require(low < high < math.inf, f"{override.input_line} must go from low to high.")
        require(low > 0 or not log, f"{override.input_line}: a log interval must start above 0.")
        return Interval(low, high, log, isinstance(low, int))
    listed = (
        _range(override, span) if isinstance(span, RangeSweep) else override.sweep_string_iterator()
    )
    values = list(islice(listed, MAX_TRIALS + 1))
    require(values, f"{override.input_line} is empty.")
    return list(dict.fromkeys(values))


def _range(override: Override, span: RangeSweep) -> Iterator[str]:
    """In decimals, since binary steps of 0.1 give 0.7999999999999999 and pass the end."""
    value, stop, step = (Decimal(str(each)) for each in (span.start, span.stop, span.step))
    require(
        step and all(each.is_finite() for each in (value, stop, step)),
        f"{override.input_line} needs finite numbers, and a step other than 0.",
    )
    while value < stop if step > 0 else value > stop:
        yield str(value)
        value += step


def _require_known(config: DictConfig, overrides: dict[str, Override]) -> None:
    """Hydra takes any key after a +. One that nothing reads would silently run the defaults."""
    known = [str(key) for key in OmegaConf.load(CONF / "config.yaml") if key != "defaults"]
    read = OmegaConf.to_yaml(config)
    for key in {key.split(".")[0] for key in overrides} & set(map(str, config)):
        if key not in (*known, "model") and not re.search(rf"\${{[^}}]*\b{re.escape(key)}\b", read):
            raise unknown_key(key, [*known, "model", "sweep"])
    for group in ("data", "model"):
        require(
            isinstance(config.get(group), DictConfig) and "_target_" in config[group].keys(),  # noqa: SIM118
            f"no {group} is chosen. Leave out that override, or give {group}=NAME.",
        )


def _composer(
    context: HydraContext,
    master: DictConfig,
    parser: OverridesParser,
    overrides: dict[str, Override],
) -> Callable[[dict[str, Any]], dict[str, Any]]:
    """Composing is slow: Hydra does it once per choice of groups, and we set values in copies."""
    groups = context.config_loader.list_groups("")

    @cache
    def compose(*chosen: tuple[str, str]) -> DictConfig:
        words = [
            f"{o.get_key_element()}={dict(chosen).get(key, 0)}"
            if o.is_sweep_override()
            else str(o.input_line)
            for key, o in overrides.items()
        ]
        base = context.config_loader.load_sweep_config(master, words)
        with open_dict(base):
            del base["hydra"]
        _require_known(base, overrides)
        return base

    @cache
    def parse(text: str) -> Any:
        return parser.parse_override(f"key={text}").value()

    def config(point: dict[str, Any]) -> dict[str, Any]:
        composed = copy.deepcopy(compose(*(item for item in point.items() if item[0] in groups)))
        for key in point.keys() - groups:
            OmegaConf.update(composed, key, parse(str(point[key])), merge=False)
        return cast(dict, OmegaConf.to_container(composed, resolve=True, throw_on_missing=True))

    return config
