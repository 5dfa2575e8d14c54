"""Where a pretrained model's files are: in a folder, or in the Hugging Face Hub's cache."""

import logging
import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from asdsweep.errors import UserError, as_path, require
from asdsweep.workspace.files import file_digest, fingerprint

CONFIG, PREPROCESSOR = "config.json", "preprocessor_config.json"
_WEIGHTS = "model.safetensors", "model-*.safetensors"
_PATTERNS = CONFIG, PREPROCESSOR, *_WEIGHTS

_log = logging.getLogger(__name__)


def pin(source: str, revision: str | None) -> tuple[str, str]:
    """A folder's absolute path and digest, or a name and its commit. Only this downloads."""
    _require_transformers()
    folder = as_path(source, "a model")
    if not folder.is_dir():
        require(
            source.count("/") < 2 and not source.startswith((".", "~", os.sep)),
            f"model.source={source} is neither a folder nor a name such as openai/whisper-tiny.",
        )
        return source, _download(source, revision)
    _require_whole(folder, source)
    digest = _digest(folder)
    require(
        revision in (None, digest),
        f"the files in {source} have the revision {digest}, not {revision}. "
        "Leave out model.revision.",
    )
    return str(folder), digest


def find(source: str, revision: str) -> Path:
    """The folder with the files that were pinned, without using the network."""
    _require_transformers()
    if os.path.isabs(source):
        return _find_folder(Path(source), revision)
    if folder := _cached(source, revision):
        return folder
    wanted = " ".join(f'--include "{pattern}"' for pattern in _PATTERNS)
    raise UserError(
        f"the pretrained model {source} is not on this computer. Fetch it with:\n"
        f"  hf download {source} --revision {revision} {wanted}"
    )


def weights(folder: Path) -> list[Path]:
    """The one file, or else its shards."""
    whole, shards = (sorted(folder.glob(pattern)) for pattern in _WEIGHTS)
    return whole or shards


def _require_transformers() -> None:
    require(
        find_spec("transformers"),
        "model=pretrained needs transformers. In a clone of asdsweep, run: "
        'pip install ".[pretrained]"',
    )


def _lacking(folder: Path) -> list[str]:
    configs = [name for name in (CONFIG, PREPROCESSOR) if not (folder / name).is_file()]
    return configs if weights(folder) else [*configs, _WEIGHTS[0]]


def _require_whole(folder: Path, source: str) -> None:
    lacking = _lacking(folder)
    why = "" if weights(folder) else " Weights in other formats can run code, and are not loaded."
    require(not lacking, f"the model {source} has no {' and no '.join(lacking)}.{why}")


def _find_folder(pinned: Path, digest: str) -> Path:
    whole = [each for each in (pinned, Path.cwd() / pinned.name) if not _lacking(each)]
    for folder in whole:
        if _digest(folder) == digest:
            return folder
    if whole:
        raise UserError(
            f"the model in {whole[0]} has changed since the sweep. Restore it, or sweep again."
        )
    raise UserError(
        f"the pretrained model {pinned} is not on this computer. Copy that folder to the same "
        f"path, or into the working folder as {pinned.name}."
    )


def _digest(folder: Path) -> str:
    files = folder / CONFIG, folder / PREPROCESSOR, *weights(folder)
    stamped = ((path, path.stat()) for path in files)
    return fingerprint(
        {path.name: _file_digest(path, s.st_size, s.st_ctime_ns) for path, s in stamped}
    )


@cache
def _file_digest(path: Path, *stamp: int) -> str:
    """A large file is read again only when its stamp changes."""
    return file_digest(path)


@cache
def _download(name: str, revision: str | None) -> str:
    """Asked once, so that all the trials of a sweep get the same commit."""
    if not _cached(name, revision):
        _log.info(f"Downloading {name}")
    try:
        folder = _snapshot(name, revision, offline=False)
    except Exception as error:  # the client's errors share no base class
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise UserError(
            f"model.source={name} is no folder, and can't be fetched from the Hugging Face Hub: "
            f"{cause}\nCheck the name and the connection, or give the folder of a copy."
        ) from error
    _require_whole(folder, name)
    return folder.name


def _cached(name: str, revision: str | None) -> Path | None:
    try:
        folder = _snapshot(name, revision, offline=True)
    except (OSError, ValueError):
        return None
    return None if _lacking(folder) else folder


def _snapshot(name: str, revision: str | None, offline: bool) -> Path:
    """A folder that is named by its commit."""
    from huggingface_hub import constants, snapshot_download, utils

    constants.HF_HUB_DISABLE_TELEMETRY = True  # its variable is read only on the first import
    with utils.disable_progress_bars():
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=list(_PATTERNS), local_files_only=offline
            )
        )
