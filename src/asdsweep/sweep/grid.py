"""Expand overrides into one plain config per trial."""

import copy
import math
from collections.abc import Iterator
from itertools import product
from typing import Any, cast

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, QuotedString
from hydra.types import HydraContext
from omegaconf import DictConfig, ListConfig, OmegaConf, open_dict

from asdsweep.errors import require

MAX_TRIALS = 10_000
_FOR_THE_WHOLE_SWEEP = ("out", "sweep", "compute")

Grids = dict[str, dict[str, Any]]  # by the name of the step


def expand(
    context: HydraContext, master: DictConfig, grids: Grids, arguments: list[str]
) -> list[tuple[str, dict[str, Any]]]:
    """Each trial's step and resolved config."""
    parser = OverridesParser.create(config_loader=context.config_loader)
    typed = parser.parse_overrides(arguments)
    steps = {}
    for step, grid in grids.items():
        preset = parser.parse_overrides([f"{key}={_typed(value)}" for key, value in grid.items()])
        steps[step] = list({o.key_or_group: o for o in (*preset, *typed)}.values())
    size = sum(math.prod(map(_size, overrides)) for overrides in steps.values())
    require(size, "the sweep has no trials: a range in it is empty.")
    require(size <= MAX_TRIALS, f"the sweep has over {MAX_TRIALS:,} trials. Use a coarser grid.")
    return [
        (step, config)
        for step, overrides in steps.items()
        for config in _configs(context, master, overrides)
    ]


def _typed(value: Any) -> str:
    """A sweep file's values as the command line would have them."""
    if isinstance(value, list | ListConfig):
        return ",".join("null" if item is None else str(item) for item in value)
    return "null" if value is None else str(value)


def _size(override: Override) -> int:
    key = override.key_or_group
    if not override.is_sweep_override():
        return 1
    require(
        override.is_discrete_sweep(), f"{override.input_line}: list the values, as {key}=1,2,3."
    )
    require(
        key.split(".")[0] not in _FOR_THE_WHOLE_SWEEP,
        f"{key} holds for a whole sweep, so it takes one value. Run a sweep for each.",
    )
    return sum(1 for _ in zip(range(MAX_TRIALS + 1), override.sweep_iterator(), strict=False))


def _configs(
    context: HydraContext, master: DictConfig, overrides: list[Override]
) -> Iterator[dict[str, Any]]:
    """Composing is slow: Hydra does it once per choice of groups, and we set values in copies."""
    groups = context.config_loader.list_groups("")
    values = [o for o in overrides if o.is_sweep_override() and o.key_or_group not in groups]
    choices = [_choices(o)[:1] if o in values else _choices(o) for o in overrides]
    for chosen in product(*choices):
        base = context.config_loader.load_sweep_config(master, list(chosen))
        with open_dict(base):
            del base["hydra"]
        for point in product(*(list(override.sweep_iterator()) for override in values)):
            config = copy.deepcopy(base)
            for override, value in zip(values, point, strict=True):
                OmegaConf.update(config, override.key_or_group, _plain(value), merge=False)
            yield cast(dict, OmegaConf.to_container(config, resolve=True, throw_on_missing=True))


def _choices(override: Override) -> list[str]:
    if not override.is_sweep_override():
        return [str(override.input_line)]
    return [f"{override.get_key_element()}={value}" for value in override.sweep_string_iterator()]


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.text if isinstance(value, QuotedString) else value
