"""Training squares for the detector: a piece of a scene, with portraits pasted at any size."""

from dataclasses import replace
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from facewright.vision.align import warp
from facewright.vision.detections import Detections, Floats, Pixels
from facewright_models.data.augment import degrade, occlude, placement
from facewright_models.data.masks import draw_mask
from facewright_models.data.scenes import SceneSet

SMALLEST_FACE = 5  # pixels; anything less is ignored
SMALLEST_MASKED = 14  # pixels; a mask drawn on a smaller face would be a blot
SMALLEST_TURNED = 24  # pixels; a smaller face need not be found sideways or upside down
MIRRORED = [1, 0, 2, 4, 3]
_NO_FACES = Detections.of(np.zeros((0, 4)), np.zeros(0))


class Collages:
    def __init__(self, scenes: SceneSet, side: int, masks: float = 0, turned: float = 0) -> None:
        self.scenes, self.side, self.masks, self.turned = scenes, side, masks, turned
        self.portraits, self.backgrounds = scenes.rows("portrait"), scenes.rows("background")

    def make(self, scene: int, random: Generator) -> tuple[Pixels, Detections]:
        """Usually a piece of `scene`; otherwise portraits, on a background or alone."""
        kind = random.random()
        if kind < 0.14 and len(self.portraits):
            pixels, faces = self._close_up(random)
        elif kind < 0.34 and len(self.backgrounds):
            pixels, faces = self._piece(random.choice(self.backgrounds), random)
            for _ in range(random.integers(4) if len(self.portraits) else 0):
                faces = self._paste(pixels, faces, random)
        else:
            pixels, faces = self._piece(scene, random)
        pixels, faces = self._mask(pixels, _visible(faces, self.side), random)
        if random.random() < 0.1:
            pixels = degrade(pixels, random, 0.5)
        if random.random() < 0.5:
            pixels, faces = cast(Pixels, cv2.flip(pixels, 1)), _mirrored(faces, self.side)
        if random.random() < self.turned:
            turns = int(random.integers(1, 4))
            faces = replace(faces, scores=faces.scores * (faces.sizes >= SMALLEST_TURNED))
            pixels, faces = np.rot90(pixels, turns), faces.turned(turns, self.side, self.side)
        return pixels, faces

    def _mask(
        self, pixels: Pixels, faces: Detections, random: Generator
    ) -> tuple[Pixels, Detections]:
        bare = (faces.masked == 0) & np.isfinite(faces.landmarks[:, 0, 0]) & (faces.scores > 0)
        chosen = bare & (faces.sizes >= SMALLEST_MASKED) & (random.random(len(faces)) < self.masks)
        for landmarks in faces.landmarks[chosen]:
            pixels = draw_mask(pixels, landmarks, random)
        return pixels, replace(faces, masked=faces.masked + chosen)

    def _piece(self, row: int, random: Generator) -> tuple[Pixels, Detections]:
        pixels, faces = self.scenes[row]
        frame = np.array(pixels.shape[1::-1])
        scale, focus = _between(random, 0.45, 1.25), frame * random.uniform(0.1, 0.9, 2)
        real = faces[faces.scores > 0]
        if len(real) and random.random() < 0.9:
            face = random.integers(len(real))
            size, focus = real.sizes[face], real.boxes[face].reshape(2, 2).mean(0)
            if random.random() < 0.35 or not 6 < size * scale < 0.75 * self.side:
                scale = min(_between(random, 10, 0.6 * self.side) / size, 2.5)
            scale = max(scale, 0.8 * self.side / frame.max())
        # Keep most of the square inside the photo, so that little work goes on black.
        reach = np.minimum(0.42 * self.side / scale, frame / 2)
        focus = (focus + random.uniform(-0.3, 0.3, 2) * self.side / scale).clip(
            reach, frame - reach
        )
        matrix = placement(scale, _turn(random, 0.08), focus, np.full(2, self.side / 2))
        return warp(pixels, matrix, self.side), _transformed(faces, matrix)

    def _close_up(self, random: Generator) -> tuple[Pixels, Detections]:
        """One portrait whose frame may cut into the face, padded with black as the service pads."""
        if random.random() < 0.2:  # parts of a face too large for this scale are background
            return self._portrait(random, self.side, _between(random, 1.4, 2.6))[0], _NO_FACES
        frame = int(self.side * random.uniform(0.35, 1.0))
        pixels, faces = self._portrait(random, frame, random.uniform(0.45, 1.05))
        padding = (0, self.side - frame)
        return np.pad(pixels, (padding, padding, (0, 0))), _visible(faces, frame)

    def _portrait(self, random: Generator, frame: int, fill: float) -> tuple[Pixels, Detections]:
        pixels, faces = self.scenes[random.choice(self.portraits)]
        main = (faces.sizes * faces.scores).argmax()
        if random.random() < 0.15:
            pixels = occlude(pixels, random)
        centre = faces.boxes[main].reshape(2, 2).mean(0)
        drift = max(0.08, (fill - 1) / 3)  # any part of an overflowing face may be in view
        target = frame * (0.5 + random.uniform(-drift, drift, 2))
        matrix = placement(fill * frame / faces.sizes[main], _turn(random, 0.3), centre, target)
        return warp(pixels, matrix, frame), _transformed(faces, matrix)

    def _paste(self, canvas: Pixels, faces: Detections, random: Generator) -> Detections:
        frame = int(self.side * _between(random, 0.15, 0.65))
        corner = random.integers(self.side - frame, size=2)
        hidden = ((faces.boxes[:, 2:] > corner) & (faces.boxes[:, :2] < corner + frame)).all(1)
        if hidden.any():
            return faces
        if random.random() < 0.2:  # so that a pasted square is no sign of a face
            pixels, added = self._piece(random.choice(self.backgrounds), random)
            pixels = pixels[:frame, :frame]
        else:
            pixels, added = self._portrait(random, frame, random.uniform(0.5, 0.9))
        canvas[corner[1] : corner[1] + frame, corner[0] : corner[0] + frame] = pixels
        return Detections.join([faces, _visible(added, frame).moved(shift=corner.astype(float))])


def _between(random: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())


def _turn(random: Generator, chance: float) -> float:
    return random.uniform(-45, 45) if random.random() < chance else random.normal(0, 3)


def _transformed(faces: Detections, matrix: Floats) -> Detections:
    """A face is nearly round, so a turned one keeps its box's size."""
    linear, shift = matrix[:, :2], matrix[:, 2]
    centres = (faces.boxes[:, :2] + faces.boxes[:, 2:]) / 2 @ linear.T + shift
    halves = (faces.boxes[:, 2:] - faces.boxes[:, :2]) / 2 * np.hypot(*linear[0])
    boxes = np.hstack([centres - halves, centres + halves])
    return replace(faces, boxes=boxes, landmarks=faces.landmarks @ linear.T + shift)


def _mirrored(faces: Detections, side: int) -> Detections:
    flipped = faces.moved(np.array([-1.0, 1.0]), np.array([side, 0.0]))
    return replace(
        faces, boxes=flipped.boxes[:, [2, 1, 0, 3]], landmarks=flipped.landmarks[:, MIRRORED]
    )


def _visible(faces: Detections, side: int) -> Detections:
    """Drop faces outside the square, and mark as ignored the tiny and the mostly cut off."""
    shown = faces.clipped(side, side).sizes
    whole_enough = (shown >= 0.7 * faces.sizes) & (shown >= SMALLEST_FACE)
    return replace(faces, scores=faces.scores * whole_enough)[shown > 0]
