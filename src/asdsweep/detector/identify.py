"""Which machine and ID a recording is of: as stated, as its path says, or the only one there is."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from asdsweep.data.dcase_names import dcase_clip, parse_name
from asdsweep.data.folder_names import NUMBERED_ID, as_text, common_label, split_of, without_dates
from asdsweep.data.official import DCASE_2020
from asdsweep.data.twins import at_site, noise_level
from asdsweep.detector.manifest import Machine
from asdsweep.errors import UserError


def identify(
    machines: Mapping[str, Machine], path: Path | None, machine: str | None, id: str | None
) -> tuple[str, str]:
    folders = [as_text(name) for name in without_dates(path.parent.parts)] if path else []
    if machine is None and path:
        machine = _machine(machines, path, folders)
    machine = _known("machine", machine, machines)
    if id is None and path:
        id = _id(machines[machine].ids, path, folders)
    return machine, _known("ID", id, machines[machine].ids)


def _machine(known: Collection[str], path: Path, folders: list[str]) -> str | None:
    # A folder's name may mean nothing, but a valve is never the fan that a detector knows.
    stated = clip.machine if (clip := dcase_clip(path)) else None
    for end, folder in enumerate(folders[1:], 2):
        if NUMBERED_ID.fullmatch(folder) and not clip:
            stated = folders[end - 2]
            if (at_level := f"{stated}_{noise_level(folders[:end])}") in known:
                return at_level
    if stated in DCASE_2020:
        return stated
    return next((name for name in reversed(folders) if name in known), None)


def _id(known: Collection[str], path: Path, folders: list[str]) -> str | None:
    if name := parse_name(path.name):
        return name.id
    plain = [each for each in folders if common_label(each) is None and not split_of(each)]
    for place in reversed(range(len(plain))):
        folder, nearest = plain[place], place == len(plain) - 1
        numbered = NUMBERED_ID.fullmatch(folder)
        id = numbered[1] if numbered else folder
        twins = (at_site(site, id) for site in reversed(plain[:place]))
        if twin := next((name for name in twins if name in known), None):
            return twin
        # A bare number among other numbers, or further up, is more likely a date.
        dated = folder.isdigit() and (not nearest or plain[place - 1].isdigit())
        if (id in known and not dated) or (numbered and all(map(str.isdigit, plain[place + 1 :]))):
            return id
    return None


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
