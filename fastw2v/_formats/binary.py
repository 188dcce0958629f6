"""Arrays in binary files, whose headers may claim anything."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastw2v._arrays import aligned_empty
from fastw2v._files.reading import OpenFile
from fastw2v._types import Array

STEP = 1 << 18


def blocks_of(array: Array) -> Iterator[bytes]:
    """The array's bytes, as copies, since another thread may be training it."""
    rows = array.reshape(-1, 1) if array.flags.c_contiguous else array
    step = max(1, STEP * len(rows) // max(rows.nbytes, 1))
    return (rows[start : start + step].tobytes() for start in range(0, len(rows), step))


class BinaryReader:
    def __init__(self, source: OpenFile) -> None:
        self.source, self.name, self.size = source, source.name, source.size

    def require(self, end: int, what: str) -> None:
        if self.size and end > self.size:
            raise EOFError(
                f"{self.name} is cut short: it has {self.size:,} bytes, but {what} runs to {end:,}"
            )

    def cut_short(self, what: str) -> EOFError:
        return EOFError(f"{self.name} is cut short at byte {self.source.position:,}, in {what}")

    def array(self, what: str, dtype: Any, shape: tuple[int, ...]) -> Array:
        size, done = math.prod(shape) * np.dtype(dtype).itemsize, 0
        self.require(self.source.position + size, what)
        # When the file's size is unknown, memory is taken only as the bytes arrive.
        data: Any = memoryview(aligned_empty((size,), np.uint8).data) if self.size else bytearray()
        while done < size:
            if not (block := self.source.read(min(STEP, size - done))):
                raise self.cut_short(what)
            data[done : done + len(block)] = block
            done += len(block)
        return np.reshape(np.frombuffer(data, dtype), shape)
