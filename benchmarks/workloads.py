"""What is sent: each route with small and large photos."""

import io
import random
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from facewright.folders import list_photos

PHONE_PIXELS = 12_000_000
SENSOR_NOISE = 3  # grey levels; without it an enlarged photo is far cheaper to decode


@dataclass(frozen=True)
class Workload:
    route: str  # also the name of the engine's method
    kind: str
    photos: Sequence[bytes]

    def __str__(self) -> str:
        return f"/{self.route}, {self.kind}"

    def fields(self, number: int) -> dict[str, str | bytes]:
        """The form of one request, in the order of the engine's arguments."""
        photo = self.photos[number % len(self.photos)]
        if self.route == "verify":
            return {"image_a": photo, "image_b": self.photos[number % len(self.photos) - 1]}
        if self.route == "enroll":
            return {"person": uuid.uuid4().hex, "image": photo}  # else it would not be stored again
        return {"image": photo}


def workloads(portraits: Path, scenes: Path, phone: Path | None, count: int) -> list[Workload]:
    """Enrolment comes first, so that there is somebody to identify."""
    small, medium = _sample(portraits, count), _sample(scenes, count)
    few = max(count // 10, 1)
    large = _sample(phone, few) if phone else [as_phone_photo(scene) for scene in medium[:few]]
    kinds = {"portrait": small, "scene": medium, "12 MP": large}
    return [
        Workload("enroll", "portrait", small),
        Workload("verify", "portraits", small),
        *(
            Workload(route, kind, photos)
            for route in ("identify", "detect", "embed", "expression")
            for kind, photos in kinds.items()
        ),
    ]


def _sample(folder: Path, count: int) -> list[bytes]:
    paths = list_photos(folder)
    return [path.read_bytes() for path in random.Random(0).sample(paths, min(count, len(paths)))]


def as_phone_photo(data: bytes) -> bytes:
    image, file = Image.open(io.BytesIO(data)).convert("RGB"), io.BytesIO()
    scale = (PHONE_PIXELS / (image.width * image.height)) ** 0.5
    pixels = np.asarray(image.resize((round(image.width * scale), round(image.height * scale))))
    noise = np.random.default_rng(0).standard_normal((*pixels.shape[:2], 1), np.float32)
    noisy = (pixels + SENSOR_NOISE * noise).clip(0, 255).astype(np.uint8)
    Image.fromarray(noisy).save(file, "JPEG", quality=92)
    return file.getvalue()
