"""Finding photos, and the names of the people in them, in the layouts that data sets have."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

from pydantic import Field
from tqdm import tqdm

from facewright.errors import InputError
from facewright.folders import list_photos
from facewright.runtime.cores import usable_cores
from facewright.vision.decode import Photo
from facewright_models.config import Config
from facewright_models.data.ages import parse_age, read_column

PHOTOS_PER_PERSON = 5


class Source(Config):
    """A folder of photos. Paths are relative to the root of the data."""

    name: str
    path: Path
    # Each photo draws a lot from 0 to 1 by its name. Two ranges share a set out between two uses.
    share: tuple[float, float] = (0.0, 1.0)

    def photos(self, root: Path) -> list[Path]:
        low, high = self.share
        return [photo for photo in list_photos(root / self.path) if low <= lot(photo.stem) < high]


class AgedSource(Source):
    # "prefix": the file name up to "_"; or a .csv file with the columns `file` and `age`
    ages: Literal["prefix"] | Path | None = Field(None, union_mode="left_to_right")

    def ages_of(self, root: Path, photos: Sequence[Path]) -> list[float]:
        """Years, or NaN where the source does not say."""
        if self.ages == "prefix":
            return [parse_age(photo.stem.split("_")[0]) for photo in photos]
        listed = read_column(root / self.ages, "age") if self.ages else {}
        return [parse_age(listed.get(photo.name, "")) for photo in photos]


class PeopleSource(AgedSource):
    """Portraits. Sources with the same `name` share their people."""

    # folder: one per person; prefix: the file name up to "_"; list: "file person" lines in `labels`
    person: Literal["folder", "prefix", "list", "none"] = "folder"
    labels: Path | None = None

    def named_photos(self, root: Path) -> list[tuple[Path, str]]:
        """Each photo with its person, or with "" where the source does not say."""
        listed: dict[str, str] = {}
        if self.labels:
            rows = (
                line.split() for line in (root / self.labels).read_text("utf-8-sig").splitlines()
            )
            listed = {row[0]: " ".join(row[1:]) for row in rows if row}

        def person(photo: Path) -> str:
            name = {
                "folder": "/".join(photo.relative_to(root / self.path).parts[:-1]),
                "prefix": photo.stem.split("_")[0],
                "list": listed.get(photo.name, ""),
                "none": "",
            }[self.person]
            return name and f"{self.name}/{name}"

        return [(photo, person(photo)) for photo in self.photos(root)]


def lot(key: str) -> float:
    """A number in [0, 1) fixed by the key, so that splits survive added data."""
    return zlib.crc32(key.encode()) / 2**32


def family_of(person: str) -> str:
    """The parent folder of a person who has one within the source, or else the person."""
    return person.rsplit("/", 1)[0] if person.count("/") > 1 else person


def few_of_each(photos: Sequence[Path], persons: Sequence[str], limit: int) -> list[int]:
    """Rows of named photos, drawn so that much-photographed people do not outweigh the rest."""
    taken: Counter[str] = Counter()
    rows = []
    for row in sorted(range(len(photos)), key=lambda row: lot(photos[row].name)):
        taken[persons[row]] += 1
        if persons[row] and taken[persons[row]] <= PHOTOS_PER_PERSON:
            rows.append(row)
    return rows[:limit]


def map_photos[T](
    work: Callable[[Photo], T], paths: Sequence[Path], description: str
) -> Iterator[T | None]:
    """`work` on each photo, in order, on all cores. An unreadable one is named and gives None."""

    def attempt(path: Path) -> T | None:
        try:
            return work(Photo(path.read_bytes(), str(path)))
        except InputError as error:
            tqdm.write(f"Skipped: {error}")
            return None

    chunk = 1024  # bounds the results that wait in memory
    with (
        ThreadPoolExecutor(usable_cores()) as pool,
        tqdm(total=len(paths), desc=description, unit="photo", mininterval=1) as progress,
    ):
        for start in range(0, len(paths), chunk):
            for result in pool.map(attempt, paths[start : start + chunk]):
                progress.update()
                yield result
