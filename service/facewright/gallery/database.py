"""The SQLite file in the data folder: private, migrated, and synced at every commit."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from facewright.errors import SetupError
from facewright.runtime.timing import stage

FILE = "facewright.db"
_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")


class Database:
    def __init__(self, folder: Path) -> None:
        path = folder.expanduser() / FILE
        self._writer = threading.Lock()  # SQLite's own wait is a slow poll
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path)),
            connect_args={"timeout": 30, "isolation_level": None},  # we begin transactions
            max_overflow=-1,
            hide_parameters=True,  # errors get logged, and parameters hold names
        )
        sa.event.listen(self._engine, "connect", _configure)
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)  # SQLite gives its other files the same mode
            self._migrate()
        except OSError as error:
            raise SetupError("bad_data_dir", f"Cannot use the data folder: {error}") from error
        except CommandError as error:
            raise SetupError(
                "newer_schema", f"{path} was written by a newer Facewright. Upgrade this one."
            ) from error

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self, begin: str = "BEGIN") -> Iterator[sa.Connection]:
        """One consistent view of the records."""
        try:
            with stage("gallery"), self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except sa.exc.DatabaseError as error:
            raise SetupError(
                "storage_failed",
                f"The gallery database failed: {error.orig}. Check the data folder.",
            ) from error

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """All or nothing, one writer at a time across processes, and on disk when it ends."""
        with self._writer, self.reading("BEGIN IMMEDIATE") as connection:
            yield connection

    @contextmanager
    def writing_through(self) -> Iterator[sa.Connection]:
        """A write after which the log is emptied: it holds erased pages, or a whole import."""
        with self.writing() as connection:
            yield connection
        with self._writer, self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "facewright.gallery:migrations")
        with self.writing() as config.attributes["connection"]:
            command.upgrade(config, "head")


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
