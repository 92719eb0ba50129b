"""One photo's way through the models: faces, then crops, embeddings and expressions."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from facewright.defaults import DEFAULT_MIN_SCORE
from facewright.errors import LimitError
from facewright.runtime.model import Model
from facewright.vision import quality
from facewright.vision.align import ARCFACE_TEMPLATE, resize, similarity_transform, warp
from facewright.vision.decode import Photo
from facewright.vision.detect import DEFAULT_SIDE, SMALLEST_FACE, find_faces
from facewright.vision.detections import Detections, Floats, Pixels
from facewright.vision.pose import estimate_poses
from facewright.vision.second_look import find_any_way_up, look_closer

MAX_SCAN_PIXELS, SCAN_BYTES = 4096 * 4096, 60  # the detector needs that many bytes for each
MAX_ENLARGEMENT = 2
LEAST_SIDE = 96  # a smaller photo is enlarged, since the detector would see mostly its edges
# Reading a JPEG a second time costs far more than reading it finer the first time. So it is decoded
# at this multiple of the detector's scale, and again only if a model's crop would get too little.
HEADROOM, LEAST_DETAIL = 2.5, 0.6
CROP_SCAN_SIDE = 96  # at which the detector looks for a mask in a photo that is already a crop
# The template, enlarged about its centre until the crop holds the face and no background.
_INNER_FACE = (ARCFACE_TEMPLATE - ARCFACE_TEMPLATE.mean(0)) * 1.6 + 0.5


@dataclass(frozen=True)
class Sighting:
    """A photo and the faces in it, the main face first."""

    photo: Photo
    faces: Detections
    scale: float  # at which the photo was decoded to find them
    aligned: bool = False  # the photo is itself the crop

    @classmethod
    def detect(
        cls,
        photo: Photo,
        detector: Model,
        min_score: float = DEFAULT_MIN_SCORE,
        min_face: float | None = None,
    ) -> Sighting:
        frame, scale = np.array([photo.width, photo.height]), _scan_scale(photo, min_face)
        pixels = photo.pixels(HEADROOM * scale)
        side = max(round(frame.max() * scale), 1)
        faces = look_closer(
            detector, pixels, side, find_any_way_up(detector, pixels, side, min_score)
        )
        faces = faces.moved(frame / pixels.shape[1::-1]).clipped(*frame)
        order = np.argsort(-faces.prominence(*frame), kind="stable")
        return cls(photo, faces[order], HEADROOM * scale)

    @classmethod
    def of_crop(cls, photo: Photo) -> Sighting:
        scale = min(1.0, DEFAULT_SIDE / max(photo.width, photo.height))
        unit = Detections.of(np.array([[0.0, 0, 1, 1]]), np.ones(1), ARCFACE_TEMPLATE[None])
        return cls(photo, unit.moved(np.array([photo.width, photo.height], float)), scale, True)

    @classmethod
    def whole(cls, photo: Photo, detector: Model) -> Sighting:
        """A crop, in which the detector looks for a mask."""
        crop = cls.of_crop(photo)
        seen = find_faces(detector, photo.pixels(crop.scale), CROP_SCAN_SIDE, 0.1)
        crop.faces.masked[:] = seen.masked[:1].sum()
        return crop

    @staticmethod
    def peak_bytes(photo: Photo, min_face: float | None) -> int:
        """The most memory that decoding and scanning can take."""
        scanned = photo.width * photo.height * _scan_scale(photo, min_face) ** 2
        return photo.peak_bytes + int(SCAN_BYTES * scanned)

    def only(self, rows: slice | NDArray[np.intp]) -> Sighting:
        return replace(self, faces=self.faces[rows])

    def crop(self, face: int, template: Floats, side: int, detail: float = 1.0) -> Pixels:
        """An aligned face, from a decoding that has at least `detail` of the crop's resolution."""
        if self.aligned:
            return resize(self.photo.pixels(self.scale), side, side)
        matrix = similarity_transform(self.faces.landmarks[face], template * side)
        pixels = self.photo.pixels(max(self.scale, detail * math.hypot(*matrix[0, :2])))
        matrix[:, :2] *= (self.photo.width / pixels.shape[1], self.photo.height / pixels.shape[0])
        return warp(pixels, matrix, side)

    def crop_for(self, model: Model, face: int) -> Pixels:
        assert model.manifest.input_size, "a model for crops states their size"
        template, side = np.array(model.manifest.template), model.manifest.input_size
        return self.crop(face, template, side, LEAST_DETAIL)

    def run(self, model: Model) -> Floats:
        """A row of the model's output for each face."""
        faces = range(len(self.faces))
        batches = (faces[start : start + model.batch_size] for start in faces[:: model.batch_size])
        rows = [model(np.stack([self.crop_for(model, i) for i in batch]))[0] for batch in batches]
        return np.concatenate(rows) if rows else np.zeros((0, 0), np.float32)

    @cached_property
    def poses(self) -> list[list[float]]:
        return estimate_poses(self.faces.landmarks).round(1).tolist()

    @cached_property
    def qualities(self) -> list[tuple[float, float, float]]:
        return [
            quality.assess(self.crop(face, _INNER_FACE, quality.PATCH_SIDE), size)
            for face, size in enumerate(self.faces.sizes.tolist())
        ]


def _scan_scale(photo: Photo, min_face: float | None) -> float:
    longer, area = max(photo.width, photo.height), photo.width * photo.height
    if not min_face:
        return min(min(max(longer, LEAST_SIDE), DEFAULT_SIDE) / longer, MAX_ENLARGEMENT)
    scale = min(SMALLEST_FACE / min_face, MAX_ENLARGEMENT)
    if area * scale**2 > MAX_SCAN_PIXELS:
        least = math.ceil(SMALLEST_FACE * math.sqrt(area / MAX_SCAN_PIXELS))
        raise LimitError(
            "min_face_too_small",
            f"min_face is too small for a photo as large as {photo.name}. Use {least} or more.",
        )
    return scale
