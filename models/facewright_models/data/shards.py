"""A prepared folder as small ZIP files, to carry it to another machine.

Each entry is a run of one file's bytes, named `file/offset`. Pictures are stored as JPEG; all else
is exact.
"""

import io
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
from PIL import Image
from tqdm import tqdm

from facewright.errors import InputError
from facewright.runtime.cores import usable_cores
from facewright.vision.detections import Pixels
from facewright_models.data.scenes import SceneSet

RUN = 2**18  # bytes in an entry that is not a picture
STRIP = 64  # crops in one picture, which spares each its own JPEG header
ENTRY_OVERHEAD = 512  # bytes that ZIP adds, at most


def pack(prepared: Path, out: Path, limit: int, quality: int) -> int:
    """Write shards of at most `limit` bytes, and return how many."""
    entries = iter(tqdm(_entries(prepared, quality), "pack", unit="entry", mininterval=1))
    entry, count = next(entries, None), 0
    while entry:
        count, used = count + 1, 0
        with ZipFile(out / f"{count}.partial", "w", ZIP_DEFLATED) as shard:
            while entry and (not used or used + len(entry[1]) + ENTRY_OVERHEAD <= limit):
                shard.writestr(*entry)
                used += shard.filelist[-1].compress_size + ENTRY_OVERHEAD
                entry = next(entries, None)
    token = uuid.uuid4().hex[:8]  # so that shards of two packs are never mixed
    for number in range(1, count + 1):
        (out / f"{number}.partial").rename(out / _name(token, number, count))
    return count


def unpack(shards: Path, out: Path) -> None:
    paths = sorted(shards.glob("*-[0-9]*-of-[0-9]*.zip"))
    if not paths:
        raise InputError("no_shards", f"{shards} holds no shards. Give a folder that pack wrote.")
    token, *_, total = paths[0].stem.split("-")
    wanted = {_name(token, number + 1, int(total)) for number in range(int(total))}
    if odd := wanted ^ {path.name for path in paths}:
        raise InputError("no_shards", f"Missing, or of another pack: {', '.join(sorted(odd))}.")
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(tqdm(pool.map(partial(_unpack_one, out=out), paths), "unpack", len(paths)))


def _name(token: str, number: int, count: int) -> str:
    return f"{token}-{number:03d}-of-{count:03d}.zip"


def _entries(prepared: Path, quality: int) -> Iterator[tuple[str, bytes]]:
    for path in sorted(prepared.iterdir()):
        end = path.stat().st_size
        for offset, picture in _pictures(path):
            end, jpeg = min(end, offset), io.BytesIO()
            Image.fromarray(picture).save(jpeg, "JPEG", quality=quality, optimize=True)
            yield f"{path.name}/{offset}.jpg", jpeg.getvalue()
        with path.open("rb") as file:
            for offset in range(0, end, RUN):
                yield f"{path.name}/{offset}", file.read(min(RUN, end - offset))


def _pictures(path: Path) -> Iterator[tuple[int, Pixels]]:
    """The pictures with which a file ends, each with its offset."""
    if path.name == "crops.npy":
        crops = np.load(path, mmap_mode="r")
        for row in range(0, len(crops), STRIP):
            yield crops.offset + row * crops[0].size, np.vstack(crops[row : row + STRIP])
    elif path.name == "pixels.bin":
        scenes = SceneSet.open(path.parent)
        for row, offset in enumerate(scenes.extents[:, 0].tolist()):
            yield offset, scenes[row][0]


def _unpack_one(path: Path, out: Path) -> None:
    try:
        with ZipFile(path) as shard:
            for entry in map(PurePosixPath, shard.namelist()):
                data = shard.read(str(entry))
                if entry.suffix:
                    data = Image.open(io.BytesIO(data)).tobytes()
                (target := out / entry.parent.name).touch()
                with target.open("r+b") as file:
                    file.seek(int(entry.stem))
                    file.write(data)
    except BadZipFile as error:
        raise InputError("no_shards", f"{path} is damaged: {error}. Copy it again.") from error
