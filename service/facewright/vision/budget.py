"""One amount of memory for all the photos that are being decoded."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Budget:
    def __init__(self, size: int) -> None:
        self._size = self._free = size
        self._queue = threading.Lock()  # so that small photos do not overtake a large one for ever
        self._freed = threading.Condition()

    @contextmanager
    def holding(self, wanted: int) -> Iterator[None]:
        """Wait for room. What is larger than the whole budget runs alone."""
        wanted = min(wanted, self._size)
        with self._queue, self._freed:
            self._freed.wait_for(lambda: self._free >= wanted)
            self._free -= wanted
        try:
            yield
        finally:
            with self._freed:
                self._free += wanted
                self._freed.notify()
