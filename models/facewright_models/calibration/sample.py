"""Held-out faces as the service sees them: as they are, and in harder copies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from facewright.errors import InputError
from facewright.runtime.calibration import CLEAR, Calibration
from facewright.runtime.manifest import SPECIALISTS
from facewright.runtime.model import Embedder, Model
from facewright.vision.conditions import HARD_SIZE, LEAST_SIZE, Probe, make_probes, mix
from facewright.vision.decode import Photo
from facewright.vision.detections import Floats, Pixels
from facewright.vision.pipeline import Sighting
from facewright_models.data.augment import as_file, spoil
from facewright_models.data.faces import FaceSet
from facewright_models.data.masks import draw_mask
from facewright_models.data.sources import PeopleSource, family_of, few_of_each, lot, map_photos
from facewright_models.evaluation.metrics import SAME_PHOTO, thresholds_between

MAX_PHOTOS = 8_000  # of named people
COPIED = 0.15  # share of photos that also count with a drawn mask, and as many with less detail


class Labelled(NamedTuple):
    photo: Path
    person: str
    group: str  # the person's family, or the person
    source: str = ""


@dataclass(frozen=True)
class Sample:
    """A row for each face that the service would judge."""

    embeddings: Floats
    conditions: list[tuple[str, ...]]
    photo: NDArray[np.intp]
    person: NDArray[np.intp]
    group: NDArray[np.intp]
    source: NDArray[np.intp]
    opinions: dict[str, Floats]  # each specialist's embeddings; zero for a face outside its ground

    def blended(self, specialist: str, share: float) -> Self:
        return replace(self, embeddings=mix(self.embeddings, self.opinions[specialist], share))

    def having(self, condition: str) -> NDArray[np.intp]:
        return np.flatnonzero([condition in (held or (CLEAR,)) for held in self.conditions])

    def namesakes(self, first: str, second: str) -> Floats:
        """The similarity of each pair of photos of one person in these two conditions."""
        a, b = self.having(first), self.having(second)
        own = (self.person[a, None] == self.person[b]) & (self.photo[a, None] != self.photo[b])
        left, right = own.nonzero()
        similarity: Floats = (self.embeddings[a[left]] * self.embeddings[b[right]]).sum(1)
        return similarity

    def strangers(self, first: str, second: str, source: int | None = None) -> Floats:
        """The similarity of each pair of unrelated faces in these two conditions."""
        a, b = self.having(first), self.having(second)
        if source is not None:
            a, b = a[self.source[a] == source], b[self.source[b] == source]
        similarity = self.embeddings[a] @ self.embeddings[b].T
        apart = (self.group[a, None] != self.group[b]) & (similarity < SAME_PHOTO)
        return similarity[np.triu(apart, 1) if first == second else apart]

    def accepted(self, calibration: Calibration, rate: float) -> dict[str, float]:
        """The percentage of pairs that match: of relatives, and of one person by condition."""
        shares: dict[str, list[NDArray[np.bool_]]] = {}
        for group in np.flatnonzero(np.bincount(self.group) > 1):
            rows = np.flatnonzero(self.group == group)
            held = [self.conditions[row] for row in rows]
            similarity = self.embeddings[rows] @ self.embeddings[rows].T
            match = similarity >= thresholds_between(calibration, rate, held)
            same = self.person[rows, None] == self.person[rows]
            own = same & (self.photo[rows, None] != self.photo[rows])
            shares.setdefault("relatives", []).append(match[~same])
            clear = np.array([not conditions for conditions in held])
            for row, conditions in enumerate(held):
                for name in conditions or (CLEAR,):
                    pairs = match[row, own[row] & clear]
                    shares.setdefault(f"same person, {name} and clear", []).append(pairs)
        joined = {name: np.concatenate(parts) for name, parts in sorted(shares.items())}
        return {name: 100 * float(pairs.mean()) for name, pairs in joined.items() if len(pairs)}


def held_out_photos(faces: FaceSet) -> list[Labelled]:
    rows = faces.rows("calibration")
    return _labelled(list(map(Path, faces.path[rows])), faces.person[rows].tolist())


def photos_of_people(folder: Path) -> list[Labelled]:
    """From a folder for each person."""
    source = PeopleSource(name="people", path=folder)
    photos, persons = zip(*source.named_photos(Path()), strict=True)
    return _labelled(photos, persons)


def _labelled(photos: Sequence[Path], persons: Sequence[str]) -> list[Labelled]:
    rows = few_of_each(photos, persons, MAX_PHOTOS)
    return [Labelled(photos[row], persons[row], family_of(persons[row])) for row in rows]


def take_sample(
    detector: Model, embedder: Model, photos: Sequence[Labelled], specialists: Sequence[Model] = ()
) -> Sample:
    grounds = {model: SPECIALISTS[model.manifest.name] for model in specialists}

    def sight(photo: Photo) -> Sighting:
        return Sighting.detect(photo, detector).only(slice(1))

    def probes_of(photo: Photo) -> list[tuple[Probe, dict[Model, Floats]]]:
        original = sight(photo)
        copies = [sight(Photo(as_file(pixels))) for pixels in _harder_copies(original)]
        return [
            (probe, {m: seen.run(m)[0] for m in specialists if grounds[m] in probe.conditions})
            for seen in (original, *copies)
            for probe in make_probes(seen, Embedder(embedder))
            if not probe.reason
        ]

    results = map_photos(probes_of, [labelled.photo for labelled in photos], "calibration")
    found = [(row, *face) for row, faces in enumerate(results) for face in faces or ()]
    if not found:
        raise InputError(
            "too_few_people", "No calibration faces. Give photos in a folder for each person."
        )
    numbers, probes, opinions = zip(*found, strict=True)
    rows, embeddings = np.array(numbers), np.stack([probe.embedding for probe in probes])
    person, group, source = (
        np.unique(labels, return_inverse=True)[1][rows]
        for labels in list(zip(*photos, strict=True))[1:]
    )
    none = np.zeros_like(embeddings[0])
    by_name = {m.manifest.name: np.stack([o.get(m, none) for o in opinions]) for m in specialists}
    conditions = [probe.conditions for probe in probes]
    return Sample(embeddings, conditions, rows, person, group, source, by_name)


def _harder_copies(sighting: Sighting) -> Iterator[Pixels]:
    faces, photo = sighting.faces, sighting.photo
    if not len(faces) or faces.wear_masks[0]:
        return
    random = np.random.default_rng(int(lot(Path(photo.name).name) * 2**32))
    if random.random() < COPIED:
        yield draw_mask(photo.pixels(), faces.landmarks[0], random)
    if random.random() < COPIED:
        size = float(faces.sizes[0])
        if random.random() < 0.5:
            yield spoil(photo.pixels(), scale=random.uniform(LEAST_SIZE, HARD_SIZE) / size)
        else:
            yield spoil(photo.pixels(), blur=random.uniform(0.015, 0.05) * size)
