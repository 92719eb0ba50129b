"""From a sighting's arrays to the faces that a caller sees."""

import math
from collections.abc import Sequence
from typing import Any

from facewright.results import Face
from facewright.runtime.manifest import EXPRESSIONS
from facewright.runtime.model import Model
from facewright.vision.conditions import Probe, too_poor
from facewright.vision.pipeline import Sighting


def describe(
    sighting: Sighting,
    probes: Sequence[Probe] = (),
    with_embeddings: bool = False,
    expressions: Model | None = None,
) -> list[dict[str, Any]]:
    """The fields of a `Face` for each face."""
    found = sighting.faces
    # Quarter pixels add up exactly in binary, so x + width never passes the frame.
    boxes = ((found.boxes * 4).round() / 4).tolist()
    columns = {
        "box": [{"x": x, "y": y, "width": x2 - x, "height": y2 - y} for x, y, x2, y2 in boxes],
        "score": found.scores.round(4).tolist(),
        "landmarks": found.landmarks.round(2).tolist(),
        "pose": [_named(("yaw", "pitch", "roll"), pose) for pose in sighting.poses],
        "masked": found.wear_masks.tolist(),
        "mask_score": found.masked.round(4).tolist(),
        "quality": [_quality(*causes) for causes in sighting.qualities],
    }
    if probes:
        columns["conditions"] = [probe.conditions for probe in probes]
    if with_embeddings:
        columns["embedding"] = [probe.embedding.tolist() for probe in probes]
    if expressions:
        shares = sighting.run(expressions)
        columns["expression"] = [EXPRESSIONS[row.argmax()] for row in shares]
        columns["expression_reliable"] = (~found.wear_masks).tolist()
        columns["probabilities"] = [_named(EXPRESSIONS, row) for row in shares.tolist()]
    return [dict(zip(columns, face, strict=True)) for face in zip(*columns.values(), strict=True)]


def why_too_poor(face: Face) -> str | None:
    """Why a face that was described cannot be judged."""
    size = math.sqrt(face.box.width * face.box.height)
    return too_poor(size, face.quality.sharpness, face.quality.brightness)


def _named(names: Sequence[str], values: Sequence[float]) -> dict[str, float]:
    return dict(zip(names, values, strict=True))


def _quality(size: float, sharpness: float, brightness: float) -> dict[str, float]:
    values = size * sharpness * brightness, size, sharpness, brightness
    return _named(("score", "size", "sharpness", "brightness"), [round(v, 3) for v in values])
