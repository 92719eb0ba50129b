"""What one scan leaves in doubt: which way is up, and where a small face's landmarks are."""

import numpy as np
from numpy.typing import NDArray

from facewright.vision.align import warp
from facewright.vision.detect import DetectorNetwork, find_faces
from facewright.vision.detections import Detections, Floats, Pixels, overlaps

WINDOW, FACE_IN_WINDOW = 96, 52  # pixels
LIKELY = 0.5  # the least score of a face that is worth a second look
SMALL = 32  # pixels of the scan; under this, landmarks are too coarse to align by
LEAST_GAIN = 2  # in resolution, for a closer look to be worth its time


def find_any_way_up(
    network: DetectorNetwork, pixels: Pixels, side: int, min_score: float
) -> Detections:
    """As `find_faces`. A photo that lies on its side or upside down is scanned again, upright.

    The detector knows turned faces only when they are large, and places their landmarks less well.
    """
    faces = find_faces(network, pixels, side, min_score)
    likely = faces.scores >= LIKELY
    votes = np.bincount(_turns(faces)[likely], faces.scores[likely], 1)
    if turns := int(votes.argmax()):
        upright = np.ascontiguousarray(np.rot90(pixels, turns))
        others = find_faces(network, upright, side, min_score)
        if others.scores[others.scores >= LIKELY].sum() >= 0.9 * votes.sum():
            return others.turned(-turns, *upright.shape[1::-1])
    return faces


def _turns(faces: Detections) -> NDArray[np.intp]:
    """The quarter turns of `np.rot90` that put each face's mouth below its eyes."""
    down = (faces.landmarks[:, 3:] - faces.landmarks[:, :2]).sum(1)
    return (np.arctan2(-down[:, 0], down[:, 1]) / (np.pi / 2)).round().astype(np.intp) % 4


def look_closer(
    network: DetectorNetwork, pixels: Pixels, side: int, faces: Detections
) -> Detections:
    """Detect again each likely face that was small at `side`, if the photo has more detail."""
    gain = max(pixels.shape[:2]) / side
    if gain < LEAST_GAIN:
        return faces
    faces = Detections.join([faces])  # a copy
    for row in np.flatnonzero((faces.sizes < SMALL * gain) & (faces.scores >= LIKELY)):
        face = faces[row : row + 1]
        matrix, turns = _window(face), int(_turns(face)[0])
        window = np.ascontiguousarray(np.rot90(warp(pixels, matrix, WINDOW), turns))
        seen = find_faces(network, window, WINDOW, LIKELY).turned(-turns, WINDOW, WINDOW)
        seen = seen.moved(shift=-matrix[:, 2]).moved(1 / matrix[0, 0])
        overlap = overlaps(face.boxes, seen.boxes)[0]
        if overlap.max(initial=0) > 0.5:
            best = overlap.argmax()
            faces.boxes[row], faces.landmarks[row] = seen.boxes[best], seen.landmarks[best]
            faces.masked[row] = seen.masked[best]
    return faces


def _window(face: Detections) -> Floats:
    """The 2×3 transform that puts one face in the middle of a window."""
    scale = FACE_IN_WINDOW / face.sizes[0]
    x, y = WINDOW / 2 - scale * face.boxes[0].reshape(2, 2).mean(0)
    return np.array([[scale, 0, x], [0, scale, y]])
