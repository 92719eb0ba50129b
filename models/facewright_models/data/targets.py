"""What a student is asked to reproduce: a teacher's vectors, less some of what is not identity."""

import numpy as np
from numpy.typing import NDArray

from facewright.vision.detections import Floats

AGE_BANDS = (2, 4, 8, 13, 20, 30, 40, 50, 60, 70)  # narrow in childhood, when a face changes fast
AGE_DIRECTIONS = 5
LEAST_IN_BAND = 100  # with fewer faces, a band's mean holds their identities


def person_means(vectors: Floats, labels: NDArray[np.intp]) -> Floats:
    """A row for each label, and a last one of zeros for the label -1."""
    named = labels >= 0
    means = np.zeros((labels.max(initial=-1) + 2, vectors.shape[1]), np.float32)
    np.add.at(means, labels[named], vectors[named].astype(np.float32))
    means[:-1] /= np.bincount(labels[named])[:, None]
    return means


def age_filter(vectors: Floats, years: Floats, kept: float) -> Floats:
    """The D×D map that shrinks, to `kept`, the directions in which the mean face moves with age.

    Along them any two infants look alike, and nobody looks like their own childhood photo.
    """
    band = np.where(np.isfinite(years), np.digitize(years, AGE_BANDS), -1)
    means = [
        vectors[band == number].mean(0, np.float32)
        for number in range(len(AGE_BANDS) + 1)
        if (band == number).sum() >= LEAST_IN_BAND
    ]
    size = vectors.shape[1]
    directions = np.linalg.svd(np.reshape(means, (-1, size)), False)[2][:AGE_DIRECTIONS]
    return (np.eye(size) - (1 - kept) * directions.T @ directions).astype(np.float32)
