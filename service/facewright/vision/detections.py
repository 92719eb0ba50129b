"""The one result type that passes through every step after the detector."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Detections:
    """Parallel arrays that slice together. The first pixel spans 0 to 1 in both directions."""

    boxes: Floats  # N×4: left, top, right, bottom
    scores: Floats  # N
    landmarks: Floats  # N×5×2: eyes, nose tip, mouth corners; of a pair, the photo's left first
    masked: Floats  # N: the chance that a mask covers the mouth and nose

    @classmethod
    def of(cls, boxes: Floats, scores: Floats, landmarks: Floats | None = None) -> Detections:
        """Bare faces. Landmarks that are not given are NaN."""
        landmarks = np.full((len(boxes), 5, 2), np.nan) if landmarks is None else landmarks
        return cls(boxes, scores, landmarks, np.zeros(len(boxes)))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Detections:
        return Detections(*(array[rows] for array in vars(self).values()))

    @classmethod
    def join(cls, parts: Sequence[Detections]) -> Detections:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    @property
    def sizes(self) -> Floats:
        """The side of a square with each box's area."""
        return np.sqrt(areas(self.boxes))

    @property
    def wear_masks(self) -> NDArray[np.bool_]:
        return self.masked >= 0.5

    def moved(self, scale: float | Floats = 1.0, shift: float | Floats = 0.0) -> Detections:
        """Scale, then shift; each is a number or an (x, y) pair."""
        corners = self.boxes.reshape(-1, 2, 2) * scale + shift
        return replace(self, boxes=corners.reshape(-1, 4), landmarks=self.landmarks * scale + shift)

    def turned(self, turns: int, width: int, height: int) -> Detections:
        """In a frame of this size after `np.rot90`. The landmarks' order tells which way is up."""
        faces = self
        for _ in range(turns % 4):
            swapped = replace(
                faces, boxes=faces.boxes[:, [1, 2, 3, 0]], landmarks=faces.landmarks[..., ::-1]
            )
            faces = swapped.moved(np.array([1.0, -1.0]), np.array([0.0, width]))
            width, height = height, width
        return faces

    def clipped(self, width: int, height: int) -> Detections:
        return replace(self, boxes=self.boxes.clip(0, np.array([width, height, width, height])))

    def prominence(self, width: int, height: int) -> Floats:
        """How much each face is the photo's subject: its area, weighted towards the centre."""
        frame = np.array([width, height])
        offset = (self.boxes[:, :2] + self.boxes[:, 2:] - frame) / frame
        return areas(self.boxes) * self.scores * np.exp(-2 * (offset**2).sum(1))


def areas(boxes: Floats) -> Floats:
    sides = np.maximum(boxes[..., 2:] - boxes[..., :2], 0)
    return sides[..., 0] * sides[..., 1]


def intersections(first: Floats, second: Floats) -> Floats:
    """The areas that N×4 boxes share with M×4 boxes, as N×M."""
    a, b = first.T[:, :, None], second.T[:, None]
    # In two steps, since mypy takes minutes over the nested calls.
    start, end = np.maximum(a[:2], b[:2]), np.minimum(a[2:], b[2:])
    across, down = np.maximum(end - start, 0)
    return across * down


def overlaps(first: Floats, second: Floats) -> Floats:
    """Intersection over union of N×4 boxes with M×4 boxes, as N×M."""
    shared = intersections(first, second)
    return shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-9)
