"""Each file's digest and length, read again only when the file changes."""

import hashlib
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from asdsweep.data.audio import duration
from asdsweep.data.clips import Clip
from asdsweep.errors import UserError
from asdsweep.storage import staged


def probe(clips: Sequence[Clip], memo: Path) -> list[Clip]:
    known = json.loads(memo.read_bytes()) if memo.exists() else {}
    try:
        stamps = {clip.path: _stamp(clip.path) for clip in clips}
        changed = [path for path in stamps if known.get(path, {}).get("stamp") != stamps[path]]
        with ThreadPoolExecutor() as pool:
            for path, facts in zip(changed, pool.map(_read, changed), strict=True):
                known[path] = {"stamp": stamps[path], "facts": facts}
    except OSError as error:
        raise UserError(f"can't read {error.filename}: {error.strerror}.") from error
    if changed:
        with staged(memo) as scratch:
            scratch.write_text(json.dumps(known))
    return [replace(clip, **known[clip.path]["facts"]) for clip in clips]


def _stamp(path: str) -> list[int]:
    stat = os.stat(path)
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


def _read(path: str) -> dict[str, object]:
    with open(path, "rb") as file:
        facts: dict[str, object] = {"digest": hashlib.file_digest(file, "sha256").hexdigest()[:24]}
    with suppress(UserError):  # a bad file is named later, with all the others
        facts["seconds"] = duration(Path(path))
    return facts
