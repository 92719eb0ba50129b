"""What galleries need from a back end: transactions, a current schema, and a search."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

import sqlalchemy as sa
from numpy.typing import NDArray

from facewright.errors import SetupError
from facewright.gallery.records import Row
from facewright.gallery.schema import VERSION
from facewright.runtime.timing import stage

PATIENCE = 30  # seconds that a write waits for another
SEE_DOCTOR = " Try `facewright doctor`."


class Searchable(Protocol):
    @property
    def dimensions(self) -> int: ...

    def search(
        self, db: sa.Connection, probes: NDArray[Any], count: int
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Similarities and face ids, both N×count and best first; -1 where faces run out."""


class Database(ABC):
    _engine: sa.Engine

    @abstractmethod
    def reading(self) -> AbstractContextManager[sa.Connection]:
        """One consistent view of the records."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[sa.Connection]:
        """All or nothing, one writer at a time across processes, and on disk when it ends."""

    @abstractmethod
    def rewriting(self) -> AbstractContextManager[sa.Connection]:
        """A write that erases, or adds in bulk. The back end tidies up after it."""

    @abstractmethod
    def index(self, db: sa.Connection, gallery: Row) -> Searchable:
        """The search over a gallery that has faces, as `db` sees it."""

    @abstractmethod
    def tend(self) -> None:
        """Do now the slow work on indexes that a change in bulk has left."""

    def damage(self) -> str | None:
        """What a check of the whole store finds. A database server looks after its own."""
        return None

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[sa.Connection]:
        try:
            with stage("gallery"), self._engine.begin() as connection:
                connection.exec_driver_sql(opening)
                yield connection
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]  # further lines can quote a row
            raise storage_failed(cause) from None

    def _migrate(self) -> bool:
        """Bring the schema up to date, and say whether it was behind."""
        with self.reading() as db:
            known = sa.inspect(db).has_table("alembic_version")
            found = db.scalar(sa.text("SELECT version_num FROM alembic_version")) if known else ""
        if found == VERSION:
            return False
        if found and found > VERSION:
            raise SetupError(
                "newer_schema",
                "The galleries were written by a newer Facewright. Upgrade this one.",
            )
        from alembic import command  # here, so that most starts do not wait for it
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", "facewright.gallery:migrations")
        with self.writing() as config.attributes["connection"]:
            command.upgrade(config, "head")
        return True


def storage_failed(cause: str) -> SetupError:
    return SetupError("storage_failed", f"The gallery database failed: {cause}.{SEE_DOCTOR}")
