"""Examples for the OpenAPI schema, by the name of the part that each shows."""

from typing import Any

_FACE = {
    "box": {"x": 210, "y": 46, "width": 134, "height": 182},
    "score": 0.93,
    "landmarks": [[247, 112], [308, 110], [278, 144], [246, 173], [311, 171]],
    "pose": {"yaw": 1.2, "pitch": 3.4, "roll": -1.5},
    "masked": False,
    "mask_score": 0.01,
    "quality": {"score": 1, "size": 1, "sharpness": 1, "brightness": 1},
}
_CANDIDATE = {"person": "Barack Obama", "similarity": 0.65, "metadata": {"team": "sales"}}
_DECIDED = {"match": _CANDIDATE, "reason": None, "threshold": 0.29, "candidates": [_CANDIDATE]}
_FRAME, _LIMIT = {"width": 512, "height": 640}, {"threshold": 0.29, "extrapolated": False}

EXAMPLES: dict[str, dict[str, Any]] = {
    "Detected": _FRAME | {"faces": [_FACE]},
    "Identified": _FRAME | _LIMIT | {"faces": [_FACE | _DECIDED | {"conditions": []}]},
    "Verified": {
        **{"match": True, "reason": None, "similarity": 0.65, **_LIMIT},
        **{"face_a": _FACE, "face_b": _FACE, "face_count_a": 1, "face_count_b": 1},
    },
    "Enrolled": {
        "person": "Barack Obama",
        "enrolled": [{"id": 1, "index": 0, "already_stored": False, "face": _FACE}],
        "rejected": [{"index": 1, "code": "no_face", "reason": "No face was found in image[1]."}],
    },
    "GallerySummary": {
        **{"id": 1, "name": "default", "space": "teacher-0123456789ab"},
        **{"face_count": 1, "false_accept_rate": None},
    },
    "Problem": {"code": "no_face", "message": "No face was found in image.", "request_id": "9f2c"},
}
