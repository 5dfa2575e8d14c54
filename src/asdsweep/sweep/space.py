"""The settings that a sweep goes over."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, cast

MAX_TRIALS = 10_000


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
