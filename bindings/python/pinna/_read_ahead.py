"""Takes a program's blocks of samples on a thread of its own, so that a blocking iterator cannot delay a cancel."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, Full, Queue

import numpy as np
from numpy.typing import ArrayLike

PATIENCE_SECONDS = 0.05
BLOCKS_AHEAD = 8
Blocks = Queue[ArrayLike | BaseException]


def pump(source: Iterator[ArrayLike], blocks: Blocks, is_abandoned: threading.Event) -> None:
    item: ArrayLike | BaseException | None = None
    while not isinstance(item, BaseException) and not is_abandoned.is_set():
        try:
            item = np.array(next(source))  # The source may reuse its buffer.
        except BaseException as end:
            item = end
        while not is_abandoned.is_set():
            with suppress(Full):
                blocks.put(item, timeout=PATIENCE_SECONDS)
                break


class ReadAhead(Iterator[ArrayLike]):
    """Gives the source's blocks and then raises its exception. While the source has nothing, it gives empty blocks."""

    def __init__(self, source: Iterator[ArrayLike]) -> None:
        self._blocks: Blocks = Queue(BLOCKS_AHEAD)
        is_abandoned = threading.Event()
        weakref.finalize(self, is_abandoned.set)
        threading.Thread(
            target=pump, args=(source, self._blocks, is_abandoned), name="pinna-audio", daemon=True
        ).start()

    def __next__(self) -> ArrayLike:
        try:
            item = self._blocks.get(timeout=PATIENCE_SECONDS)
        except Empty:
            return np.empty(0)
        if isinstance(item, BaseException):
            raise item
        return item
