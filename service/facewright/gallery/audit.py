"""The log of changes. It holds ids, never names, and is written with the change itself."""

from collections.abc import Sequence
from contextvars import ContextVar

import sqlalchemy as sa

from facewright.gallery import records
from facewright.gallery.schema import changes
from facewright.results import Change, ChangePage

# Who is acting: the ids of an API key and of a request. A local caller has neither.
acting: ContextVar[tuple[int | None, str | None]] = ContextVar("acting", default=(None, None))


def record(db: sa.Connection, action: str, **ids: int | Sequence[int]) -> None:
    actor = dict(zip(("key", "request_id"), acting.get(), strict=True))
    db.execute(changes.insert(), {"time": records.now(), "action": action, "ids": ids, **actor})


def read(db: sa.Connection, limit: int, after: int) -> ChangePage:
    rows, following = records.page(db, sa.select(changes), limit, after)
    listed = [Change.model_validate(row, from_attributes=True) for row in rows]
    return ChangePage(changes=listed, next=following)
