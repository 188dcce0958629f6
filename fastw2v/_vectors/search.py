"""Exact search by cosine. Lengths are taken in the same pass, so they cannot go stale."""

import functools
import math
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from fastw2v import _kernels
from fastw2v._threads import Crew, helper_count
from fastw2v._types import Array

SHARE = 1 << 19  # values in the smallest part of a matrix that is worth another thread
QUERY_BLOCK = 1024
SCORE_BLOCK = 1 << 20  # scores that are worked out at once; they should stay in cache

# Scores some queries, given as a slice of all of them, against rows of length 1.
Scorer = Callable[[slice, Array], Array]


def _widened(array: Any) -> Array:
    """Squares of float16 and of integers overflow."""
    array = np.asarray(array)
    wide: Array = array if array.dtype.char in "fd" else array.astype(np.float32)
    return wide


def row_norms(rows: Array) -> Array:
    dtype = np.promote_types(rows.dtype, np.float32)
    norms: Array = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=dtype))
    return norms


def unit_rows(rows: Array, norms: Array | None = None, out: Array | None = None) -> Array:
    norms = row_norms(rows) if norms is None else norms
    if out is None and rows.dtype.kind == "f":
        out = np.empty(rows.shape, rows.dtype)
    units: Array = np.divide(rows, np.where(norms == 0, 1, norms)[:, None], out=out)
    return units


def unit_vector(vector: Array) -> Array:
    wide = _widened(vector)
    unit: Array = wide / (math.sqrt(wide.dot(wide)) or 1)
    return unit.astype(np.float16) if vector.dtype.char == "e" else unit


def cosine(a: Array, b: Array) -> Any:
    """Exactly 1 for a vector and itself, and 0 if either is zero."""
    a, b = _widened(a), _widened(b)
    return a.dtype.type(float(a.dot(b)) / (math.sqrt(float(a.dot(a)) * float(b.dot(b))) or 1))


@functools.cache
def _crew() -> Crew:
    return Crew(helper_count() - 1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_crew.cache_clear)


def cosines(rows: Array, vector: Array) -> Array:
    """Each row's cosine with `vector`, as float32."""
    if vector.shape != rows.shape[1:]:
        raise ValueError(f"the query has shape {vector.shape}, not {rows.shape[1:]}")
    query = np.ascontiguousarray(unit_vector(_widened(vector)), np.float32)
    scores = np.empty(len(rows), np.float32)
    ready = rows.dtype == np.float32 and rows.flags.c_contiguous and rows.flags.aligned
    parts = max(1, min(_crew().workers + 1, rows.size // SHARE))
    share = -(-len(rows) // parts)
    step = max(1, share if ready else SHARE // len(query))

    def scan(first: int) -> None:
        for start in range(first, min(first + share, len(rows)), step):
            part = slice(start, min(start + step, first + share))
            block = rows[part] if ready else np.array(rows[part], np.float32, order="C")
            _kernels.active.cosines(block, query, scores[part])

    others = [_crew().submit(scan, part * share) for part in range(1, parts)]
    scan(0)
    for other in others:
        other.result()
    return scores


class _Best:
    """The `count` best rows so far for each of several queries."""

    def __init__(self, queries: int, count: int) -> None:
        self.scores = np.full((queries, count), -np.inf, np.float32)
        self.rows = np.full((queries, count), -1, np.int64)

    def offer(self, scores: Array, first_row: int) -> None:
        _kernels.active.keep_best(scores, first_row, self.scores, self.rows)

    def ranked(self) -> list[list[tuple[int, float]]]:
        return [
            sorted((pair for pair in zip(rows, scores, strict=True) if pair[0] >= 0), key=_rank)
            for rows, scores in zip(self.rows.tolist(), self.scores.tolist(), strict=True)
        ]


def _rank(pair: tuple[int, float]) -> tuple[float, int]:
    return -pair[1], pair[0]


def best_of(scores: Array, count: int) -> list[tuple[int, float]]:
    """The rows with the highest scores, best first. Of equal scores the earlier row leads."""
    if count > 256:
        rows = np.argsort(-scores, kind="stable")[:count]
        rows = rows[~np.isnan(scores[rows])]
        return list(zip(rows.tolist(), scores[rows].tolist(), strict=True))
    best = _Best(1, count)
    best.offer(scores[None], 0)
    return best.ranked()[0]


def best_of_each(
    rows: Array, score: Scorer, queries: int, count: int
) -> list[list[tuple[int, float]]]:
    """`best_of` for many queries, through matrix products on blocks of bounded size."""
    ranked = []
    for first in range(0, queries, QUERY_BLOCK):
        height = min(QUERY_BLOCK, queries - first)
        best = _Best(height, max(1, min(count, len(rows))))
        step = max(1, SCORE_BLOCK // max(height, rows.shape[1]))
        for start in range(0, len(rows), step):
            units = unit_rows(np.asarray(rows[start : start + step], np.float32))
            best.offer(score(slice(first, first + height), units), start)
        ranked += best.ranked()
    return ranked


def by_cosine(units: Array) -> Scorer:
    return lambda queries, rows: units[queries] @ rows.T


def cosmul(positive: list[Array], negative: list[Array]) -> Array:
    """3CosMul (Levy and Goldberg, 2014), from each term's cosines."""
    above, below = (math.prod((1 + term) / 2 for term in side) for side in (positive, negative))
    return np.asarray(above / (below + 1e-6), np.float32)
