"""A model that stays on the GPU, where the shapes that keep coming are replayed as CUDA graphs."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from facewright.runtime.batching import Outputs
from facewright.runtime.devices import open_session

# A graph takes a session of its own, so a shape must earn one.
REGULAR, MAX_GRAPHS, MAX_GRAPH_BYTES = 10, 12, 2**22


@cache
def gpu_thread() -> ThreadPoolExecutor:
    """All work on the GPU takes turns here: no other CUDA call may overlap a graph's capture."""
    return ThreadPoolExecutor(1, "gpu")


class Graph:
    """A session for one shape, with its input and outputs at fixed addresses on the GPU."""

    def __init__(self, path: Path, sides: dict[str, int], pixels: NDArray[np.uint8], like: Outputs):
        self._session = open_session(path, "cuda", 1, sides)
        self._input, *self._outputs = (
            ort.OrtValue.ortvalue_from_numpy(array, "cuda") for array in (pixels, *like)
        )
        self._binding = self._session.io_binding()
        self._binding.bind_ortvalue_input("pixels", self._input)
        for output, value in zip(self._session.get_outputs(), self._outputs, strict=True):
            self._binding.bind_ortvalue_output(output.name, value)

    def __call__(self, pixels: NDArray[np.uint8]) -> Outputs:
        self._input.update_inplace(pixels)
        self._session.run_with_iobinding(self._binding)
        return [value.numpy() for value in self._outputs]


class Resident:
    """Make it and call it on `gpu_thread` alone."""

    def __init__(self, path: Path) -> None:
        self._path, self._session = path, open_session(path, "cuda", 1)
        self._seen: Counter[tuple[int, ...]] = Counter()
        self._graphs: dict[tuple[int, ...], Graph] = {}

    def __call__(self, pixels: NDArray[np.uint8]) -> Outputs:
        count = len(pixels)
        padded = np.zeros((1 << (count - 1).bit_length(), *pixels.shape[1:]), np.uint8)
        padded[:count] = pixels  # to a power of two, so that batches have few shapes
        return [output[:count] for output in self._run(padded)]

    def _run(self, pixels: NDArray[np.uint8]) -> Outputs:
        if graph := self._graphs.get(pixels.shape):
            return graph(pixels)
        outputs: Outputs = self._session.run(None, {"pixels": pixels})
        if len(self._graphs) < MAX_GRAPHS and pixels.size <= MAX_GRAPH_BYTES:
            self._seen[pixels.shape] += 1
            if self._seen[pixels.shape] == REGULAR:
                named = zip(self._session.get_inputs()[0].shape, pixels.shape, strict=True)
                sides = {name: side for name, side in named if isinstance(name, str)}
                self._graphs[pixels.shape] = Graph(self._path, sides, pixels, outputs)
        return outputs
