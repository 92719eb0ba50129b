"""Face crops with expression labels, and their landmarks so that they can be aligned again."""

import csv
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from facewright.errors import InputError
from facewright.runtime.manifest import EXPRESSIONS
from facewright.vision.align import CROP_SIDE, resize
from facewright.vision.decode import Photo
from facewright.vision.detections import Floats, Pixels
from facewright_models.config import Config
from facewright_models.data.faces import FindFaces, main_landmarks
from facewright_models.data.sources import Source, lot, map_photos

# FER+'s columns, in the order of EXPRESSIONS
_VOTES = ("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral")


class ClassSource(Source):
    """A folder for each expression, named after it or as `classes` says."""

    classes: dict[str, str] = {}

    def labelled_photos(self, root: Path) -> list[tuple[Path, int]]:
        photos = self.photos(root)
        folders = [photo.relative_to(root / self.path).parts[0] for photo in photos]
        names = [self.classes.get(folder, folder).lower() for folder in folders]
        if unknown := sorted(set(names) - set(EXPRESSIONS)):
            raise InputError(
                "unknown_expression",
                f"{unknown[0]} in {root / self.path} is not one of {', '.join(EXPRESSIONS)}. "
                "Rename it, or map it under `classes`.",
            )
        return [(photo, EXPRESSIONS.index(name)) for photo, name in zip(photos, names, strict=True)]


class ExpressionSource(ClassSource):
    selection: float = 0.05  # share held out to measure progress
    repeats: int = 1  # how often each crop comes up in an epoch
    votes: Path | None = None  # FER+'s table, in which photo N is row N of `votes_usage`
    votes_usage: str = "Training"
    votes_weight: float = 0.4  # the folder's label keeps the rest


class ExpressionsConfig(Config):
    kind: Literal["expressions"]
    side: int = CROP_SIDE
    sources: list[ExpressionSource]


@dataclass(frozen=True)
class ExpressionSet:
    """A prepared folder. All arrays have one row per crop."""

    crops: Pixels  # N×S×S×3 in the set's own framing, memory-mapped
    landmarks: Floats  # N×5×2, NaN where no face was found
    targets: Floats  # N×7 probabilities
    source: NDArray[np.str_]
    repeats: NDArray[np.int64]  # 0 for the selection split

    @classmethod
    def open(cls, folder: Path) -> ExpressionSet:
        crops = np.load(folder / "crops.npy", mmap_mode="r")
        return cls(crops, **np.load(folder / "expressions.npz"))


def prepare_expressions(
    config: ExpressionsConfig, root: Path, out: Path, find: FindFaces
) -> dict[str, int]:
    """Write an `ExpressionSet` and return the size of each split."""

    def label(photo: Photo) -> tuple[Pixels, Floats]:
        crop = resize(photo.pixels(), config.side, config.side)
        landmarks = main_landmarks(crop, find)
        return crop, np.full((5, 2), np.nan) if landmarks is None else landmarks

    rows = []
    for source in config.sources:
        photos, votes = source.labelled_photos(root), _read_votes(source, root)
        labelled = map_photos(label, [path for path, _ in photos], source.name)
        for (path, expression), result in zip(photos, labelled, strict=True):
            target = np.eye(len(EXPRESSIONS))[expression]
            if votes is not None and (cast := votes[int(path.stem)]).any():
                target += source.votes_weight * (cast / cast.sum() - target)
            repeats = 0 if lot(f"{expression}/{path.name}") < source.selection else source.repeats
            if result:
                rows.append((*result, target, source.name, repeats))
    crops, landmarks, targets, names, counts = zip(*rows, strict=True)
    np.save(out / "crops.npy", np.stack(crops))
    np.savez(
        out / "expressions.npz", landmarks=landmarks, targets=targets, source=names, repeats=counts
    )
    return dict(Counter("train" if count else "selection" for count in counts))


def _read_votes(source: ExpressionSource, root: Path) -> Floats | None:
    if source.votes is None:
        return None
    with (root / source.votes).open(newline="", encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["Usage"] == source.votes_usage]
    return np.array([[row[name] for name in _VOTES] for row in rows], float)
