"""The SQLite store in `out`: made whole or not at all, checked, and followed when it moves."""

import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from mlflow.entities import Experiment
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from asdsweep.errors import UserError
from asdsweep.words import short
from asdsweep.workspace.files import staged
from asdsweep.workspace.out import Workspace


def address(database: Path) -> str:
    return f"sqlite:///{quote(database.as_posix(), safe='/:')}"


def prepare(out: Workspace) -> None:
    database = out.mlflow_database
    if database.exists() and database.stat().st_size:
        require_whole(database, "quick_check")
        return
    with staged(database) as scratch:  # a store whose creation was cut off would never open again
        SqlAlchemyStore(address(scratch), out.mlflow_artifacts.as_uri()).engine.dispose()


def require_whole(database: Path, check: str = "integrity_check") -> None:
    try:
        with closing(sqlite3.connect(database, timeout=20)) as connection:
            whole = connection.execute(f"PRAGMA {check}(1)").fetchall() == [("ok",)]
    except sqlite3.OperationalError:  # locked or out of reach, which says nothing of its contents
        raise
    except (sqlite3.DatabaseError, UnicodeError):
        whole = False
    if not whole:
        raise UserError(
            f"MLflow's database is damaged. Delete {short(database)}; "
            "it is filled again from the records."
        )


def repoint(out: Workspace, experiment: Experiment) -> None:
    """MLflow keeps absolute paths to artifacts, and has no call that changes them."""
    new, old = out.mlflow_artifacts.as_uri(), experiment.artifact_location
    if new == old:
        return
    columns = {
        "experiments": "artifact_location",
        "runs": "artifact_uri",
        "logged_models": "artifact_location",
    }
    with closing(sqlite3.connect(out.mlflow_database)) as connection, connection:
        for table, column in columns.items():
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                "WHERE experiment_id = :id",
                {"new": new, "old": old, "id": experiment.experiment_id},
            )
