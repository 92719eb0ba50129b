"""Changes to one photo that leave a face's identity and expression alone."""

from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from facewright.vision.align import resize
from facewright.vision.detections import Floats, Pixels


def placement(scale: float, degrees: float, source: Floats, target: Floats) -> Floats:
    """The 2×3 transform that scales, turns, and puts the point `source` on `target`."""
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    linear = np.array([[cos, -sin], [sin, cos]])
    return np.column_stack([linear, target - linear @ source])


def degrade(pixels: Pixels, random: Generator, smallest: float) -> Pixels:
    """Lose resolution, down to `smallest` of it, and add JPEG damage."""
    height, width = pixels.shape[:2]
    scale = smallest ** random.random()
    small = resize(pixels, round(width * scale), round(height * scale))
    encoded = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 95))])
    return resize(cast(Pixels, cv2.imdecode(encoded[1], cv2.IMREAD_COLOR)), width, height)


def spoil(pixels: Pixels, scale: float = 1.0, blur: float = 0.0) -> Pixels:
    """Blur by a Gaussian of `blur` pixels, then scale."""
    if blur:
        pixels = cast(Pixels, cv2.GaussianBlur(pixels, (0, 0), blur))
    return resize(pixels, *(max(round(side * scale), 1) for side in pixels.shape[1::-1]))


def as_file(pixels: Pixels) -> bytes:
    """A photo that decodes to exactly these pixels."""
    return cv2.imencode(".bmp", pixels[..., ::-1])[1].tobytes()


def occlude(pixels: Pixels, random: Generator) -> Pixels:
    """Cover a rectangle, up to two fifths of each side, with one colour."""
    frame = np.array(pixels.shape[:2])
    size = (frame * random.uniform(0.15, 0.4, 2)).astype(int)
    top, left = random.integers(frame - size)
    covered = pixels.copy()
    covered[top : top + size[0], left : left + size[1]] = random.integers(256, size=3)
    return covered
