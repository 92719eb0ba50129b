"""SQLAlchemy on APSW, for the SQLite that it brings along.

Python's own driver uses the system's SQLite. Before version 3.55 that leaves stray copies of rows
in pages that it has rearranged, where `secure_delete` does not reach them.
"""

from collections.abc import Sequence
from itertools import islice
from types import SimpleNamespace
from typing import Any

import apsw
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.sqlite.base import SQLiteDialect

URL = "sqlite+apsw://"
registry.register("sqlite.apsw", __name__, "Dialect")


class Cursor:
    description: Any = None

    def __init__(self, connection: apsw.Connection) -> None:
        self._connection, self._raw = connection, connection.cursor()
        self.fetchone, self.fetchall = self._raw.fetchone, self._raw.fetchall
        self.executemany = self._raw.executemany

    @property
    def rowcount(self) -> int:
        return self._connection.changes()

    @property
    def lastrowid(self) -> int:
        return self._connection.last_insert_rowid()

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        self._raw.exec_trace = self._describe  # a result with no rows has no description afterwards
        try:
            self._raw.execute(sql, parameters)
        finally:
            self._raw.exec_trace = None

    def fetchmany(self, size: int = 1) -> list[Any]:
        return list(islice(self._raw, size))

    def close(self) -> None:
        self._raw.close(force=True)

    def _describe(self, raw: apsw.Cursor, _sql: str, _parameters: object) -> bool:
        self.description = raw.description or None
        return True


class Connection:
    """The caller begins transactions."""

    def __init__(self, raw: apsw.Connection) -> None:
        self._raw, self.close = raw, raw.close

    def cursor(self) -> Cursor:
        return Cursor(self._raw)

    def commit(self) -> None:
        if self._raw.in_transaction:
            self._raw.execute("COMMIT")

    def rollback(self) -> None:
        if self._raw.in_transaction:
            self._raw.execute("ROLLBACK")


class Dialect(SQLiteDialect):
    driver = "apsw"
    supports_statement_cache = True

    @classmethod
    def import_dbapi(cls) -> Any:
        version = tuple(map(int, apsw.sqlite_lib_version().split(".")))
        return SimpleNamespace(
            paramstyle="qmark", Error=apsw.Error, Binary=bytes, sqlite_version_info=version
        )

    def _get_server_version_info(self, connection: object) -> tuple[int, ...]:
        return self.loaded_dbapi.sqlite_version_info
