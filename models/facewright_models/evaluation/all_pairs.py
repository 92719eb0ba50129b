"""Test protocols that compare every photo with every other, as `/verify` would by default."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from facewright.errors import InputError
from facewright.options import VERIFY_RATE
from facewright.runtime.calibration import Calibration, Condition
from facewright.vision.decode import Photo
from facewright.vision.detections import Floats
from facewright_models.data.ages import age_band, read_column
from facewright_models.data.augment import as_file, spoil
from facewright_models.data.sources import AgedSource, PeopleSource, few_of_each
from facewright_models.evaluation.findings import (
    Failure,
    Findings,
    roc,
    share,
    share_of_pairs,
    worst,
)
from facewright_models.evaluation.metrics import SAME_PHOTO, thresholds_between
from facewright_models.evaluation.service import Service

MAX_PHOTOS = 4000  # pairs grow with the square


@dataclass(frozen=True)
class Comparison:
    """N×N pairs of the photos whose main face can be judged."""

    photos: list[Path]
    similarity: Floats
    accepted: NDArray[np.bool_]

    @classmethod
    def of(
        cls,
        service: Service,
        photos: Sequence[Path],
        read: Callable[[Path], bytes] = Path.read_bytes,
        only: Condition | None = None,
    ) -> Comparison:
        answers = service.post_each(
            "/identify", photos, read=read, max_faces=1, include="embedding"
        )
        faces = {
            photo: face
            for photo, answer in zip(photos, answers, strict=True)
            for face in answer["faces"]
            if not face["reason"] and only in (None, *face["conditions"])
        }
        if len(faces) < 2:
            raise InputError("too_few_people", "The photos hold no two faces to compare.")
        embeddings = np.array([face["embedding"] for face in faces.values()], np.float32)
        conditions = [tuple(face["conditions"]) for face in faces.values()]
        thresholds = np.maximum.reduce(
            [
                thresholds_between(Calibration(**model["calibration"]), VERIFY_RATE, conditions)
                for model in service.models()
                if model["name"] in ("standard", service.embedder)
            ]
        )
        similarity = embeddings @ embeddings.T
        return cls(list(faces), similarity, similarity >= thresholds)

    def errors(self, pairs: NDArray[np.bool_], same: bool) -> list[Failure]:
        badness = self.similarity.ravel() * (-1 if same else 1)
        wrong = worst(badness, (pairs & (self.accepted != same)).ravel())
        verdict = "One person, refused" if same else "Two people, accepted"
        return [
            Failure(f"{verdict} at {self.similarity[a, b]:.2f}", (self.photos[a], self.photos[b]))
            for a, b in (divmod(pair, len(self.photos)) for pair in wrong)
        ]


class Strangers(AgedSource):
    """The share of pairs that are accepted, where each photo is another person."""

    model: ClassVar = "embedder"
    protocol: Literal["strangers"]
    oldest: float | None = None  # keep only faces up to this age
    only: Condition | None = None  # keep only faces that the service finds in this condition
    scale: float = 1.0  # shrink each photo first
    blur: float = 0.0  # or blur it, by a Gaussian of this many pixels
    by: tuple[str, ...] = ()  # columns of the table `ages`; pairs within each group are counted too

    def measure(self, service: Service, root: Path) -> Findings:
        photos = self.photos(root)
        if self.oldest is not None:
            ages = self.ages_of(root, photos)
            photos = [photo for photo, age in zip(photos, ages, strict=True) if age <= self.oldest]
        pairs = Comparison.of(service, photos[:MAX_PHOTOS], self._spoilt, self.only)
        counted = np.triu(pairs.similarity < SAME_PHOTO, 1)
        figures = {f"{self.name} false accepts": share_of_pairs(pairs.accepted, counted)}
        for column in self.by:
            listed = read_column(root / (self.ages or ""), column)
            groups = np.array([listed.get(photo.name, "") for photo in pairs.photos])
            for group in sorted(set(groups) - {""}):
                within = np.ix_(groups == group, groups == group)
                label = f"{column} {age_band(group) if column == 'age' else group}"
                if counted[within].any():
                    figure = share_of_pairs(pairs.accepted[within], counted[within])
                    figures[f"{self.name} false accepts, {label}"] = figure
        return Findings(figures, failures=pairs.errors(counted, same=False))

    def _spoilt(self, photo: Path) -> bytes:
        return as_file(spoil(Photo(photo.read_bytes()).pixels(), self.scale, self.blur))


class People(PeopleSource):
    """Both kinds of error among named people, such as a user's own."""

    model: ClassVar = "embedder"
    protocol: Literal["people"]

    def measure(self, service: Service, root: Path) -> Findings:
        photos, persons = zip(*self.named_photos(root), strict=True)
        named = {photos[row]: persons[row] for row in few_of_each(photos, persons, MAX_PHOTOS)}
        if len(set(named.values())) < 2:
            raise InputError(
                "too_few_people", f"{root / self.path} needs a folder for each person."
            )
        pairs = Comparison.of(service, list(named))
        person = np.unique([named[photo] for photo in pairs.photos], return_inverse=True)[1]
        same = np.triu(person[:, None] == person, 1)
        different = np.triu(person[:, None] != person, 1)
        figures = {f"{self.name} faces judged": share(np.arange(len(named)) < len(person))}
        for name, counted in {"same person accepted": same, "false accepts": different}.items():
            if counted.any():
                figures[f"{self.name} {name}"] = share_of_pairs(pairs.accepted, counted)
        both = same.any() and different.any()
        return Findings(
            figures,
            roc(pairs.similarity[same], pairs.similarity[different]) if both else None,
            failures=pairs.errors(different, same=False) + pairs.errors(same, same=True),
        )
