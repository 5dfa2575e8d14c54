"""Each file's digest, length and silences, read again only when the file changes."""

import hashlib
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import repeat
from pathlib import Path

from asdsweep.data.audio import duration
from asdsweep.data.clips import Clip
from asdsweep.data.silence import find_silences
from asdsweep.errors import UserError
from asdsweep.workspace.files import staged


def probe(clips: Sequence[Clip], channel: int, memo: Path) -> list[Clip]:
    known = json.loads(memo.read_bytes()) if memo.exists() else {}
    try:
        stamps = {clip.path: [*_stamp(clip.path), channel] for clip in clips}
        changed = [path for path in stamps if known.get(path, {}).get("stamp") != stamps[path]]
        with ThreadPoolExecutor() as pool:
            for path, facts in zip(changed, pool.map(_read, changed, repeat(channel)), strict=True):
                known[path] = {"stamp": stamps[path], "facts": facts}
    except OSError as error:
        raise UserError(f"can't read {error.filename}: {error.strerror}.") from error
    if changed:
        with staged(memo) as scratch:
            scratch.write_text(json.dumps(known))
    found = [known[clip.path]["facts"] for clip in clips]
    return [
        replace(clip, **facts | {"silences": tuple(map(tuple, facts.get("silences", ())))})
        for clip, facts in zip(clips, found, strict=True)
    ]


def _stamp(path: str) -> list[int]:
    stat = os.stat(path)
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


def _read(path: str, channel: int) -> dict[str, object]:
    with open(path, "rb") as file:
        facts: dict[str, object] = {"digest": hashlib.file_digest(file, "sha256").hexdigest()[:24]}
    with suppress(UserError):  # a bad file is named later, with all the others
        facts["seconds"] = duration(Path(path))
        facts["silences"] = find_silences(Path(path), channel)
    return facts
