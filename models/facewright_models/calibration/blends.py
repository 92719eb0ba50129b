"""Whether a specialist improves on the standard embedder, and with what share."""

import numpy as np

from facewright.options import VERIFY_RATE
from facewright.runtime.calibration import CLEAR, Blend
from facewright.runtime.manifest import SPECIALISTS, Manifest
from facewright_models.calibration.curves import MIN_PAIRS
from facewright_models.calibration.sample import Sample

SHARES = (0.0, 0.3, 0.5, 0.7)
LEAST_GAIN = 0.05  # of the refusals; less is not worth running a second network
LEAST_REFUSALS = 50  # with fewer, a gain cannot be told from chance


def choose_blend(sample: Sample, specialist: Manifest) -> tuple[Blend | None, str]:
    """The best blend, if it gains enough, and what was measured."""
    name, condition = specialist.name, SPECIALISTS[specialist.name]
    refused = {share: _refusals(sample.blended(name, share), condition) for share in SHARES}
    best = min(refused, key=refused.__getitem__)
    counts = ", ".join(f"{count:,} at {share:g}" for share, count in refused.items())
    account = f"{condition} pairs of one person refused, by the share of {name}: {counts}"
    if refused[0] < LEAST_REFUSALS or refused[best] > (1 - LEAST_GAIN) * refused[0]:
        return None, f"{account}; auto leaves it out"
    blend = Blend(condition=condition, specialist=name, sha256=specialist.sha256, share=best)
    return blend, f"{account}; auto takes {best:g}"


def _refusals(sample: Sample, condition: str) -> int:
    """Pairs of one person that fall under the threshold, which moves with the embeddings."""
    count = 0
    for other in (CLEAR, condition):
        if len(strangers := sample.strangers(condition, other)) >= MIN_PAIRS:
            threshold = np.quantile(strangers, 1 - VERIFY_RATE)
            under = int((sample.namesakes(condition, other) < threshold).sum())
            count += under if other == CLEAR else under // 2  # each came up in both orders
    return count
