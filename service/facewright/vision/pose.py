"""A rough head pose from five landmarks."""

import math

import numpy as np

from facewright.vision.detections import Floats

# A frontal head, in distances between the eyes. x and y are the median landmarks of the training
# portraits. Of 63 mm between the eyes, a nose tip stands about 30 mm forward and the mouth 5 mm.
HEAD = np.array(
    [[-0.5, 0, 0], [0.5, 0, 0], [0, 0.59, 0.48], [-0.43, 1.04, 0.08], [0.43, 1.04, 0.08]]
)
_CENTRED = HEAD - HEAD.mean(0)
_FIT = np.linalg.pinv(_CENTRED)


def estimate_poses(landmarks: Floats) -> Floats:
    """N×5×2 landmarks to N×3 degrees of yaw, pitch and roll.

    They are positive for a face turned to the photo's right, lifted, and tilted clockwise.
    """
    poses = []
    for (x0, y0), (x1, y1), (x2, y2) in _rotations(landmarks).tolist():
        z0, z1, z2 = x1 * y2 - x2 * y1, x2 * y0 - x0 * y2, x0 * y1 - x1 * y0  # the cross product
        poses.append((math.atan2(-z0, math.hypot(z1, z2)), math.atan2(z1, z2), math.atan2(y0, x0)))
    return np.degrees(poses).reshape(-1, 3)


def project(points: Floats, landmarks: Floats) -> Floats:
    """Where K×3 points on `HEAD` fall in the photo of a face with these 5×2 landmarks."""
    rotation, centre = _rotations(landmarks), landmarks.mean(0)
    turned = _CENTRED @ rotation
    scale = (turned * (landmarks - centre)).sum() / (turned**2).sum()
    return scale * (points - HEAD.mean(0)) @ rotation + centre


def _rotations(landmarks: Floats) -> Floats:
    """The …×3×2 maps from `HEAD` to the photo: two columns of the rotation that fits best."""
    left, _, right = np.linalg.svd(_FIT @ landmarks, full_matrices=False)
    return left @ right
