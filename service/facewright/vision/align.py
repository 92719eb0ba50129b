"""Five-point alignment: rotate, scale and shift a face onto a template."""

import math
from typing import cast

import cv2
import numpy as np

from facewright.vision.detections import Floats, Pixels

# Where ArcFace puts the landmarks, as fractions of the crop's side.
ARCFACE_TEMPLATE = (
    np.array(
        [
            [38.2946, 51.6963],
            [73.5318, 51.5014],
            [56.0252, 71.7366],
            [41.5493, 92.3655],
            [70.7299, 92.2041],
        ]
    )
    / 112
)
CROP_SIDE = 112


def similarity_transform(source: Floats, target: Floats) -> Floats:
    """The 2×3 rotation, scale and shift that best maps K×2 points onto K×2 others."""
    # As complex numbers, in plain Python: NumPy takes longer to start than five points take.
    old, new = ([complex(*point) for point in points.tolist()] for points in (source, target))
    middle = sum(old) / len(old)
    spread = max(sum(abs(point - middle) ** 2 for point in old), 1e-6)
    turn = sum((a - middle).conjugate() * b for a, b in zip(old, new, strict=True)) / spread
    shift = sum(new) / len(new) - turn * middle
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    """Resize without aliasing. Halving first is several times faster than one area filter."""
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        half = (pixels.shape[1] // 2, pixels.shape[0] // 2)
        pixels = cast(Pixels, cv2.resize(pixels, half))
    if pixels.shape[:2] == (height, width):
        return pixels
    return cast(Pixels, cv2.resize(pixels, (width, height)))


def warp(pixels: Pixels, matrix: Floats, side: int) -> Pixels:
    """Apply a 2×3 similarity transform and keep a square; what lies outside the photo is black."""
    linear, shift = matrix[:, :2], matrix[:, 2]
    scale = math.hypot(*linear[0])
    if 0 < scale < 0.5:  # bilinear sampling would skip pixels, so shrink the face's region first
        centre = np.linalg.solve(linear, side / 2 - shift)
        reach = 0.75 * side / scale  # the crop's half diagonal, and a margin
        left, top = (centre - reach).clip(0).astype(int)
        right, bottom = (centre + reach).clip(0).astype(int)
        region = pixels[top:bottom, left:right]
        if region.size:
            before = np.array(region.shape[1::-1])
            after = np.ceil(before / 2 ** np.floor(-np.log2(scale))).astype(int)
            pixels = resize(region, *after)
            linear, shift = linear * (before / after), shift + linear @ (left, top)
    # OpenCV puts pixel centres, not edges, on whole numbers.
    rows = zip(linear.tolist(), shift.tolist(), strict=True)
    matrix = np.array([[a, b, c + (a + b - 1) / 2] for (a, b), c in rows])
    return cast(Pixels, cv2.warpAffine(pixels, matrix, (side, side)))


def align(
    pixels: Pixels, landmarks: Floats, template: Floats = ARCFACE_TEMPLATE, side: int = CROP_SIDE
) -> Pixels:
    """The side×side×3 crop in which 5×2 landmarks lie closest to the template."""
    return warp(pixels, similarity_transform(landmarks, template * side), side)
