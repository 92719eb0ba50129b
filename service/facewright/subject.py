"""The one face of a photo that verifying and enrolling are about."""

from dataclasses import dataclass

import numpy as np

from facewright.describe import describe
from facewright.errors import InputError
from facewright.results import Face
from facewright.runtime.model import Embedder
from facewright.vision.align import ARCFACE_TEMPLATE, CROP_SIDE
from facewright.vision.conditions import Probe, make_probes
from facewright.vision.detections import Pixels, overlaps
from facewright.vision.pipeline import Sighting

# A face with these shares of the main face's prominence and size could as well be the subject.
# An identity card's second portrait is smaller than that.
RIVAL, RIVAL_SIZE = 0.7, 0.7
POINTED_AT = 0.1  # the least overlap between a caller's box and a face


@dataclass(frozen=True)
class Subject:
    face: Face
    probe: Probe
    reason: str | None  # why it cannot be judged
    face_count: int  # in the whole photo
    crop: Pixels | None  # if it is to be enrolled


def choose_subject(
    sighting: Sighting, embedder: Embedder, box: list[float] | None, enrolling: bool
) -> Subject:
    """The main face, or the one that `box` points at."""
    photo, faces, row = sighting.photo, sighting.faces, 0
    if not len(faces):
        raise InputError("no_face", f"No face was found in {photo.name}. Send a clear photo.")
    if box:
        x, y, width, height = box
        overlap = overlaps(np.array([[x, y, x + width, y + height]]), faces.boxes)[0]
        row = int(overlap.argmax())
        if overlap[row] < POINTED_AT:
            raise InputError(
                "no_face", f"No face in {photo.name} is at that box. Take it from detect."
            )
    elif enrolling:
        prominence, sizes = faces.prominence(photo.width, photo.height), faces.sizes
        if ((prominence >= RIVAL * prominence[0]) & (sizes >= RIVAL_SIZE * sizes[0])).sum() > 1:
            raise InputError(
                "ambiguous_face",
                f"Two faces in {photo.name} could each be the subject. "
                "Crop the photo, or point at one with box=x,y,width,height.",
            )
    chosen = sighting.only(slice(row, row + 1))
    (probe,) = make_probes(chosen, embedder)
    return Subject(
        Face(**describe(chosen, [probe])[0]),
        probe,
        probe.reason and f"{photo.name}: {probe.reason}",
        len(faces),
        chosen.crop(0, ARCFACE_TEMPLATE, CROP_SIDE) if enrolling else None,
    )
