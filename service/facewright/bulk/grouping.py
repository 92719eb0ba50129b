"""Grouping faces into people: average linkage, tried along the edges to near neighbours.

Between unit vectors, two groups' average similarity is the dot product of their means. So a merge
costs the same whatever their sizes, and no chain of look-alikes can join two people.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from facewright.runtime.calibration import Calibration
from facewright.runtime.cores import usable_cores
from facewright.vision.detections import Floats

NEIGHBOURS = 8
EXACT_UP_TO = 20_000  # groups; above, neighbours come from an HNSW graph
ROUNDS = 6
# Two lone faces join as strictly as a search names a stranger once in twenty. The rate is loosened
# by the number of pairs behind an average, up to LOOSEST.
SEARCH_RATE, LOOSEST = 0.05, 1e-3


def group_faces(
    embeddings: Floats, conditions: Sequence[tuple[str, ...]], calibration: Calibration
) -> list[list[int]]:
    """Each group's rows, the largest group first and its most typical face first."""

    @cache
    def threshold(doublings: int) -> float:
        rate = min(SEARCH_RATE / len(embeddings) * 2**doublings, LOOSEST)
        return calibration.threshold(rate).similarity

    @cache
    def handicap(held: tuple[str, ...]) -> float:
        return calibration.threshold(LOOSEST, held, held).similarity - threshold(64)

    groups, sums = [[row] for row in range(len(embeddings))], embeddings.copy()
    handicaps = list(map(handicap, conditions))  # summed over each group, like its embeddings
    leaders = list(range(len(groups)))

    def leader(row: int) -> int:
        while leaders[row] != row:
            row = leaders[row]  # a short way, since the larger group leads
        return row

    for _ in range(ROUNDS):
        alive = np.flatnonzero([bool(group) for group in groups])
        means = sums[alive] / np.array([[len(groups[row])] for row in alive], np.float32)
        for first, second in alive[_edges(means, threshold(64))].tolist():
            a, b = sorted((leader(first), leader(second)), key=lambda row: -len(groups[row]))
            m, n = len(groups[a]), len(groups[b])
            needed = threshold(int(math.log2(m * n))) + min(handicaps[a] / m, handicaps[b] / n)
            if a != b and sums[a] @ sums[b] >= needed * m * n:
                groups[a] += groups[b]
                sums[a] += sums[b]
                handicaps[a] += handicaps[b]
                groups[b], leaders[b] = [], a
        if sum(map(bool, groups)) == len(alive):
            break
    ordered = (
        np.array(group)[np.argsort(-embeddings[group] @ sums[row])].tolist()
        for row, group in enumerate(groups)
        if group
    )
    return sorted(ordered, key=len, reverse=True)


def _edges(vectors: NDArray[Any], least: float) -> NDArray[Any]:
    """K×2 rows of near neighbours, the most alike first."""
    faiss.omp_set_num_threads(usable_cores())
    kind = "Flat" if len(vectors) <= EXACT_UP_TO else "HNSW16"
    index = faiss.index_factory(vectors.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
    index.add(vectors)
    similarities, others = index.search(vectors, 1 + NEIGHBOURS)
    rows, places = np.nonzero((similarities >= least) & (others >= 0))
    order = np.argsort(-similarities[rows, places], kind="stable")
    return np.column_stack([rows, others[rows, places]])[order]
