"""Errors that a user can mend."""

from numbers import Real

GOES_ON = "Finished work is kept; the same command goes on."
SWEEP_AGAIN = "Run its sweep again, which makes that file anew and keeps all else."
UNFINISHED = "no run of that sweep has finished. Run it again to finish it."


class UserError(Exception):
    """Names a cause and its mend. The command line prints it without a traceback."""


class TrackingError(UserError):
    """MLflow failed. The records are whole, and the next sync makes up for it."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise UserError(message)


def require_positive(settings: object, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        require(value is None or value > 0, f"{name}={value} must be above 0.")


def number(value: object, name: str) -> float:
    """For what a Python caller passes."""
    if not isinstance(value, Real):
        raise UserError(f"{name}={value!r} must be a number.")
    return float(value)
