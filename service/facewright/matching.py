"""Deciding whether similarities are a match, at the false-accept rate that the caller asked for."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from facewright.errors import ConflictError
from facewright.options import IDENTIFY_RATE, VERIFY_RATE, Strictness
from facewright.results import GallerySummary
from facewright.runtime.calibration import Threshold
from facewright.runtime.manifest import Manifest
from facewright.vision.conditions import Probe


class Verdict(NamedTuple):
    match: bool | None  # None where the face is too poor to judge
    row: int  # of the reference that stands highest over its threshold
    threshold: Threshold


def search_rate(options: Strictness, gallery: GallerySummary) -> float:
    """The rate for each pair of faces that gives the wanted rate for a whole search."""
    rate = options.false_accept_rate or gallery.false_accept_rate or IDENTIFY_RATE
    return min(rate / max(gallery.face_count, 1), VERIFY_RATE)


class Judge:
    """One request's thresholds. `rate` is for each pair of faces."""

    def __init__(self, embedders: Sequence[Manifest], options: Strictness, rate: float) -> None:
        self._fixed, self._rate = options.threshold, rate
        self._calibrations = [model.calibration for model in embedders if model.calibration]
        if self._fixed is None and len(self._calibrations) < len(embedders):
            raise ConflictError(
                "not_calibrated",
                "The embedder is not calibrated. Run `facewright calibrate`, or send a threshold.",
            )
        self.threshold = cache(self._threshold)

    def decide(self, probe: Probe, references: Sequence[tuple[float, tuple[str, ...]]]) -> Verdict:
        """Judge a probe by its similarity to each reference, given with that one's conditions."""
        thresholds = [self.threshold(probe.conditions, other) for _, other in references]
        margins = [
            similarity - threshold.similarity
            for (similarity, _), threshold in zip(references, thresholds, strict=True)
        ]
        if not margins:
            return Verdict(None if probe.reason else False, -1, self.threshold(probe.conditions))
        row = margins.index(max(margins))
        return Verdict(None if probe.reason else margins[row] >= 0, row, thresholds[row])

    def _threshold(self, first: tuple[str, ...] = (), second: tuple[str, ...] = ()) -> Threshold:
        if self._fixed is not None:
            return Threshold(self._fixed, False)
        return max(table.threshold(self._rate, first, second) for table in self._calibrations)
