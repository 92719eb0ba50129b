"""Batches and fixed shapes, with the processor standing in for the GPU."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime as ort
import pytest

from facewright.runtime import resident
from facewright.runtime.batching import Batcher
from facewright.runtime.devices import open_session
from facewright.runtime.manifest import BUNDLED
from facewright.runtime.model import Model


def call_while_busy(work, sizes):
    """Each caller's future, after all of them have queued behind a busy thread."""
    free, thread = threading.Event(), ThreadPoolExecutor(1)
    batcher, futures = Batcher(work, thread, limit=4), []
    thread.submit(free.wait)
    with ThreadPoolExecutor(len(sizes)) as callers:
        for number, size in enumerate(sizes):
            futures.append(callers.submit(batcher, np.full(size, number)))
            while len(batcher._waiting) <= number:
                time.sleep(0.001)
        free.set()
    return futures


def test_waiting_callers_share_batches_and_get_their_own_rows():
    batches = []

    def work(rows):
        batches.append(rows.tolist())
        return [10 * rows]

    answers = [future.result()[0].tolist() for future in call_while_busy(work, [1, 3, 2, 1, 2])]
    assert batches == [[0, 1, 1, 1], [2, 2, 3], [4, 4]]
    assert answers == [[0], [10, 10, 10], [20, 20], [30], [40, 40]]


def test_a_failure_reaches_the_callers_of_its_batch_alone():
    futures = call_while_busy(lambda rows: [rows * (1 // int(rows[0]))], [2, 2, 1])
    assert [future.exception() is not None for future in futures] == [True, True, False]


@pytest.mark.parametrize(
    ("name", "shape", "fixed"),
    [("standard", (3, 112, 112, 3), [4]), ("detector", (1, 64, 96, 3), [64, 96])],
)
def test_a_regular_shape_gets_bound_buffers_and_the_same_answers(name, shape, fixed, monkeypatch):
    opened, on_cpu = [], ort.OrtValue.ortvalue_from_numpy

    def open_on_cpu(path, device, threads, sides=None):
        opened.append(list(sides.values()) if sides else None)
        return open_session(path, "cpu", threads)

    monkeypatch.setattr(resident, "open_session", open_on_cpu)
    monkeypatch.setattr(ort.OrtValue, "ortvalue_from_numpy", lambda array, _: on_cpu(array.copy()))
    model, exact = Model(name, None, "cuda", 1), open_session(BUNDLED / f"{name}.onnx", "cpu", 1)
    for seed in range(resident.REGULAR + 2):
        pixels = np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)
        for ours, theirs in zip(model(pixels), exact.run(None, {"pixels": pixels}), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert opened == [None, fixed]
