"""Each unfinished run's state after its last epoch."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save

from asdsweep.storage import FORMAT, staged
from asdsweep.training.state import MemberState

_GROUPS = ("weights", "moments", "kept")


class Checkpoints:
    def __init__(self, out: Path, runs: Sequence[str]) -> None:
        self._folders = [out / "checkpoints" / f"{run}-v{FORMAT}" for run in runs]

    @property
    def epoch(self) -> int:
        """The last epoch that all the runs have saved."""
        saved = [{int(path.stem) for path in f.glob("*.safetensors")} for f in self._folders]
        return max(set.intersection(*saved), default=0)

    def read(self) -> list[MemberState] | None:
        epoch = self.epoch
        return [_read(f / f"{epoch}.safetensors") for f in self._folders] if epoch else None

    def write(self, states: Sequence[MemberState]) -> None:
        """The epoch before stays until every member has the new one."""
        name = f"{states[0].epochs}.safetensors"
        for folder, state in zip(self._folders, states, strict=True):
            tensors = {
                f"{group}/{key}": tensor.clone() if group == "kept" else tensor
                for group in _GROUPS
                for key, tensor in getattr(state, group).items()
            }
            rest = {key: value for key, value in vars(state).items() if key not in _GROUPS}
            with staged(folder / name) as scratch:
                scratch.write_bytes(save(tensors, {"state": json.dumps(rest)}))
        for folder in self._folders:
            for path in set(folder.iterdir()) - {folder / name}:
                path.unlink()

    def remove(self) -> None:
        for folder in self._folders:
            shutil.rmtree(folder, ignore_errors=True)


def _read(path: Path) -> MemberState:
    with safe_open(path, "pt") as file:
        plain = json.loads(file.metadata()["state"]).items()
        fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in plain}
        fields |= {group: {} for group in _GROUPS}
        for name in file.offset_keys():
            group, key = name.split("/", 1)
            fields[group][key] = file.get_tensor(name).clone()
    return MemberState(**fields)
