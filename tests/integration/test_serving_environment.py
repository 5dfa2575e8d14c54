"""The environment that MLflow builds for a detector has all that scoring imports."""

import base64
import json
import os
import re
import shutil
import sys
import zipfile
from importlib.metadata import packages_distributions

from helpers import REPO, shell, sound
from mlflow.utils.virtualenv import _get_python_env

from asdsweep.detector import mlmodel

SCORE = """
import builtins, importlib, json, pkgutil, sys
imported, plain = set(), builtins.__import__

def noting(name, globals=None, locals=None, fromlist=(), level=0):
    if (globals or {}).get("__name__", "").startswith("asdsweep") and not level:
        imported.add(name.split(".")[0])
    return plain(name, globals, locals, fromlist, level)

builtins.__import__ = noting
import asdsweep.frontends, mlflow.pyfunc
for module in pkgutil.iter_modules(asdsweep.frontends.__path__, "asdsweep.frontends."):
    importlib.import_module(module.name)
answer = mlflow.pyfunc.load_model("detector").predict([json.load(open("row.json"))])
print(json.dumps([asdsweep.__file__, sorted(imported), answer]))
"""


def test_the_wheel_and_the_pins_cover_scoring(tmp_path):
    stored = REPO / "tests/stored/format-1-distances/out/ensemble"
    mlmodel.write_mlmodel(folder := shutil.copytree(stored, tmp_path / "detector"))
    assert _get_python_env(folder).dependencies == ["-r serving/requirements.txt"]
    *pins, wheel = (folder / "serving/requirements.txt").read_text().splitlines()
    assert all(re.fullmatch(r"[\w-]+==[\w.]+", pin) and "asdsweep" not in pin for pin in pins)
    with zipfile.ZipFile(folder / wheel) as archive:
        archive.extractall(tmp_path / "site")

    audio = sound(tmp_path / "resampled.wav", seconds=3, rate=22050).read_bytes()
    row = {"machine": "pump", "id": "01", "audio": base64.b64encode(audio).decode()}
    (tmp_path / "row.json").write_text(json.dumps(row))
    printed = shell("-c", SCORE, cwd=tmp_path, env=os.environ | {"PYTHONPATH": f"{tmp_path}/site"})
    code, imported, answer = json.loads(printed.splitlines()[-1])
    assert code.startswith(f"{tmp_path}/site")
    assert answer[0]["verdict"] == "anomalous"
    pinned, owners = {pin.split("==")[0] for pin in pins}, packages_distributions()
    others = set(imported) - sys.stdlib_module_names - {"asdsweep"}
    assert {name for name in others if not pinned & set(map(str.lower, owners[name]))} == set()


def test_the_same_code_gives_the_same_files(tmp_path):
    def written(folder):
        mlmodel._wheel.cache_clear()
        mlmodel.write_mlmodel(folder)
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}

    files = written(tmp_path / "a")
    assert files == written(tmp_path / "b")
    assert {path.parts[0] for path in files} == {"MLmodel", "serving"}
    (wheel,) = tmp_path.glob("a/serving/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {each.date_time[0] for each in archive.infolist()} == {1980}
