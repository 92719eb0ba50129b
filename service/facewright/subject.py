"""The one face of a photo that verifying and enrolling are about."""

from dataclasses import dataclass

import numpy as np

from facewright.describe import describe
from facewright.errors import InputError
from facewright.results import Face
from facewright.runtime.model import Embedder
from facewright.vision.conditions import Probe, make_probes
from facewright.vision.detections import overlaps
from facewright.vision.pipeline import Sighting

RIVAL = 0.7  # a face with this share of the main face's prominence could as well be the subject
POINTED_AT = 0.1  # the least overlap between a caller's box and a face


@dataclass(frozen=True)
class Subject:
    sighting: Sighting  # of this face alone
    probe: Probe
    face_count: int  # in the whole photo

    @property
    def face(self) -> Face:
        return Face(**describe(self.sighting, [self.probe])[0])

    @property
    def reason(self) -> str | None:
        """Why it cannot be judged."""
        return self.probe.reason and f"{self.sighting.photo.name}: {self.probe.reason}"


def choose_subject(
    sighting: Sighting, embedder: Embedder, box: list[float] | None, refuse_rivals: bool
) -> Subject:
    """The main face, or the one that `box` points at."""
    photo, faces, row = sighting.photo, sighting.faces, 0
    if not len(faces):
        raise InputError(
            "no_face", f"No face was found in {photo.name}. Send a clear, upright photo."
        )
    if box:
        x, y, width, height = box
        overlap = overlaps(np.array([[x, y, x + width, y + height]]), faces.boxes)[0]
        row = int(overlap.argmax())
        if overlap[row] < POINTED_AT:
            raise InputError(
                "no_face", f"No face in {photo.name} is at that box. Take it from detect."
            )
    elif refuse_rivals and len(faces) > 1:
        first, second = faces.prominence(photo.width, photo.height)[:2]
        if second >= RIVAL * first:
            raise InputError(
                "ambiguous_face",
                f"Two faces in {photo.name} could each be the subject. "
                "Crop the photo, or point at one with box=x,y,width,height.",
            )
    chosen = sighting.only(slice(row, row + 1))
    return Subject(chosen, make_probes(chosen, embedder)[0], len(faces))
