"""Find the best detector of faulty machines by their sound."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from asdsweep.errors import UserError

if TYPE_CHECKING:
    from asdsweep.detector.alarm import Alarm, AlarmRule
    from asdsweep.detector.detector import Detector, Prediction

__all__ = ["Alarm", "AlarmRule", "Detector", "Prediction", "UserError"]


def __getattr__(name: str) -> Any:
    """Import torch only when it is needed, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(name)
    module = "alarm" if name.startswith("Alarm") else "detector"
    return getattr(import_module(f"asdsweep.detector.{module}"), name)
