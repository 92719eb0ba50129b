"""What a test protocol finds: figures with their intervals, curves, and the worst failures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from facewright.vision.detections import Floats

RESAMPLES = 200
CURVE_POINTS = 200
FAILURES = 12  # shown for each set


@dataclass(frozen=True)
class Figure:
    """A percentage and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, *shares: float) -> Figure:
        return cls(*(round(100 * float(share), 3) for share in shares))


@dataclass(frozen=True)
class Curve:
    x: list[float]
    y: list[float]

    @classmethod
    def thinned(cls, x: Floats, y: Floats) -> Curve:
        step = len(x) // CURVE_POINTS + 1
        return cls(x[::step].tolist(), y[::step].tolist())


class Failure(NamedTuple):
    caption: str
    photos: Sequence[Path]
    missed: Floats | None = None  # boxes in the first photo


@dataclass(frozen=True)
class Findings:
    figures: dict[str, Figure]
    roc: Curve | None = None
    precision_recall: dict[str, Curve] = field(default_factory=dict)
    confusion: list[list[int]] | None = None  # a row for each true expression
    failures: Sequence[Failure] = ()


def share(hits: NDArray[np.bool_]) -> Figure:
    """The share of independent trials that hit, with Wilson's interval."""
    return Figure.of(
        hits.mean(), *binomtest(int(hits.sum()), hits.size).proportion_ci(method="wilson")
    )


def resampled(measure: Callable[[NDArray[np.intp]], float], photos: int) -> Figure:
    """A measure of some photos' rows, with its interval over draws of them with replacement."""
    draws = np.random.default_rng(0).integers(photos, size=(RESAMPLES, photos))
    interval = np.quantile([measure(rows) for rows in draws], (0.025, 0.975))
    return Figure.of(measure(np.arange(photos)), *interval)


def share_of_pairs(hits: NDArray[np.bool_], counted: NDArray[np.bool_]) -> Figure:
    """Of N×N pairs. Pairs that hold one photo hit together, so the photos are resampled."""
    matrices = np.array([hits & counted, counted], np.float32)

    def measure(rows: NDArray[np.intp]) -> float:
        times = np.bincount(rows, minlength=len(hits)).astype(np.float32)
        hit, total = matrices @ times @ times
        return float(hit / max(total, 1))

    drawn, exact = resampled(measure, len(hits)), share(hits[counted])  # no hit is no proof of none
    return Figure(exact.value, min(drawn.low, exact.low), max(drawn.high, exact.high))


def roc(same: Floats, different: Floats) -> Curve:
    """The share of same-person pairs accepted at each false-accept rate."""
    rates = np.geomspace(1 / len(different), 1, CURVE_POINTS)
    thresholds = np.quantile(np.nan_to_num(different, nan=-2), 1 - rates)
    missed = np.searchsorted(np.sort(np.nan_to_num(same, nan=-2)), thresholds, "right")
    return Curve.thinned(rates, 1 - missed / len(same))


def worst(badness: Floats, failed: NDArray[np.bool_]) -> list[int]:
    """The rows of the worst failures. NaN, for a face that was not found, comes last."""
    rows = np.flatnonzero(failed)
    return rows[np.argsort(-badness[rows], kind="stable")][:FAILURES].tolist()
