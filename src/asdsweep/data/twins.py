"""Keep apart the units that have one name in different folders."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from asdsweep.data.clips import Clip
from asdsweep.data.folder_names import NUMBERED_ID, as_text, without_dates
from asdsweep.errors import UserError

_NOISE_LEVEL = re.compile(r"-?\d+_?dB")

Folders = tuple[str, ...]


def part_twins(placed: Sequence[tuple[Clip, Folders]]) -> list[Clip]:
    """Takes each clip with the folders that lead to its unit; none for a challenge's clip."""
    levels = defaultdict(set)
    for clip, folders in placed:
        levels[clip.machine].add(noise_level(folders))
    clips, homes = [], []
    for clip, folders in placed:
        level = noise_level(folders) if len(levels[clip.machine]) > 1 else None
        clips.append(replace(clip, machine=f"{clip.machine}_{level}") if level else clip)
        homes.append(tuple(without_dates(folders[:-1])))
    units = defaultdict(set)
    for clip, home in zip(clips, homes, strict=True):
        units[clip.machine, clip.id].add(home)
    sites = {unit: _sites(unit[1], sorted(own)) for unit, own in units.items() if len(own) > 1}
    return [
        replace(clip, id=at_site(sites[clip.machine, clip.id][home], clip.id))
        if (clip.machine, clip.id) in sites
        else clip
        for clip, home in zip(clips, homes, strict=True)
    ]


def at_site(site: str, id: str) -> str:
    return f"{as_text(site)}_{id}"


def noise_level(folders: Sequence[str]) -> str | None:
    """Raw MIMII repeats each machine at three levels, as in -6dB_fan/fan/id_00."""
    numbered = len(folders) > 2 and NUMBERED_ID.fullmatch(folders[-1])
    level = _NOISE_LEVEL.match(folders[-3]) if numbered else None
    return level[0] if level else None


def _sites(id: str, homes: Sequence[Folders]) -> dict[Folders, str]:
    """The nearest folder in which all of them differ."""
    for names in zip(*map(reversed, homes), strict=False):
        if len(set(names)) == len(homes):
            return dict(zip(homes, names, strict=True))
    places = ", ".join("/".join(home[-3:]) for home in homes)
    raise UserError(f"several units are named {id}, in {places}. Rename them, or merge them.")
