"""The values that one swept override stands for."""

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import cast

from hydra.core.override_parser.types import (
    IntervalSweep,
    Override,
    RangeSweep,
)

from asdsweep.errors import require
from asdsweep.sweep.space import MAX_TRIALS, Interval

_FOR_THE_WHOLE_SWEEP = (
    "out",
    "sweep",
    "hydra",
    "compute",
    "ensemble",
    "halving",
    "trials",
    "trials_at_once",
)


def axis_of(override: Override) -> Interval | list[str]:
    key, span = override.key_or_group, override.value()
    require(
        re.split("[./]", key)[0] not in _FOR_THE_WHOLE_SWEEP,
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
