"""Face masks drawn from five landmarks: a shape on a 3-D head, turned as the face is turned."""

from functools import cache
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from facewright.vision.detections import Floats, Pixels
from facewright.vision.pose import project

# Surgical blue, pale blue, white, black and surgical green; other masks take any colour.
_COLOURS = np.array(
    [[120, 175, 215], [180, 210, 232], [235, 235, 238], [28, 28, 32], [130, 195, 180]]
)
_COLOUR_SHARES = [0.17, 0.15, 0.23, 0.17, 0.04, 0.24]
_CLOTH = 48  # the side at which the cloth is painted, before it is stretched over the face
_CLOTHS = 4096  # painting one takes half of a mask's time, so each is painted once
_SUBPIXEL_BITS = 3


def draw_mask(pixels: Pixels, landmarks: Floats, random: Generator) -> Pixels:
    """A copy of the photo in which the face with these 5×2 landmarks wears a random mask."""
    outline, straps = _shape(random)
    points = project(np.vstack([outline, straps]), landmarks)
    outline, straps = points[: len(outline)], points[len(outline) :]
    low = np.floor(points.min(0) - 2).clip(0, pixels.shape[1::-1]).astype(int)
    high = np.ceil(points.max(0) + 2).clip(0, pixels.shape[1::-1]).astype(int)
    masked = pixels.copy()
    region = masked[low[1] : high[1], low[0] : high[0]]
    if not region.size:
        return masked
    cover = np.zeros(region.shape[:2], np.uint8)
    hull = cv2.convexHull(_fixed_point(outline - low))
    cv2.fillConvexPoly(cover, hull, 255, cv2.LINE_AA, _SUBPIXEL_BITS)
    for start, end in _fixed_point(straps - low).reshape(-1, 2, 2).tolist():
        thickness = max(round(len(cover) / 70), 1)
        cv2.line(cover, start, end, 200, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
    # White cloth is about twice as bright as the face that it covers, whatever the light.
    light = np.clip(np.mean(cv2.mean(region, cover)[:3]) / 110, 0.55, 1.0)
    cloth = cv2.convertScaleAbs(_cloth(int(random.integers(_CLOTHS))), alpha=light)
    cloth = cv2.resize(cloth, cover.shape[::-1])
    share = cv2.GaussianBlur(cover, (3, 3), 0.6).astype(np.float32) / 255
    region[:] = cv2.blendLinear(cloth, region, share, 1 - share)
    return masked


def _shape(random: Generator) -> tuple[Floats, Floats]:
    """Points on the mask, and the ends of its straps, on the head of `vision.pose`."""
    bridge = random.uniform(0.12, 0.5) if random.random() < 0.92 else random.uniform(0.6, 0.75)
    cheek, chin = bridge + random.uniform(0.1, 0.4), random.uniform(1.7, 2.1)
    width, bulge = random.uniform(0.92, 1.15), random.uniform(0.4, 0.75)
    half = np.array(
        [
            [0.1, bridge, 0.2 + bridge / 2],
            [0.55, bridge + (cheek - bridge) * random.uniform(0.2, 0.6), 0.0],
            [width, cheek, -0.7],
            [0.97 * width, (cheek + chin) / 2 - 0.15, -0.75],
            [0.8 * width, chin - 0.45, -0.65],
            [0.45, chin - 0.1, -0.2],
            [0.12, chin, 0.0],
            [0.1, max(bridge, 0.65), 0.58],
            [0.1, 1.15, bulge],
        ]
    )
    ear = np.array([half[2], [1.15, 0.1, -1.35], half[4], [1.05, 0.9, -1.35]])
    mirror = np.array([-1, 1, 1])
    outline = np.vstack([half, half * mirror])
    straps = np.vstack([ear, ear * mirror])[: 8 if random.random() < 0.6 else 0]
    return outline + random.normal(0, 0.025, outline.shape), straps


@cache
def _cloth(number: int) -> Pixels:
    """A square of cloth: colour, pattern, pleats or a seam, perhaps a valve, and shading."""
    random = np.random.default_rng(number)
    kind = random.choice(len(_COLOUR_SHARES), p=_COLOUR_SHARES)
    plain = kind < len(_COLOURS)
    colour = _COLOURS[kind] + random.normal(0, 6, 3) if plain else random.uniform(0, 255, 3)
    cloth = np.full((_CLOTH, _CLOTH, 3), colour, np.float32)
    y, x = np.mgrid[-1 : 1 : _CLOTH * 1j, -1 : 1 : _CLOTH * 1j]
    if random.random() < (0.08 if plain else 0.6):
        across, down = random.uniform(-25, 25, 2)
        stripes, crossed = np.sin(across * x + down * y), np.sin(down * x - across * y)
        pattern = (stripes, stripes * crossed, _noise(random, random.integers(6, 24)))
        cloth[pattern[random.integers(3)] > random.uniform(0, 0.7)] = random.uniform(0, 255, 3)
    if random.random() < 0.08:
        centre = random.uniform((-0.45, 0), (0.45, 0.3))
        cloth[np.hypot(x - centre[0], y - centre[1]) < 0.15] = random.uniform(30, 230)
    shade = 1 - random.uniform(0, 0.35) * x**2 + random.normal(0, 0.12) * x
    shade += -random.uniform(0, 0.2) * y + 0.04 * _noise(random, 6) + 0.015 * _noise(random, 32)
    if random.random() < 0.55:
        fold = (y + random.uniform(-0.3, 0.4) * x**2) * random.uniform(2, 4) + random.random()
        shade -= random.uniform(0.05, 0.2) * (fold % 1) ** 2
    else:
        shade += random.normal(0, 0.06) * np.tanh(20 * x)
    return (cloth * shade[..., None]).clip(0, 255).astype(np.uint8)


def _noise(random: Generator, cells: int | np.integer) -> Floats:
    coarse = random.standard_normal((cells, cells), np.float32)
    return cast(Floats, cv2.resize(coarse, (_CLOTH, _CLOTH), interpolation=cv2.INTER_CUBIC))


def _fixed_point(points: Floats) -> np.ndarray:
    return (points * 2**_SUBPIXEL_BITS).round().astype(np.int32)
