"""What makes a face hard to recognise, and when it is too poor to judge at all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facewright.runtime.calibration import Condition
from facewright.runtime.model import Embedder
from facewright.vision.decode import Photo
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
        reasons.append(too_poor(size, sharpness, brightness))
    _blend(sighting, embedder, embeddings, conditions)
    return list(map(Probe, embeddings, conditions, reasons, strict=True))


def embed_stored(embedder: Embedder, crop: bytes, held: Sequence[str]) -> tuple[Floats, list[str]]:
    """A stored crop's embedding and conditions. All but `child` were read from the whole photo."""
    sighting = Sighting.of_crop(Photo(crop))
    embeddings = sighting.run(embedder.model)
    conditions = [name for name in held if name != "child"]
    conditions += ["child"] * is_child(embeddings[0], embedder.model.child_probe)
    _blend(sighting, embedder, embeddings, [conditions])
    return embeddings[0], conditions


def _blend(
    sighting: Sighting, embedder: Embedder, embeddings: Floats, conditions: Sequence[Sequence[str]]
) -> None:
    for blend, specialist in embedder.blends:
        if len(rows := np.flatnonzero([blend.condition in held for held in conditions])):
            opinions = sighting.only(rows).run(specialist)
            embeddings[rows] = mix(embeddings[rows], opinions, blend.share)


def mix(embeddings: Floats, others: Floats, share: float) -> Floats:
    mixed = (1 - share) * embeddings + share * others
    return mixed / np.linalg.norm(mixed, axis=1, keepdims=True)


def is_child(embedding: Floats, probe: Floats | None) -> bool:
    return probe is not None and bool(np.dot(probe[:-1], embedding) + probe[-1] > 0)


def too_poor(size: float, sharpness: float, brightness: float) -> str | None:
    if size < LEAST_SIZE:
        return f"The face is too small to judge: {int(size)} pixels, and {LEAST_SIZE} are needed."
    if brightness < LEAST_BRIGHTNESS:
        return "The face is too dark or too overexposed to judge."
    if sharpness < LEAST_SHARPNESS:
        return "The face is too blurred to judge."
    return None
