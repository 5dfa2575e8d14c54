"""A team's tracking server: its address and its password."""

import os
import re
from urllib.parse import unquote

EXPERIMENT_VARIABLE = "MLFLOW_EXPERIMENT_NAME"
_URI = "MLFLOW_TRACKING_URI"
_SECRETS = "MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN"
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


def without_secrets(text: str) -> str:
    address = team_server() or ""
    login = _LOGIN.fullmatch(address)  # a database's address keeps its own
    secrets = [login and login["password"], *_QUERIED.findall(address), *map(os.getenv, _SECRETS)]
    for secret in filter(None, secrets):
        text = text.replace(secret, "***").replace(unquote(secret), "***")
    return text
