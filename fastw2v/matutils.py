"""Helpers for dense vectors, under gensim's names."""

from typing import Any

import numpy as np

from fastw2v._types import Array

__all__ = ["argsort", "unitvec"]

_ORDERS = {"l1": 1, "l2": 2, "unique": 0}


def unitvec(vec: Any, norm: str = "l2", return_norm: bool = False) -> Any:
    """Scale a vector to length 1 in the norm "l2", "l1" or "unique". Zeros stay zeros.

    Parameters
    ----------
    vec : ndarray
    norm : {"l2", "l1", "unique"}
    return_norm : bool
        Also return the length that it had.

    Returns
    -------
    ndarray, or (ndarray, float)
    """
    if norm not in _ORDERS:
        raise ValueError(f"norm must be one of {list(_ORDERS)}, not {norm!r}")
    if not isinstance(vec, np.ndarray):
        raise TypeError(f"unitvec takes a dense NumPy array, not {type(vec).__name__}")
    length = float(np.linalg.norm(vec.ravel().astype(np.float64), _ORDERS[norm])) or 1.0
    return (vec / length, length) if return_norm else vec / length


def argsort(x: Any, topn: int | None = None, reverse: bool = False) -> Array:
    """The indices of the `topn` smallest values in order, or with `reverse` the largest.

    Parameters
    ----------
    x : array
    topn : int, optional
        By default, all.
    reverse : bool

    Returns
    -------
    ndarray of int
    """
    values = np.asarray(x)
    if reverse:
        values = ~values if values.dtype.kind in "biu" else -values
    if topn is None or topn >= values.size:
        return np.argsort(values, kind="stable")
    first = np.argpartition(values, max(topn, 0))[: max(topn, 0)]
    return first[np.argsort(values[first], kind="stable")]
