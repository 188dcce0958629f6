"""Two spaces side by side: the rotation from one into the other, and what it leaves different."""

import numpy as np

from fastw2v._arrays import grown
from fastw2v._corpus.lexicons import rows_in
from fastw2v._types import Array
from fastw2v._vectors.search import row_norms, unit_rows
from fastw2v._vectors.store import VectorStore, index_of


def shared_rows(own: VectorStore, other: VectorStore) -> tuple[Array, Array]:
    """Each side's rows for the keys that both have."""
    ours, theirs = own._filled_matrix(), other._filled_matrix()
    if ours.shape[1] != theirs.shape[1]:
        raise ValueError(f"the vectors have sizes {ours.shape[1]} and {theirs.shape[1]}")
    index = index_of(other.index_to_key[: len(theirs)])
    found = rows_in(index)(own.index_to_key[: len(ours)])
    rows = np.flatnonzero(found >= 0)
    rows = rows[np.isfinite(row_norms(ours)[rows] + row_norms(theirs)[found[rows]])]
    if len(rows) < ours.shape[1]:  # any vectors could then be turned to fit closely
        raise ValueError(
            f"the two share {len(rows)} keys, but a rotation of size {ours.shape[1]} needs at "
            "least as many keys as that"
        )
    return rows, found[rows]


def rotation(own: Array, other: Array) -> Array:
    """The orthogonal matrix that brings the rows' directions nearest (Schönemann, 1966)."""
    from scipy.linalg import orthogonal_procrustes

    units = (unit_rows(np.asarray(side, np.float32)) for side in (own, other))
    matrix: Array = orthogonal_procrustes(*units)[0]
    return matrix


def counts_of(store: VectorStore) -> Array:
    counts = store._attributes().get("count")
    if counts is None or np.array_equal(counts, np.arange(len(store), 0, -1)):
        raise ValueError("min_count needs each key's count, and a vector file has only their order")
    return grown(counts, len(store))
