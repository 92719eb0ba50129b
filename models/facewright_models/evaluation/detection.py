"""Test protocols for the detector."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from facewright.defaults import DEFAULT_MIN_SCORE
from facewright.vision.detections import Detections, Floats, overlaps
from facewright_models.data.annotations import read_voc, read_wider, read_wider_field
from facewright_models.data.sources import Source
from facewright_models.evaluation.findings import Curve, Failure, Findings, resampled, share, worst
from facewright_models.evaluation.metrics import (
    Marked,
    average_precision,
    mark,
    paired,
    precision_recall,
)
from facewright_models.evaluation.service import Service, as_detections

SAME_FACE = 0.3  # overlap; the mask sets frame faces otherwise than the detector


class Wider(Source):
    """WIDER FACE's average precision, on the photos that are present."""

    model: ClassVar = "detector"
    protocol: Literal["wider"]
    ground_truth: Path  # the folder of wider_easy_val.mat and its fellows

    def measure(self, service: Service, root: Path) -> Findings:
        photos, found, figures, curves = self.photos(root), [], {}, {}
        for answer in service.post_each("/detect", photos, min_score=0.02):
            faces = as_detections(answer)
            found.append(replace(faces, boxes=_inclusive(faces.boxes)))
        for level in ("easy", "medium", "hard"):
            path = root / self.ground_truth / f"wider_{level}_val.mat"
            annotated, listed = read_wider(path), read_wider_field(path, "gt_list")
            truths = [_inclusive(annotated[photo.stem]) for photo in photos]
            counted = [
                np.isin(np.arange(len(truth)) + 1, listed[photo.stem])
                for photo, truth in zip(photos, truths, strict=True)
            ]
            marked = list(map(mark, found, truths, counted, strict=True))
            figures[f"{self.name} {level}"] = resampled(partial(_precision, marked), len(photos))
            curves[level] = Curve.thinned(*precision_recall(marked))
            if level == "easy":
                failures = _most_missed(
                    photos, list(map(_missed, found, truths, counted, strict=True))
                )
        return Findings(figures, precision_recall=curves, failures=failures)


class Masks(Source):
    """How often `masked` is right, among the annotated faces that are found."""

    model: ClassVar = "detector"
    protocol: Literal["masks"]
    boxes: Path  # a folder of VOC files
    masked: dict[str, bool]  # by class; other classes are not counted

    def measure(self, service: Service, root: Path) -> Findings:
        truths, photos = read_voc(root / self.boxes, self.masked), self.photos(root)
        right, wrong = [], []
        for photo, answer in zip(photos, service.post_each("/detect", photos), strict=True):
            found, truth = paired(as_detections(answer), truths[photo.stem], SAME_FACE)
            known = np.isfinite(truth.masked)
            right.append((found.masked == truth.masked)[known])
            wrong.append(found.boxes[known][~right[-1]])
        figures = {f"{self.name} masked right": share(np.concatenate(right))}
        return Findings(figures, failures=_most_missed(photos, wrong))


def _inclusive(boxes: Floats) -> Floats:
    """WIDER's own tool counts both edges of a box as inside it."""
    return boxes + np.array([0, 0, 1, 1])


def _precision(marked: Sequence[Marked], rows: NDArray[np.intp]) -> float:
    return average_precision([marked[row] for row in rows])


def _missed(found: Detections, truth: Floats, counted: NDArray[np.bool_]) -> Floats:
    listed = found.boxes[found.scores >= DEFAULT_MIN_SCORE]
    return truth[counted & (overlaps(truth, listed).max(1, initial=0) < 0.5)]


def _most_missed(photos: Sequence[Path], missed: Sequence[Floats]) -> list[Failure]:
    counts = np.array([len(boxes) for boxes in missed], float)
    return [
        Failure(f"{counts[row]:.0f} wrong, in red", [photos[row]], missed[row])
        for row in worst(counts, counts > 0)
    ]
