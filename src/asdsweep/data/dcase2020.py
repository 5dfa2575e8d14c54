"""DCASE 2020 Task 2 from Zenodo, or from zips and folders that are already there."""

import logging
import os
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import pooch
from filelock import FileLock

from asdsweep.data.clips import Clip
from asdsweep.data.dcase_names import dcase_clip
from asdsweep.data.official import DCASE_2020
from asdsweep.data.scan import scan
from asdsweep.data.source import Listing, Source
from asdsweep.errors import UserError, require
from asdsweep.words import short
from asdsweep.workspace.files import staged
from asdsweep.workspace.out import Workspace

_log = logging.getLogger(__name__)

LICENCE = "DCASE 2020 Task 2 (ToyADMOS and MIMII) is licensed under CC BY-NC-SA 4.0."
RECORDS = {"dev_data": 3678171, "eval_data_train": 3727685, "eval_data_test": 3841772}
MD5 = {
    "dev_data_ToyCar": "4dec75ca8d9f666aa9e4c1894a740501",
    "dev_data_ToyConveyor": "03b6aa1bfd09a39d53af0ba39f71fa91",
    "dev_data_fan": "649bdfc06263ae7a838963f43b6641e6",
    "dev_data_pump": "90e7091ef722b7238a7f1009365779cd",
    "dev_data_slider": "da24a757719f0d94d5aa2d646bbfdc86",
    "dev_data_valve": "34d2672f55bb041589ef79c10dc89934",
    "eval_data_train_ToyCar": "a5d4ccd498af70b04dd74b644b820006",
    "eval_data_train_ToyConveyor": "0e808ac0b761e9fb13d5e0c65caff00d",
    "eval_data_train_fan": "567798854130c8019df8b664c095ed1e",
    "eval_data_train_pump": "4e33ae9c0db5cc88437675f5e317caee",
    "eval_data_train_slider": "f84f186f4295fc23754abcdd1b0580a7",
    "eval_data_train_valve": "057cdd560caffb8305449541afd28c6d",
    "eval_data_test_ToyCar": "bea2bdd612f616be8f2b8eb087b32c7c",
    "eval_data_test_ToyConveyor": "ccfcc9847c7d3404d7ee9d6d9e0b2ba2",
    "eval_data_test_fan": "1eb9356a768cadfd0f2e59a5c57e578b",
    "eval_data_test_pump": "23a8f8f924be218c69df67fe07360348",
    "eval_data_test_slider": "0193c769073840332ce3aad84b1ccaa2",
    "eval_data_test_valve": "f69c551d2088691050d20cccca9d631c",
}


@dataclass(frozen=True, kw_only=True)
class Dcase2020(Source):
    root: str
    url: str
    evaluation: bool

    @property
    def name(self) -> str:
        return "dcase2020"

    @property
    def _sets(self) -> list[str]:
        return list(RECORDS)[: 3 if self.evaluation else 2 if self.additional else 1]

    def listing(self, machines: Sequence[str], out: Workspace) -> Listing:
        self.require_known(machines, list(DCASE_2020))
        root = Path(os.path.abspath(os.path.expanduser(self.root)))
        wanted = [(part, machine) for machine in machines or DCASE_2020 for part in self._sets]
        if _lacking(root, wanted, out):
            _log.warning(LICENCE)
            with FileLock(root / ".lock"):
                for part, machine in _lacking(root, wanted, out):
                    self._fetch(root, part, machine)
        return self.in_folders([root], out)

    def choose(self, clips: list[Clip]) -> list[Clip]:
        return [clip for clip in clips if _set_of(clip) in self._sets]

    def _fetch(self, root: Path, part: str, machine: str) -> None:
        name = f"{part}_{machine}"
        archive = root / f"{name}.zip"
        if archive.exists():  # pooch would overwrite one that differs, and it may be the user's
            require(
                pooch.file_hash(str(archive), "md5") == MD5[name],
                f"{short(archive)} is cut off or altered: its MD5 is not {MD5[name]}. "
                "Delete it to download it again, or unzip it there yourself.",
            )
        else:
            url = f"{self.url.rstrip('/')}/records/{RECORDS[part]}/files/{archive.name}"
            # Zenodo turns away the default User-Agent of requests.
            headers = {"User-Agent": f"asdsweep/{version('asdsweep')}"}
            download = pooch.HTTPDownloader(progressbar=True, headers=headers)
            try:
                pooch.retrieve(url, f"md5:{MD5[name]}", archive.name, root, downloader=download)
            except (OSError, ValueError) as error:
                raise UserError(
                    f"downloading {archive.name} failed: {str(error).rstrip('.')}.\n"
                    f"Run the command again, or put that file in {short(root)} yourself."
                ) from error
        _log.info(f"Unzipping {archive.name}")
        with staged(root / name) as scratch, zipfile.ZipFile(archive) as opened:
            opened.extractall(scratch)


def _lacking(root: Path, wanted: list[tuple[str, str]], out: Workspace) -> list[tuple[str, str]]:
    clips = filter(None, map(dcase_clip, scan(root, out.root).files))
    present = {(_set_of(clip), clip.machine) for clip in clips}
    return [each for each in wanted if each not in present]


def _set_of(clip: Clip) -> str | None:
    if clip.edition != "2020" or clip.machine not in DCASE_2020:
        return None
    if clip.id in DCASE_2020[clip.machine].development_ids:
        return "dev_data"
    return f"eval_data_{clip.split}"
