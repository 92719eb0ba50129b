"""Reading embeddings that were made elsewhere, from an .npz file, a few thousand at a time."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from facewright.errors import InputError
from facewright.gallery.edits import NewFace
from facewright.gallery.importing import Piece
from facewright.gallery.names import person_name

PIECE = 10_000  # faces
_FORM = (
    "It needs the arrays person (N names or whole numbers), embedding (N×D floats) and space "
    "(one string), none of dtype object."
)


def read_npz(path: Path) -> Iterator[Piece]:
    try:
        yield from _pieces(path)
    except (BadZipFile, EOFError, KeyError, ValueError) as error:
        raise InputError("invalid_import", f"{path} cannot be read: {error}. {_FORM}") from error


def _pieces(path: Path) -> Iterator[Piece]:
    with ZipFile(path) as archive, archive.open("embedding.npy") as member:
        file: IO[bytes] = member
        persons, space = (npy.read_array(archive.open(f"{n}.npy")) for n in ("person", "space"))
        npy.read_magic(file)
        shape, by_columns, dtype = npy.read_array_header_1_0(file)
        fits = len(shape) == 2 and persons.shape == shape[:1]
        if not (fits and dtype.kind == "f" and persons.dtype.kind in "USiu" and _text(space)):
            raise ValueError("an array has the wrong shape or type")
        if by_columns:  # as pandas saves a table; its rows cannot be read one by one
            whole = np.frombuffer(file.read(), dtype).reshape(shape, order="F")
            file = io.BytesIO(whole.tobytes())
        for start in range(0, len(persons), PIECE):
            names = [person_name(_text(name)) for name in persons[start : start + PIECE]]
            data = file.read(len(names) * shape[1] * dtype.itemsize)
            vectors = np.frombuffer(data, dtype).reshape(len(names), shape[1]).astype(np.float32)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
            if len(bad := np.flatnonzero(~np.isfinite(lengths) | (lengths == 0))):
                raise ValueError(f"embedding {start + bad[0]} is zero or not finite")
            units = zip(names, (vectors / lengths).astype("<f2"), strict=True)
            yield Piece(_text(space), [NewFace(n, unit.tobytes(), "imported") for n, unit in units])


def _text(value: np.generic | NDArray[np.generic]) -> str:
    item = value.item()
    return item.decode() if isinstance(item, bytes) else str(item)
