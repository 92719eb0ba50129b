"""How alike strangers look to an embedder, in each pair of conditions."""

import math
from collections.abc import Collection
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

# What makes strangers look more alike. A face with none of these is clear.
Condition = Literal["masked", "child", "blurred", "side-on"]
CLEAR = "clear"
HIGHEST_THRESHOLD = 0.99  # the same photo must still match itself


class Threshold(NamedTuple):
    similarity: float
    extrapolated: bool


class Curve(BaseModel):
    """The similarity that pairs of strangers reach at each rate."""

    model_config = ConfigDict(extra="forbid")

    rates: list[float]  # falling
    similarities: list[float]
    tail_slope: float  # similarity added for each further tenfold fall in the rate
    pairs: int

    def threshold(self, rate: float) -> Threshold:
        decades = -np.log10(self.rates)
        wanted = -math.log10(rate)
        beyond = max(wanted - float(decades[-1]), 0.0)
        similarity = float(np.interp(wanted, decades, self.similarities)) + beyond * self.tail_slope
        return Threshold(min(similarity, HIGHEST_THRESHOLD), beyond > 1e-9)


class Blend(BaseModel):
    """`auto` gives a specialist this share of the embedding of each face in this condition."""

    model_config = ConfigDict(extra="forbid")

    condition: Condition
    specialist: str
    sha256: str  # the weights that were measured
    share: float


class Calibration(BaseModel):
    """Measured on people whom the embedder never saw."""

    model_config = ConfigDict(extra="forbid")

    people: int
    curves: dict[str, Curve]  # by `pairing`
    # Weights, then a bias: an embedding is a child's where their sum is positive.
    child_probe: list[float] | None = None
    blends: list[Blend] = []  # the curves hold with them and without

    def threshold(
        self, rate: float, first: Collection[str] = (), second: Collection[str] = ()
    ) -> Threshold:
        """The similarity for a false-accept rate between two faces in these conditions.

        It is the strictest of every pairing of their conditions, and never below that of clear
        faces. For a pairing that was not measured it is the strictest of all.
        """
        pairings = {pairing(*pair) for pair in product([CLEAR, *first], [CLEAR, *second])}
        if pairings <= self.curves.keys():
            return max(self.curves[name].threshold(rate) for name in pairings)
        strictest = max(curve.threshold(rate) for curve in self.curves.values())
        return strictest._replace(extrapolated=True)


def pairing(first: str, second: str) -> str:
    return "+".join(sorted((first, second)))
