"""MLflow's failures in plain words, with their mends and without passwords."""

import errno
import re
from collections.abc import Iterator

from asdsweep.errors import UserError
from asdsweep.tracking.server import EXPERIMENT_VARIABLE, team_server, without_secrets
from asdsweep.words import short
from asdsweep.workspace.out import Workspace

_DENIED = re.compile(r"PERMISSION_DENIED|error code 403")
_NO_LOGIN = re.compile(r"UNAUTHENTICATED|error code 401")


def explain(error: Exception, out: Workspace) -> str:
    if isinstance(error, UserError):
        return str(error)
    where = f"at {team_server()}" if team_server() else f"in {short(out.mlflow_database)}"
    return f"MLflow {without_secrets(where)} failed: {cause(error)}. {_mend(error, out)}".strip()


def cause(error: Exception) -> str:
    *_, deepest = _chain(error)
    text = without_secrets(str(deepest)) or type(deepest).__name__
    return " ".join(text.split())[:250].rstrip(".")


def about_one_run(error: Exception) -> bool:
    """Whether the store works, and refused only what it was given."""
    return any(
        isinstance(each, UnicodeError)
        or getattr(each, "error_code", None) == "INVALID_PARAMETER_VALUE"
        for each in _chain(error)
    )


def _mend(error: Exception, out: Workspace) -> str:
    for each in _chain(error):
        if isinstance(each, OSError):
            if each.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                return "Free some space."
            if str(each.filename).startswith(str(out.mlflow_artifacts)):
                return (
                    f"Make {short(out.mlflow_artifacts)} a folder that you can write to, "
                    "with all that is in it."
                )
        if _DENIED.search(str(each)):
            return (
                "Where a server has logins, only an experiment's creator may write to it. "
                f"Name one of your own, as in: export {EXPERIMENT_VARIABLE}=asdsweep-yourname"
            )
        if _NO_LOGIN.search(str(each)):
            return "Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD to your login."
    if not team_server() and type(error).__module__.startswith(("mlflow", "sql", "alembic")):
        return (
            f"If that goes on, delete {short(out.mlflow_database)}; "
            "it is filled again from the records."
        )
    return ""


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """An error, and then each one that led to it."""
    met = set()
    while error is not None and id(error) not in met:
        met.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
