"""An alarm needs several flagged pieces close together, since one in ten is flagged by chance."""

import math
from collections import deque
from dataclasses import dataclass
from numbers import Integral

from asdsweep.errors import require

_DAY, _LONGEST = 86_400, 1000


@dataclass(frozen=True)
class AlarmRule:
    """The alarm is on while at least `k` of the last `n` pieces are flagged."""

    k: int = 6
    n: int = 8

    def __post_init__(self) -> None:
        require(
            all(isinstance(each, Integral) for each in (self.k, self.n))
            and 1 <= self.k <= self.n <= _LONGEST,
            f"an alarm of {self.k} in {self.n} needs whole numbers with 1 <= k <= n <= {_LONGEST}.",
        )

    def per_day(self, rate: float, seconds: float) -> float:
        """How often a sound machine starts an alarm, if its pieces are flagged independently.

        One starts when a flagged piece enters, a clear one leaves, and k - 1 between are flagged.
        """
        starts = (
            math.comb(self.n - 1, self.k - 1) * rate**self.k * (1 - rate) ** (self.n - self.k + 1)
        )
        return starts * _DAY / seconds


class Alarm:
    """The state of one unit's alarm. Pass it to several calls to carry it from file to file."""

    def __init__(self, rule: AlarmRule | None = None) -> None:
        require(isinstance(rule, AlarmRule | None), f"{rule!r} is not an AlarmRule.")
        self.rule = rule or AlarmRule()
        self.verdicts = 0
        self.was_deaf = False  # whether a fault could have lasted for an alarm, unheard
        self._flags: deque[bool] = deque(maxlen=int(self.rule.n))
        self._unjudged: deque[bool] = deque(maxlen=int(self.rule.n))

    @property
    def on(self) -> bool:
        return sum(self._flags) >= self.rule.k

    def hear(self, anomalous: bool | None) -> bool:
        """Take in a piece's verdict, or None for no verdict, and say whether the alarm is on."""
        if anomalous is not None:
            self.verdicts += 1
            self._flags.append(anomalous)
        self._unjudged.append(anomalous is None)
        self.was_deaf |= sum(self._unjudged) >= self.rule.k
        return self.on
