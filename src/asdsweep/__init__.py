"""Find the best detector of faulty machines by their sound."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from asdsweep.errors import UserError

if TYPE_CHECKING:
    from asdsweep.api.calls import fit, results, run
    from asdsweep.api.tables import Results
    from asdsweep.detector.alarm import Alarm, AlarmRule
    from asdsweep.detector.detector import Detector, Prediction

__all__ = [
    "Alarm",
    "AlarmRule",
    "Detector",
    "Prediction",
    "Results",
    "UserError",
    "fit",
    "results",
    "run",
]
_MODULES = {
    **dict.fromkeys(["fit", "results", "run"], "api.calls"),
    **dict.fromkeys(["Alarm", "AlarmRule"], "detector.alarm"),
    **dict.fromkeys(["Detector", "Prediction"], "detector.detector"),
    "Results": "api.tables",
}


def __getattr__(name: str) -> Any:
    """Import torch only when it is needed, so that the command line starts quickly."""
    if name not in _MODULES:
        raise AttributeError(f"module 'asdsweep' has no attribute '{name}'")
    return getattr(import_module(f"asdsweep.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
