"""What the service knows about a model: a JSON file beside its ONNX file."""

import hashlib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from facewright.errors import SetupError, explain
from facewright.runtime.calibration import Calibration, Condition

BUNDLED = Path(__file__).parents[1] / "weights"
EXPRESSIONS = ("angry", "disgust", "fear", "happy", "sad", "surprise", "neutral")
# The name under which the service looks for each task's model.
MODEL_NAMES = {"detector": "detector", "embedder": "standard", "expression": "expression"}
# Further embedders in the standard one's space, and the faces that each is for.
SPECIALISTS: dict[str, Condition] = {"masked": "masked", "cross-age": "child"}
TASKS = {name: task for task, name in MODEL_NAMES.items()} | dict.fromkeys(SPECIALISTS, "embedder")


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    task: Literal["detector", "embedder", "expression"]
    sha256: str
    int8_sha256: str | None = None  # of a twin in 8-bit integers, which a processor runs instead
    origin: str | None = None  # where `models add` took it from
    batched: bool = True  # whether it takes several crops at once
    input_size: int | None = None  # the side of a crop; a detector takes any multiples of 32
    template: list[tuple[float, float]] | None = None  # its landmarks, as fractions of that side
    space: str | None = None  # embeddings can be compared only within one
    calibration: Calibration | None = None
    training_data: list[str] = []
    licence: str
    training: dict[str, Any] = {}  # the recipe, and how far it ran
    figures: dict[str, float] = {}  # percentages on test sets

    def write(self, folder: Path) -> None:
        text = self.model_dump_json(indent=2, exclude_none=True)
        (folder / f"{self.name}.json").write_text(text + "\n", "utf-8")


def model_path(name: str, folder: Path | None) -> Path:
    return (folder if folder and any(folder.glob(f"{name}.*")) else BUNDLED) / f"{name}.onnx"


def twin_path(path: Path) -> Path:
    return path.with_suffix(".int8.onnx")


def locate(name: str, folder: Path | None) -> tuple[Manifest, Path]:
    """A model's manifest and checked ONNX file, from `folder` if it has them, else the bundled."""
    if folder and not any((folder / f"{known}.json").is_file() for known in TASKS):
        raise SetupError("no_weights", f"{folder} holds no model. Give a folder that export wrote.")
    path = model_path(name, folder)
    try:
        manifest = Manifest.model_validate_json(path.with_suffix(".json").read_bytes())
        twin = manifest.int8_sha256 and file_hash(twin_path(path))
        intact = (file_hash(path), twin) == (manifest.sha256, manifest.int8_sha256)
    except OSError as error:
        raise SetupError("no_weights", f"Cannot read the model {name}: {error}") from error
    except ValidationError as error:
        problem = explain(error.errors())
        raise SetupError("bad_weights", f"The manifest of {path} is invalid. {problem}") from error
    if not intact or manifest.name != name:
        raise SetupError(
            "bad_weights",
            f"{path} does not match its manifest's hash or name. Install or export it again.",
        )
    return manifest, path


def locate_own(name: str, folder: Path) -> Manifest:
    """A manifest that is in `folder` itself, and so can be rewritten there."""
    manifest, path = locate(name, folder)
    if path.parent != folder:
        raise SetupError("no_weights", f"{folder} has no model {name}. Export one into it first.")
    return manifest


def model_files(name: str, folder: Path) -> tuple[Path, Path, Path]:
    return folder / f"{name}.onnx", twin_path(folder / name), folder / f"{name}.json"


def move_model(name: str, source: Path, folder: Path) -> None:
    """Replace a folder's model with one that was made ready on the same disk."""
    twin_path(folder / name).unlink(missing_ok=True)
    for file in filter(Path.exists, model_files(name, source)):
        file.replace(folder / file.name)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
