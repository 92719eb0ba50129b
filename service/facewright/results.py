"""What the engine answers. Over HTTP these are the JSON bodies."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field

from facewright.runtime.calibration import Condition
from facewright.runtime.manifest import Manifest

_IfAsked = Field(exclude_if=lambda value: value is None)
Time = Annotated[datetime, AfterValidator(lambda time: time.replace(tzinfo=time.tzinfo or UTC))]
Role = Literal["query", "enrol", "admin"]


class Box(BaseModel):
    x: float
    y: float
    width: float
    height: float


class Pose(BaseModel):
    yaw: float
    pitch: float
    roll: float


class Quality(BaseModel):
    score: float
    size: float
    sharpness: float
    brightness: float


class Face(BaseModel):
    box: Box
    score: float
    landmarks: list[tuple[float, float]]
    pose: Pose
    masked: bool
    mask_score: float
    quality: Quality
    conditions: Annotated[list[Condition] | None, _IfAsked] = None
    embedding: Annotated[list[float] | None, _IfAsked] = None
    expression: Annotated[str | None, _IfAsked] = None
    expression_reliable: Annotated[bool | None, _IfAsked] = None
    probabilities: Annotated[dict[str, float] | None, _IfAsked] = None


class Frame(BaseModel):
    width: int
    height: int
    space: Annotated[str | None, _IfAsked] = None


class Detected(Frame):
    faces: list[Face]


class Candidate(BaseModel):
    person: str
    similarity: float
    metadata: dict[str, Any]


class IdentifiedFace(Face):
    match: Candidate | None
    reason: str | None
    threshold: float
    candidates: list[Candidate]


class Identified(Frame):
    faces: list[IdentifiedFace]
    threshold: float
    extrapolated: bool


class Verified(BaseModel):
    match: bool | None
    reason: str | None
    similarity: float
    threshold: float
    extrapolated: bool
    face_a: Face
    face_b: Face | None
    face_count_a: int
    face_count_b: int | None


class EnrolledFace(BaseModel):
    id: int
    index: int
    already_stored: bool
    face: Face


class Rejection(BaseModel):
    index: int
    code: str
    reason: str


class Enrolled(BaseModel):
    person: str
    enrolled: list[EnrolledFace]
    rejected: list[Rejection]


class GallerySummary(BaseModel):
    id: int
    name: str
    space: str | None
    face_count: int
    false_accept_rate: float | None


class GalleryPage(BaseModel):
    galleries: list[GallerySummary]
    next: int | None


class StoredFace(BaseModel):
    id: int
    person: str
    source: str | None
    model: str
    conditions: list[Condition]
    enrolled_at: Time


class Person(BaseModel):
    id: int
    person: str
    metadata: dict[str, Any]
    faces: list[StoredFace]


class PersonPage(BaseModel):
    persons: list[Person]
    next: int | None


class Duplicate(BaseModel):
    persons: tuple[str, str]
    similarity: float


class DuplicatePage(BaseModel):
    duplicates: list[Duplicate]
    next: int | None


class ApiKey(BaseModel):
    id: int
    label: str
    role: Role
    galleries: list[str]  # empty for all
    created_at: Time
    revoked_at: Time | None


class Change(BaseModel):
    id: int
    time: Time
    action: str
    key: int | None
    request_id: str | None
    ids: dict[str, int | list[int]]


class ChangePage(BaseModel):
    changes: list[Change]
    next: int | None


class ServedModel(Manifest):
    device: str


class ServedModels(BaseModel):
    models: list[ServedModel]
