"""Allocating and dividing arrays."""

import math
from itertools import pairwise
from typing import Any, cast

import numpy as np

from fastw2v._threads import Crew, helper_count
from fastw2v._types import Array

CACHE_LINE = 64
MOST_PADDING = 1.3
RANDOM_BLOCK = 1 << 19  # values; an even number, since one draw gives two


def aligned_empty(shape: tuple[int, ...], dtype: Any = np.float32, make: Any = np.empty) -> Array:
    """An array that starts on a cache line. On Linux, NumPy asks for huge pages for large ones."""
    size, itemsize = math.prod(shape), np.dtype(dtype).itemsize
    memory: Array = make(size + CACHE_LINE // itemsize, dtype)
    start = -memory.ctypes.data % CACHE_LINE // itemsize
    return memory[start : start + size].reshape(shape)


def zeros(shape: tuple[int, ...], dtype: Any = np.float32) -> Array:
    """Or None, for objects. The system provides the pages only when they are first used."""
    return aligned_empty(shape, dtype, np.empty if np.dtype(dtype).hasobject else np.zeros)


class _Padded(np.ndarray[Any, Any]):
    """The base of a matrix from `padded_zeros`."""

    whole: Array


def whole_lines(size: int) -> int:
    """`size` floats, rounded up to whole cache lines."""
    return size + -size % (CACHE_LINE // 4)


def padded_zeros(rows: int, size: int) -> Array:
    """A matrix whose rows each start a cache line, unless the gaps would take too much memory."""
    whole = zeros((rows, whole_lines(size) if whole_lines(size) <= MOST_PADDING * size else size))
    part = cast(_Padded, whole.view(_Padded)[:, :size])
    part.whole = whole
    return part.view(np.ndarray)


def with_padding(matrix: Any) -> Any:
    """The rows of a matrix from `padded_zeros` with their gaps of zeros, or else that matrix."""
    return matrix.base.whole if _is_all_of(matrix, _Padded) else matrix


def _is_all_of(array: Any, kind: type) -> bool:
    """NumPy skips the views between an array and its memory, but only those of its own type."""
    base = getattr(array, "base", None)
    return isinstance(base, kind) and array.base.__array_interface__ == array.__array_interface__


def with_random_rows(old: Array, shape: tuple[int, int], seed: int | None) -> Array:
    """A new matrix that starts with `old`. Further rows are uniform within 1 / width of zero."""
    matrix, kept = aligned_empty(shape), min(len(old), shape[0])
    if kept:
        matrix[:kept] = old[:kept]
    fresh = matrix[kept:].reshape(-1)

    def fill(start: int) -> None:
        bits = np.random.PCG64(seed)
        bits.advance((kept * shape[1] + 1 + start) // 2)  # past the numbers of all earlier rows
        block = fresh[start : start + RANDOM_BLOCK]
        np.random.Generator(bits).random(dtype=np.float32, out=block)
        block *= 2
        block -= 1
        block /= shape[1]

    starts = range(0, len(fresh), RANDOM_BLOCK)
    with Crew(helper_count()) as crew:
        list(crew.stream(fill, starts) if len(starts) > 1 else map(fill, starts))
    return matrix


class _Room(np.ndarray[Any, Any]):
    """The base of an array from `grown`. Until that is outgrown, it has the whole buffer."""

    buffer: Array | None = None


def grown(array: Array, rows: int) -> Array:
    """`array` cut or extended to `rows` rows. New ones hold zero, or None if they hold objects.

    Spare room is kept behind the result, so that growing row by row takes linear time.
    """
    if rows <= len(array):
        return array if rows == len(array) else array[:rows]
    room, buffer = cast(_Room, array.base), None
    if _is_all_of(array, _Room):
        buffer, room.buffer = room.buffer, None
    if buffer is None or rows > len(buffer):
        buffer = zeros((max(rows, len(array) * 9 // 8 + 1), *array.shape[1:]), array.dtype)
        buffer[: len(array)] = array
    start = cast(_Room, buffer.view(_Room)[:rows])
    start.buffer = buffer
    return start.view(np.ndarray)


def split_rows(values: Array, starts: Array) -> Array:
    """An object array of views, where item i runs from starts[i] to starts[i + 1]."""
    pieces = (values[start:end] for start, end in pairwise(starts.tolist()))
    return np.fromiter(pieces, object, len(starts) - 1)
