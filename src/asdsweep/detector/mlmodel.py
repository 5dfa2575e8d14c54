"""What MLflow needs to serve a detector in an environment that it builds itself."""

import base64
import hashlib
import io
import platform
import zipfile
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import yaml

from asdsweep.workspace.files import write_bytes

_FOLDER = "serving"
_SCORING_NEEDS = (
    *("av", "filelock", "mlflow", "numpy", "pandas", "pyarrow", "pydantic"),
    *("safetensors", "scikit-learn", "scipy", "torch"),
)
_FRONT_NEEDS = {"asdsweep.frontends.pretrained": "transformers"}


def write_mlmodel(folder: Path, fronts: Collection[str] = ()) -> None:
    """asdsweep is on no package index, so it goes along as a wheel, which is named by its path."""
    (wheel, content), python = _wheel(), platform.python_version()
    pins = _pins(*(name for kind, name in _FRONT_NEEDS.items() if kind in fronts))
    flavor = {
        "loader_module": "asdsweep.tracking.serving",
        "data": ".",
        "python_version": python,
        "env": {"virtualenv": f"{_FOLDER}/python_env.yaml", "conda": f"{_FOLDER}/conda.yaml"},
    }
    # MLflow runs pip in the detector's folder, and conda runs it beside conda.yaml.
    documents = {
        "MLmodel": {"flavors": {"python_function": flavor}},
        f"{_FOLDER}/python_env.yaml": {
            "python": python,
            "build_dependencies": [],
            "dependencies": [f"-r {_FOLDER}/requirements.txt"],
        },
        f"{_FOLDER}/conda.yaml": {
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": [*pins, f"./{wheel}"]}],
        },
    }
    for name, document in documents.items():
        write_bytes(folder / name, yaml.safe_dump(document).encode())
    requirements = "".join(f"{line}\n" for line in (*pins, f"./{_FOLDER}/{wheel}"))
    write_bytes(folder / _FOLDER / "requirements.txt", requirements.encode())
    write_bytes(folder / _FOLDER / wheel, content)


@cache
def _pins(*more: str) -> tuple[str, ...]:
    pins = []
    for name in (*_SCORING_NEEDS, *more):
        with suppress(PackageNotFoundError):
            pins.append(f"{name}=={_public_version(name)}")
    return tuple(pins)


def _public_version(name: str) -> str:
    """Without a suffix such as +cpu, which PyPI doesn't know."""
    return version(name).partition("+")[0]


@cache
def _wheel() -> tuple[str, bytes]:
    """The name changes with the code, since MLflow reuses an environment of the same names."""
    package = Path(__file__).parents[1]
    sources = {
        path.relative_to(package.parent).as_posix(): path.read_bytes()
        for path in package.rglob("*.py")
        if path.stem.isidentifier()  # editors leave other files about
    }
    files = dict(sorted(sources.items()))
    code = hashlib.sha256(_listing(files).encode()).hexdigest()[:12]
    release = f"{_public_version('asdsweep')}+code{code}"
    info = f"asdsweep-{release}.dist-info"
    files[f"{info}/METADATA"] = (
        f"Metadata-Version: 2.1\nName: asdsweep\nVersion: {release}\n".encode()
    )
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[f"{info}/RECORD"] = f"{_listing(files)}{info}/RECORD,,\n".encode()
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # with a fixed date, so that the bytes repeat
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return f"asdsweep-{release}-py3-none-any.whl", packed.getvalue()


def _listing(files: dict[str, bytes]) -> str:
    """The lines of a wheel's RECORD."""
    lines = []
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        lines.append(f"{name},sha256={digest},{len(content)}\n")
    return "".join(lines)
