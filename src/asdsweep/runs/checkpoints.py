"""Each unfinished run's state after its last epoch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from asdsweep.errors import GOES_ON
from asdsweep.frontends.weights import as_arrays
from asdsweep.training.state import MemberState
from asdsweep.workspace.files import remove
from asdsweep.workspace.out import Workspace
from asdsweep.workspace.records import Damaged, read_arrays, write_arrays

_GROUPS = ("weights", "moments", "kept")


class Checkpoints:
    def __init__(self, out: Workspace, runs: Sequence[str]) -> None:
        self._out, self._runs = out, runs

    def _saved(self, run: str) -> list[Path]:
        pattern = self._out.checkpoint(run, "*")
        return list(pattern.parent.glob(pattern.name))

    @property
    def epoch(self) -> int:
        """The last epoch that all the runs have saved."""
        saved = [{int(path.stem) for path in self._saved(run)} for run in self._runs]
        return max(set.intersection(*saved), default=0)

    def read(self) -> list[MemberState] | None:
        epoch = self.epoch
        return [_read(self._out.checkpoint(run, epoch)) for run in self._runs] if epoch else None

    def write(self, states: Sequence[MemberState]) -> None:
        """The epoch before stays until every member has the new one."""
        paths = [self._out.checkpoint(run, states[0].epochs) for run in self._runs]
        for path, state in zip(paths, states, strict=True):
            tensors = {
                f"{group}/{key}": tensor
                for group in _GROUPS
                for key, tensor in getattr(state, group).items()
            }
            rest = {key: value for key, value in vars(state).items() if key not in _GROUPS}
            write_arrays(path, as_arrays(tensors), {"state": rest})
        for path in paths:
            for older in set(path.parent.iterdir()) - {path}:
                older.unlink()

    def discard_damaged(self) -> None:
        for path in (path for run in self._runs for path in self._saved(run)):
            try:
                read_arrays(path)
            except Damaged:
                remove(path)

    def remove(self) -> None:
        for run in self._runs:
            remove(self._out.checkpoint(run, 0).parent)


def _read(path: Path) -> MemberState:
    arrays, stored = read_arrays(path, GOES_ON)
    plain = stored["state"].items()
    fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in plain}
    fields |= {group: {} for group in _GROUPS}
    for name, array in arrays.items():
        group, key = name.split("/", 1)
        fields[group][key] = torch.from_numpy(array)
    return MemberState(**fields)
