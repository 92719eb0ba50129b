"""Our results in CompreFace's shapes."""

import math
from collections.abc import Sequence
from typing import Any

from facewright.api.compreface.calls import Asked, probability_of
from facewright.errors import InputError
from facewright.results import Candidate, Face, IdentifiedFace
from facewright.runtime.timing import stage_seconds

# Clients compare `similarity` with thresholds of their own, from 0.4 up. So a face that we refuse
# stays under that, and a match starts well over it and passes 0.95 at 0.05 above our threshold.
REFUSED, MATCHED, MARGIN = 0.39, 0.8, 0.035


def largest[F: Face](faces: Sequence[F], limit: int) -> list[F]:
    if not faces:
        raise InputError("no_face", "No face is found in the given image")
    return sorted(faces, key=lambda face: -face.box.width * face.box.height)[: limit or None]


def shaped(face: Face, asked: Asked) -> dict[str, Any]:
    box, mask = face.box, "with_mask" if face.masked else "without_mask"
    sureness = face.mask_score if face.masked else 1 - face.mask_score
    corners = box.x, box.y, box.x + box.width, box.y + box.height
    edges = dict(zip(("x_min", "y_min", "x_max", "y_max"), map(round, corners), strict=True))
    plugins: dict[str, dict[str, Any]] = {
        "landmarks": {"landmarks": [[round(x), round(y)] for x, y in face.landmarks]},
        "calculator": {"embedding": face.embedding},
        "mask": {"mask": {"probability": sureness, "value": mask}},
        "pose": {"pose": face.pose.model_dump()},
    }
    answer: dict[str, Any] = {"box": {"probability": probability_of(face.score), **edges}}
    for name in plugins.keys() & asked.plugins:
        answer |= plugins[name]
    if asked.status:
        seconds = stage_seconds()
        stages = {"detector": "detector", "calculator": "standard"}
        answer["execution_time"] = {
            k: round(1000 * seconds.get(v, 0), 1) for k, v in stages.items()
        }
    return answer


def versions(asked: Asked) -> dict[str, Any]:
    names = {"detector": "facewright.detector", "calculator": "facewright.auto"}
    return {"plugins_versions": names} if asked.status else {}


def similarity(face: IdentifiedFace, candidate: Candidate | None = None) -> float:
    """To a candidate, or else to the one face that it was compared with."""
    candidate = candidate or face.candidates[0]
    if face.match and face.match.person == candidate.person:
        over = face.match.similarity - face.threshold
        return round(1 - (1 - MATCHED) * math.exp(-over / MARGIN), 5)
    return round(REFUSED * min(max(candidate.similarity, 0) / face.threshold, 1), 5)


def subjects(face: IdentifiedFace, count: int) -> list[dict[str, Any]]:
    """The match comes first, even if another person is nearer."""
    candidates = [face.match, *face.candidates] if face.match else face.candidates
    ranked = {candidate.person: similarity(face, candidate) for candidate in candidates}
    return [{"subject": name, "similarity": value} for name, value in ranked.items()][:count]
