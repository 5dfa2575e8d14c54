"""A team's tracking server: its address, its password, and its failures in plain words."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from mlflow.exceptions import MlflowException
from requests import RequestException
from sqlalchemy.exc import SQLAlchemyError

from asdsweep.errors import TrackingError

_URI = "MLFLOW_TRACKING_URI"
_LOGIN = re.compile(r"(?P<scheme>[\w+]+://)(?P<user>[^:/]*)(?::(?P<password>.*))?@(?P<rest>[^@]*)")
_QUERIED = re.compile(r"(?:password|pwd|token)=([^&;]+)", re.IGNORECASE)


def team_server() -> str | None:
    """A web address loses its login to MLflow's own variables, so that no message can quote it."""
    login = _LOGIN.fullmatch(os.environ.get(_URI, "").strip())
    if login and login["scheme"].lower().startswith("http"):
        os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(login["user"])
        os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(login["password"] or "")
        os.environ[_URI] = login["scheme"] + login["rest"]
    return os.environ.get(_URI, "").strip() or None


@contextmanager
def plain_failures() -> Iterator[None]:
    try:
        yield
    except (MlflowException, RequestException, SQLAlchemyError, ImportError) as error:
        cause: BaseException = error
        while deeper := cause.__cause__ or cause.__context__:
            cause = deeper
        where = f"at {team_server()}" if team_server() else "in mlflow.db"
        text = f"MLflow {where} failed: {' '.join(str(cause).split())}"
        login = _LOGIN.fullmatch(team_server() or "")  # a database's address keeps its own
        secrets = [login and login["password"], *_QUERIED.findall(team_server() or "")]
        for password in filter(None, secrets):
            text = text.replace(password, "***").replace(unquote(password), "***")
        raise TrackingError(
            f"{text[:300].rstrip('.')}.\nNo run is lost: the next command logs what is missing."
        ) from None
