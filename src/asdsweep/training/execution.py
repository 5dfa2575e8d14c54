"""How a cohort is run."""

from dataclasses import dataclass
from typing import Literal

Device = Literal["cpu", "cuda"]
Precision = Literal["float32", "bfloat16"]


@dataclass(frozen=True, kw_only=True)
class Execution:
    device: Device = "cpu"
    precision: Precision = "float32"
    compile: bool = False
    threads: int = 1
