"""Running a detector over a photo, at as many scales as its faces may need."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from facewright.defaults import MAX_FACES
from facewright.vision.align import resize
from facewright.vision.detections import Detections, Floats, Pixels
from facewright.vision.nms import soft_nms, without_parts

# 1×H×W×3 pixels to every cell's box (1×A×4), score (1×A), landmarks (1×A×5×2) and mask (1×A)
DetectorNetwork = Callable[[Pixels], Sequence[Floats]]

DEFAULT_SIDE = 640  # the longer side that the network sees
SMALLEST_FACE, LARGEST_FACE = 10, 224  # pixels of its input that a detector is trained for
SCALE_STEP = 3
HANDOVER = 144  # a face above this size is also sought at the next, smaller scale
STRIDE = 32
CLEAR_SIZE = 64  # from which a face has all the pixels that the detector can use


def find_faces(
    network: DetectorNetwork, pixels: Pixels, side: int, min_score: float, soft: bool = True
) -> Detections:
    """Faces seen with the longer side scaled to `side`, best first, in pixels of the original."""
    frame = np.array(pixels.shape[1::-1])
    scale, smallest, levels = side / frame.max(), 0.0, []
    while True:
        size = (frame * scale).round().clip(1).astype(int)
        pixels = resize(pixels, *size)
        last = size.min() <= LARGEST_FACE - 2 * STRIDE  # a face may overflow its frame
        found = _scan(network, pixels, min_score)
        fits = (found.sizes > smallest) & (found.sizes < (math.inf if last else LARGEST_FACE))
        levels.append(found[fits].moved(frame / size))
        if last:
            break
        scale, smallest = scale / SCALE_STEP, HANDOVER / SCALE_STEP
    faces = soft_nms(Detections.join(levels), min_score, MAX_FACES, soft).clipped(*frame)
    faces = without_parts(faces[faces.sizes > 0])
    return _doubted(faces, CLEAR_SIZE * frame.max() / side, min_score)


def _doubted(faces: Detections, size: float, min_score: float) -> Detections:
    """Halve the score of what is large and yet far less sure than the photo's best face.

    Small faces score low for lack of pixels. Of large ones that do, half are hands or things.
    """
    doubtful = (faces.sizes > size) & (faces.scores < 0.8 * faces.scores.max(initial=0))
    if not doubtful.any():
        return faces
    scores = faces.scores / (1 + doubtful)
    order = np.argsort(-scores, kind="stable")
    return replace(faces, scores=scores)[order[scores[order] >= min_score]]


def _scan(network: DetectorNetwork, pixels: Pixels, min_score: float) -> Detections:
    height, width = pixels.shape[:2]
    batch = np.zeros((1, height + -height % STRIDE, width + -width % STRIDE, 3), np.uint8)
    batch[0, :height, :width] = pixels
    cells = Detections(*(output[0] for output in network(batch)))
    return cells[np.flatnonzero(cells.scores >= min_score)]
