"""What makes a face hard to recognise, and when it is too poor to judge at all."""

from dataclasses import dataclass

import numpy as np

from facewright.runtime.calibration import Condition
from facewright.runtime.model import Embedder
from facewright.vision.detections import Floats
from facewright.vision.pipeline import Sighting

# Under these sizes in pixels and sharpnesses, and over this yaw in degrees, a face is hard...
HARD_SIZE, HARD_SHARPNESS, HARD_YAW = 40, 0.5, 40
# ...and under these, too poor. The two sharpnesses are those of a portrait blurred by a Gaussian
# of about 1.5% and 5% of the face's size.
LEAST_SIZE, LEAST_SHARPNESS, LEAST_BRIGHTNESS = 16, 0.2, 0.1


@dataclass(frozen=True)
class Probe:
    """A face made ready for comparing."""

    embedding: Floats
    conditions: tuple[Condition, ...]
    reason: str | None  # why it cannot be judged


def make_probes(sighting: Sighting, embedder: Embedder) -> list[Probe]:
    embeddings, conditions, reasons = sighting.run(embedder.model), [], []
    for face, size in enumerate(sighting.faces.sizes.tolist()):
        _, sharpness, brightness = sighting.qualities[face]
        applies: dict[Condition, bool] = {
            "masked": sighting.faces.wear_masks[face],
            "child": is_child(embeddings[face], embedder.model.child_probe),
            "blurred": size < HARD_SIZE or sharpness < HARD_SHARPNESS,
            "side-on": abs(sighting.poses[face][0]) > HARD_YAW,
        }
        conditions.append(tuple(name for name, holds in applies.items() if holds))
        reasons.append(_too_poor(size, sharpness, brightness))
    for blend, specialist in embedder.blends:
        if len(rows := np.flatnonzero([blend.condition in held for held in conditions])):
            opinions = sighting.only(rows).run(specialist)
            embeddings[rows] = mix(embeddings[rows], opinions, blend.share)
    return list(map(Probe, embeddings, conditions, reasons, strict=True))


def mix(embeddings: Floats, others: Floats, share: float) -> Floats:
    mixed = (1 - share) * embeddings + share * others
    return mixed / np.linalg.norm(mixed, axis=1, keepdims=True)


def is_child(embedding: Floats, probe: Floats | None) -> bool:
    return probe is not None and bool(np.dot(probe[:-1], embedding) + probe[-1] > 0)


def _too_poor(size: float, sharpness: float, brightness: float) -> str | None:
    if size < LEAST_SIZE:
        return f"The face is too small to judge: {int(size)} pixels, and {LEAST_SIZE} are needed."
    if brightness < LEAST_BRIGHTNESS:
        return "The face is too dark or too overexposed to judge."
    if sharpness < LEAST_SHARPNESS:
        return "The face is too blurred to judge."
    return None
