"""Which machine and ID a recording is of: as stated, as its path says, or the only one there is."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from asdsweep.data.layouts import noise_level, numbered_id, place, unit_folders
from asdsweep.data.official import DCASE_2020
from asdsweep.detector.manifest import Machine
from asdsweep.errors import UserError


def identify(
    machines: Mapping[str, Machine], path: Path | None, machine: str | None, id: str | None
) -> tuple[str, str]:
    folders = [folder.name for folder in path.parents] if path else []
    if machine is None and path:
        placed = place(path, Path(path.anchor))
        # A folder's name may mean nothing, but a valve is never the fan that a detector knows.
        stated = placed.machine if placed.machine in DCASE_2020 else None
        names = f"{placed.machine}_{noise_level(placed)}", stated, *(() if stated else folders)
        machine = next((name for name in names if name in machines), stated)
    machine = _known("machine", machine, machines)
    ids = machines[machine].ids
    if id is None and path:
        id = numbered_id(path) or next((name for name in unit_folders(path) if name in ids), None)
    return machine, _known("ID", id, ids)


def require_known(machines: Mapping[str, Machine], machine: str | None, id: str | None) -> None:
    """Refuse what no path could mend."""
    among = list(machines) if machine is None else [_known("machine", machine, machines)]
    if id is not None:
        _known("ID", id, dict.fromkeys(each for name in among for each in machines[name].ids))


def _known(kind: str, name: str | None, known: Iterable[str]) -> str:
    options = list(known)
    listed = f"Known: {', '.join(options)}."
    if name is None and len(options) > 1:
        raise UserError(
            f"can't tell which {kind} it is. Give its {kind.lower()} (--{kind.lower()}). {listed}"
        )
    if name is None or name in options:
        return name or options[0]
    number = name.lower().removeprefix("id_").lstrip("0")
    alike = [option for option in options if option.isdigit() and option.lstrip("0") == number]
    if len(alike) != 1 or not name:
        raise UserError(f"the detector has no {kind} '{name}'. {listed}")
    return alike[0]
