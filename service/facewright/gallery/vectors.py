"""Embeddings at rest: little-endian float16 bytes, which PostgreSQL keeps as a halfvec."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray


def pack(embedding: NDArray[Any]) -> bytes:
    return embedding.astype("<f2").tobytes()


def unpack(embeddings: Sequence[bytes]) -> NDArray[np.float32]:
    return (
        np.frombuffer(b"".join(embeddings), "<f2").reshape(len(embeddings), -1).astype(np.float32)
    )


def as_text(embedding: NDArray[Any]) -> str:
    """As pgvector reads one. Five digits tell any two float16 numbers apart."""
    return f"[{('%.5g,' * len(embedding) % tuple(embedding.tolist()))[:-1]}]"


class Halfvec(sa.types.UserDefinedType[bytes]):
    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return "halfvec"

    def bind_processor(self, dialect: sa.Dialect) -> Callable[[Any], str]:
        return lambda packed: as_text(unpack([packed])[0])

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Callable[[Any], bytes]:
        return lambda text: pack(np.array(text[1:-1].split(","), np.float32))


Embedding = sa.LargeBinary().with_variant(Halfvec(), "postgresql")
