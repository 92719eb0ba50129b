"""Aligned crops for the embedders, with names, teacher vectors and a split by person."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from facewright.errors import InputError
from facewright.vision.align import ARCFACE_TEMPLATE, CROP_SIDE, align, similarity_transform
from facewright.vision.decode import Photo
from facewright.vision.detections import Detections, Floats, Pixels
from facewright_models.config import Config
from facewright_models.data.sources import PeopleSource, Source, map_photos
from facewright_models.data.splits import Splitting, split_faces
from facewright_models.data.teachers import TeacherEmbedder

FindFaces = Callable[[Pixels], Detections]
TEACHER = "teacher.onnx"


class FacesConfig(Config):
    kind: Literal["faces"]
    sources: list[PeopleSource]
    test_sources: list[Source] = []  # whoever the teacher recognises from these is left out
    splitting: Splitting = Splitting()
    scan_side: int = 320  # the longer side that the detector sees


@dataclass(frozen=True)
class FaceSet:
    """A prepared folder. All arrays have one row per photo."""

    crops: Pixels  # N×112×112×3, memory-mapped
    vectors: Floats | None  # N×D from the teacher
    space: str | None  # the teacher's
    teacher: Path  # a copy of its ONNX file, if there was one
    landmarks: Floats  # N×5×2, in pixels of the crop
    age: Floats  # years; NaN where unknown
    path: NDArray[np.str_]
    person: NDArray[np.str_]  # "" where unknown
    group: NDArray[np.str_]  # the person's family, or the person
    split: NDArray[np.str_]  # train, selection, calibration or dropped

    @classmethod
    def open(cls, folder: Path) -> FaceSet:
        space = json.loads((folder / "faces.json").read_text())["space"]
        vectors = np.load(folder / "vectors.npy", mmap_mode="r") if space else None
        crops = np.load(folder / "crops.npy", mmap_mode="r")
        return cls(crops, vectors, space, folder / TEACHER, **np.load(folder / "index.npz"))

    def rows(self, split: str) -> NDArray[np.intp]:
        return np.flatnonzero(self.split == split)


def main_landmarks(pixels: Pixels, find: FindFaces) -> Floats | None:
    found = find(pixels)
    if not len(found):
        return None
    landmarks: Floats = found.landmarks[found.prominence(*pixels.shape[1::-1]).argmax()]
    return landmarks


def prepare_faces(
    config: FacesConfig, root: Path, out: Path, find: FindFaces, teacher: TeacherEmbedder | None
) -> dict[str, int]:
    """Write a `FaceSet` and return the size of each split."""
    if config.test_sources and not teacher:
        raise InputError("no_teacher", "Finding the people of test_sources needs --teacher.")
    photos, ages = [], []
    for source in config.sources:
        named = source.named_photos(root)
        photos += named
        ages += source.ages_of(root, [path for path, _ in named])
    test_photos = [path for source in config.test_sources for path in source.photos(root)]
    paths = [path.resolve() for path, _ in photos]

    def label(photo: Photo) -> tuple[Pixels, Floats | None, Floats] | None:
        landmarks = main_landmarks(photo.pixels(), find)
        if landmarks is None:
            return None
        crop = align(photo.pixels(), landmarks)
        matrix = similarity_transform(landmarks, ARCFACE_TEMPLATE * CROP_SIDE)
        return crop, teacher(crop) if teacher else None, landmarks @ matrix[:, :2].T + matrix[:, 2]

    shape = (len(paths), CROP_SIDE, CROP_SIDE, 3)
    crops = np.lib.format.open_memmap(out / "crops.npy", "w+", np.uint8, shape)
    vectors = np.zeros((len(paths), len(teacher(crops[0]))), np.float16) if teacher else None
    found, landmarks = np.zeros(len(paths), bool), np.zeros((len(paths), 5, 2), np.float32)
    for row, labelled in enumerate(map_photos(label, paths, "faces")):
        if labelled:
            found[row], crops[row], landmarks[row] = True, labelled[0], labelled[2]
            if vectors is not None:
                vectors[row] = labelled[1]
    crops.flush()
    if teacher and vectors is not None:
        np.save(out / "vectors.npy", vectors)
        shutil.copyfile(teacher.path, out / TEACHER)
    test_vectors = np.array(
        [row[1] for row in map_photos(label, test_photos, "test people") if row]
    )

    names = np.array([person for _, person in photos])
    index: dict[str, Any] = split_faces(config.splitting, names, found, vectors, test_vectors)
    index |= {"landmarks": landmarks, "age": ages, "path": list(map(str, paths))}
    np.savez_compressed(out / "index.npz", **index)
    (out / "faces.json").write_text(json.dumps({"space": teacher and teacher.space}))
    return {
        str(k): int(n) for k, n in zip(*np.unique(index["split"], return_counts=True), strict=True)
    }
