"""From a sample of held-out faces to a curve for each pairing of conditions."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import get_args

import numpy as np

from facewright.errors import InputError
from facewright.options import VERIFY_RATE
from facewright.runtime.calibration import CLEAR, Condition, Curve, pairing
from facewright.vision.detections import Floats
from facewright_models.calibration.sample import Sample

# Two look-alikes alone make up to 25 pairs, so a rate counts as measured from this many.
MIN_FALSE_ACCEPTS = 100
MIN_PAIRS = 100 * MIN_FALSE_ACCEPTS


def fit_curve(strangers: Floats, parts: Sequence[Floats] = ()) -> Curve:
    """Quantiles at every quarter decade, and the slope of the last two decades.

    A straight line in the rate's logarithm is an exponential tail, which is heavier than the
    near-normal one that similarities have. So the extrapolation errs towards refusing.

    The curve also holds within each of `parts`. One that measures the default rate lifts all of it.
    A smaller one, in which a few repeated people weigh much, counts only as far as it measures.
    """
    deepest = math.log10(len(strangers) / MIN_FALSE_ACCEPTS)
    decades = np.arange(0.25, deepest + 1e-9, 0.25)
    rates = 10**-decades
    shape = np.quantile(strangers, 1 - rates, method="higher")
    similarities, level = shape, 1 - VERIFY_RATE
    for part in parts:
        least = MIN_FALSE_ACCEPTS / len(part)
        if least <= VERIFY_RATE:
            needed = shape + np.quantile(part, level) - np.quantile(strangers, level)
        else:
            needed = np.quantile(part, 1 - rates.clip(least))
        similarities = np.maximum(similarities, needed)
    return Curve(
        rates=[float(f"{rate:.4g}") for rate in rates],
        similarities=[math.ceil(float(value) * 1e4) / 1e4 for value in similarities],
        tail_slope=round(float(np.polyfit(decades[-9:], shape[-9:], 1)[0]), 4),
        pairs=len(strangers),
    )


def fit_curves(sample: Sample, *variants: Sample) -> dict[str, Curve]:
    """Pairings with too few pairs are left out. Clear faces must have enough.

    A curve takes its shape from all pairs. It is then lifted until it also holds within each
    source, and for each variant of the embeddings: else easy photos would hide the hard ones.
    """
    curves = {}
    for first, second in combinations_with_replacement((CLEAR, *get_args(Condition)), 2):
        strangers = sample.strangers(first, second)
        if len(strangers) >= MIN_PAIRS:
            parts = (
                variant.strangers(first, second, source)
                for variant in (sample, *variants)
                for source in np.unique(sample.source).tolist()
            )
            large_enough = [part for part in parts if len(part) >= MIN_PAIRS]
            curves[pairing(first, second)] = fit_curve(strangers, large_enough)
        elif first == second == CLEAR:
            raise InputError(
                "too_few_people",
                f"Calibration needs {MIN_PAIRS:,} pairs of strangers with clear faces, and has "
                f"{len(strangers):,}. Give more named people, or raise splitting.calibration.",
            )
    return curves
