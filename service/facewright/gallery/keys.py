"""API keys. Only their hashes are stored."""

import hashlib
import secrets
import threading
import time
from collections.abc import Iterable, Sequence
from typing import get_args

import sqlalchemy as sa

from facewright.errors import ConflictError, InputError, NotFoundError
from facewright.gallery import audit, records
from facewright.gallery.database import Database
from facewright.gallery.names import checked_source, gallery_name
from facewright.gallery.schema import api_keys
from facewright.results import ApiKey, Role

ROLES: Sequence[Role] = get_args(Role)  # each may do all that those before it may
# Seconds for which a process trusts the keys that it has read. A change waits this long before it
# returns, so the next request to any process sees it.
LEASE = 0.5
LEAST_LENGTH = 32  # of an adopted key; a plain hash protects only what cannot be guessed


class Keyring:
    """The keys at one moment."""

    def __init__(self, rows: Iterable[records.Row], expiry: float) -> None:
        self._keys = {row.digest: ApiKey.model_validate(row, from_attributes=True) for row in rows}
        self._expiry = expiry
        self.required = bool(self._keys)  # revoking the last key must not open the service

    @property
    def is_fresh(self) -> bool:
        return time.monotonic() < self._expiry

    def holder(self, secret: str) -> ApiKey | None:
        key = self._keys.get(digest_of(secret))
        return None if key is None or key.revoked_at else key


class Keys:
    def __init__(self, database: Database) -> None:
        self._database, self._reading = database, threading.Lock()
        self.ring = Keyring((), 0)

    def refresh(self) -> Keyring:
        with self._reading:
            if not self.ring.is_fresh:
                expiry = time.monotonic() + LEASE
                with self._database.reading() as db:
                    self.ring = Keyring(db.execute(sa.select(api_keys)), expiry)
            return self.ring

    def create(
        self,
        role: Role,
        galleries: Iterable[str] = (),
        label: str = "",
        secret: str | None = None,
        only_first: bool = False,
    ) -> tuple[ApiKey, str]:
        """A key and its secret, which cannot be read again. Give `secret` to adopt one."""
        secret = f"fw_{secrets.token_urlsafe(32)}" if secret is None else secret
        if len(secret) < LEAST_LENGTH or not (secret.isascii() and secret.isprintable()):
            raise InputError("invalid_key", f"A key needs {LEAST_LENGTH} or more ASCII characters.")
        if role not in ROLES:
            raise InputError("invalid_key", f"A role is one of {', '.join(ROLES)}.")
        row = {
            "digest": digest_of(secret),
            "label": checked_source(label) or "",
            "role": role,
            "galleries": sorted(set(map(gallery_name, galleries))),
            "created_at": records.now(),
        }
        with self._database.writing() as db:
            rivals = sa.select(api_keys.c.id).limit(1)
            if db.scalar(rivals if only_first else rivals.filter_by(digest=row["digest"])):
                raise ConflictError("key_exists", "That key is already known, or was revoked.")
            stored = db.execute(api_keys.insert().returning(api_keys), row).one()
            audit.record(db, "create_key", key=stored.id)
        time.sleep(LEASE)
        return ApiKey.model_validate(stored, from_attributes=True), secret

    def revoke(self, key: int) -> None:
        first_time = sa.func.coalesce(api_keys.c.revoked_at, records.now())
        update = api_keys.update().filter_by(id=key).values(revoked_at=first_time)
        with self._database.writing() as db:
            if not db.scalars(update.returning(api_keys.c.id)).all():
                raise NotFoundError("no_key", "No key has that id. See `facewright keys list`.")
            audit.record(db, "revoke_key", key=key)
        time.sleep(LEASE)

    def all(self) -> list[ApiKey]:
        with self._database.reading() as db:
            rows = db.execute(sa.select(api_keys).order_by(api_keys.c.id))
            return [ApiKey.model_validate(row, from_attributes=True) for row in rows]


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def gallery_of_key(secret: str) -> str:
    """Where a CompreFace client's faces go on a service with no keys, and stay once it has."""
    return f"compreface-{digest_of(secret)[:12]}"
