"""What a caller can choose. Over HTTP an edit is a JSON body, and the rest are query parameters."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from facewright.defaults import DEFAULT_MIN_SCORE, MAX_FACES
from facewright.gallery.names import DEFAULT_GALLERY, MAX_NAME

VERIFY_RATE = 1e-3  # false accepts for each pair
IDENTIFY_RATE = 1e-2  # strangers named for each search


def _comma_separated(value: Any) -> Any:
    parts = [value] if isinstance(value, str) else value
    if isinstance(parts, list) and all(isinstance(part, str) for part in parts):
        return [word.strip() for part in parts for word in part.split(",") if word.strip()]
    return value


def _box(numbers: list[float]) -> list[float]:
    if len(numbers) != 4 or min(numbers[2:]) <= 0 or max(map(abs, numbers)) > 1e6:
        raise ValueError("give x,y,width,height in pixels, with a positive width and height")
    return numbers


Pointer = Annotated[
    Annotated[list[float], AfterValidator(_box)] | None,
    BeforeValidator(_comma_separated),
    Field(description="x,y,width,height of the face to use instead of the main one"),
]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class PhotoOptions(Options):
    min_score: float = Field(DEFAULT_MIN_SCORE, ge=0.02, le=1, description="lowest face score")
    min_face: float | None = Field(
        None, ge=1, description="smallest face to look for, in pixels; filters nothing"
    )
    aligned: bool = Field(False, description="the photo is already one face crop")
    single_face: bool = Field(False, description="refuse a photo that holds more than one face")
    embedder: Literal["auto", "standard", "masked", "cross-age"] = Field(
        "auto", description="auto, standard, masked or cross-age"
    )


class GalleryOptions(PhotoOptions):
    gallery: str = Field(DEFAULT_GALLERY, description="the gallery's name")


class Strictness(Options):
    false_accept_rate: float | None = Field(
        None, ge=1e-12, le=0.5, description="how often a stranger may match"
    )
    threshold: float | None = Field(None, ge=-1, le=1, description="a raw cosine similarity")

    @model_validator(mode="after")
    def _one_way_to_decide(self) -> Self:
        if self.false_accept_rate is not None and self.threshold is not None:
            raise ValueError("give false_accept_rate or threshold, not both")
        return self


class MatchOptions(Strictness, GalleryOptions):
    pass


class DetectOptions(PhotoOptions):
    max_faces: int = Field(MAX_FACES, ge=1, le=MAX_FACES, description="keep the most prominent")
    include: Annotated[
        list[Literal["expression", "embedding"]], BeforeValidator(_comma_separated)
    ] = Field([], description="expression, embedding, or both with a comma")


class IdentifyOptions(DetectOptions, MatchOptions):
    top_k: int = Field(5, ge=1, le=100, description="candidates for each face")


class VerifyOptions(MatchOptions):
    box_a: Pointer = None
    box_b: Pointer = None


class EnrollOptions(GalleryOptions):
    box: Pointer = None


class PageOptions(Options):
    limit: int = Field(100, ge=1, le=1000)
    after: int = Field(0, ge=0, lt=2**63, description="`next` of the page before")


class SearchOptions(PageOptions):
    search: str = Field(
        "",
        max_length=MAX_NAME,
        pattern=r"^[^\x00]*$",
        description="a part of the name; case and accents do not count",
    )


class DuplicateOptions(Strictness, PageOptions):
    limit: int = Field(1000, ge=1, le=1000, description="faces to examine")


class GalleryEdit(Options):
    name: str | None = None
    false_accept_rate: float | None = Field(
        None, ge=1e-12, le=IDENTIFY_RATE, description="its searches' default; null for the usual"
    )


class PersonEdit(Options):
    model_config = ConfigDict(json_schema_extra={"examples": [{"person": "Grace", "merge": True}]})

    person: str | None = Field(None, description="the new name")
    merge: bool = Field(False, description="if somebody has that name, join them")
    metadata: dict[str, Any] | None = None


class FaceEdit(Options):
    person: str | None = Field(None, description="to whom it moves")
    source: str | None = None
