"""Sharing a GPU's batches between requests. There is no timer: a batch is whatever is waiting."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

import numpy as np
from numpy.typing import NDArray

Outputs = list[NDArray[Any]]


class Batcher:
    """Runs `work` on `thread`, an executor with one worker, and gives each caller its own rows."""

    def __init__(self, work: Callable[[NDArray[Any]], Outputs], thread: Executor, limit: int):
        self._work, self._thread, self._limit = work, thread, limit
        self._waiting: deque[tuple[NDArray[Any], Future[Outputs]]] = deque()

    def __call__(self, rows: NDArray[Any]) -> Outputs:
        answer: Future[Outputs] = Future()
        self._waiting.append((rows, answer))
        self._thread.submit(self._serve)
        return answer.result()

    def _serve(self) -> None:
        if not self._waiting:  # an earlier batch took this caller along
            return
        taken = [self._waiting.popleft()]
        ends = [len(taken[0][0])]
        while self._waiting and ends[-1] + len(self._waiting[0][0]) <= self._limit:
            taken.append(self._waiting.popleft())
            ends.append(ends[-1] + len(taken[-1][0]))
        try:
            outputs = self._work(np.concatenate([rows for rows, _ in taken]))
        except Exception as error:
            for _, answer in taken:
                answer.set_exception(error)
        else:
            for (rows, answer), end in zip(taken, ends, strict=True):
                answer.set_result([output[end - len(rows) : end] for output in outputs])
