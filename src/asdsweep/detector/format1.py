"""Read the detectors and weights of format 1, where a model held its distances."""

from pathlib import Path
from typing import Any

from asdsweep.detector.manifest import Manifest
from asdsweep.settings import adapter
from asdsweep.stages import Spec
from asdsweep.words import short
from asdsweep.workspace.files import file_digest
from asdsweep.workspace.records import Arrays, Damaged

_DISTANCES = "distances."
BACKENDS = {
    name: Spec(kind=f"asdsweep.backends.{name}", settings=settings, version=1)
    for name, settings in {
        "mahalanobis": {},
        "per_id": {},
        "subspace": {},
        "nearest": {"neighbours": 2},
    }.items()
}


def features(recipe: dict[str, Any]) -> Spec:
    return Spec(kind="asdsweep.features.log_mel", settings=recipe, version=1)


def front(model: dict[str, Any], code: str) -> Spec:
    """`code` was the fingerprint of our own, and after a + that of the user's."""
    settings = dict(model)
    target = settings.pop("_target_")
    if target.startswith("asdsweep.models."):
        target = f"asdsweep.frontends.{target.split('.')[2]}"
    return Spec(kind=target, settings=settings, version=1, code=code.partition("+")[2])


def split(path: Path, weights: Arrays, mend: str) -> tuple[Arrays, dict[str, Arrays]]:
    """The front end's weights, and each back end's state."""
    # These come last in the file and are never 0, which stands in for the checksum that it lacks.
    if any(not weights[name].all() for name in ("scaler.std", "spectra") if name in weights):
        raise Damaged(f"{short(path)} is damaged.", mend)
    states: dict[str, Any] = {}
    for key in (key for key in weights if key.startswith(_DISTANCES)):
        _, backend, name = key.split(".")
        states.setdefault(backend, {})[f"state/{name}"] = weights[key]
    return {key: array for key, array in weights.items() if not key.startswith(_DISTANCES)}, states


def manifest(folder: Path, fields: dict[str, Any]) -> Manifest:
    names = {"MLmodel", "official/result.csv"}
    for name, machine in fields["machines"].items():
        machine["members"] = [_member(each) for each in machine["members"]]
        names |= {file for member in machine["members"] for file in member["files"].values()}
        scores = (f"official/{path.name}" for path in folder.glob("official/anomaly_score_*.csv"))
        names |= {f"scores-{name}.csv", *(each for each in scores if f"_{name}_" in each)}
    files = {name: file_digest(folder / name) for name in names if (folder / name).is_file()}
    return adapter(Manifest).validate_python(fields | {"files": files})


def _member(old: dict[str, Any]) -> dict[str, Any]:
    recipe = old["recipe"]
    bank = f"mel-{recipe['sample_rate']}-{recipe['n_fft']}-{recipe['mels']}.safetensors"
    return old | {
        "features": features(recipe),
        "front": front(old["model"], old["code"]),
        "seed": 0,
        "backend": BACKENDS.get(old["aggregation"]),
        "files": {"format 1": f"run-{old['run']}.safetensors", "constants": bank},
    }
