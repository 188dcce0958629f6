"""Explicit pairs as a corpus."""

from typing import Any

import numpy as np

from fastw2v._corpus.batches import Encoded, joined
from fastw2v._corpus.coded import in_order_met
from fastw2v._corpus.lexicons import adding_to
from fastw2v._corpus.sources import Coded, IdMatrix
from fastw2v._corpus.vocabulary import keep_thresholds
from fastw2v._inputs import log_missing, token_list
from fastw2v._types import Array, Key


class Pairs(Coded):
    """A corpus in which each input predicts its own output, and nothing else.

    It suits the edges of a graph, side information and global context. `window` and `sg` do not
    apply to it. Both columns share one vocabulary. For an edge that points both ways, give two
    pairs. A pair with a missing value is skipped.

    Parameters
    ----------
    inputs, outputs : list, array or column of keys
        They must be equally long.
    weights : list, array or column of numbers, optional
        How often each pair trains, relative to the others. A pair of the mean weight trains once
        an epoch.

    Examples
    --------
    >>> edges = Pairs(["tea", "tea", "milk"], ["milk", "sugar", "tea"], weights=[3, 1, 2])
    >>> model = Word2Vec(edges, min_count=1, sample=0)
    """

    holds_pairs = True

    def __init__(self, inputs: Any, outputs: Any, weights: Any = None) -> None:
        index: dict[Key, int] = {None: 0}
        columns = _codes(inputs, "inputs", index), _codes(outputs, "outputs", index)
        if len(columns[0]) != len(columns[1]):
            raise ValueError(f"there are {len(columns[0])} inputs, but {len(columns[1])} outputs")
        pairs, weights = np.column_stack(columns), _checked(weights, len(columns[0]))
        complete = pairs.all(1) & ~np.isnan(weights)
        log_missing(int((~complete).sum()))
        if not (kept := np.flatnonzero(complete & (weights > 0))).size:
            raise ValueError("there is no pair with two keys and a weight above 0")
        # A heavy pair is repeated, since one large step could overshoot. Its copies, and the pairs
        # of a table that is sorted by input, must not come in a row.
        shares = weights[kept] / weights[kept].mean()
        copies = np.ceil(shares - 1e-9).clip(1).astype(np.int64)
        order = np.random.default_rng(0).permutation(np.arange(len(kept)).repeat(copies))
        chances = keep_thresholds(np.minimum(shares / copies, 1))[order]
        keys, codes = in_order_met(list(index), pairs[kept[order]].ravel())
        ends = np.arange(1, len(order) + 1, dtype=np.int64)
        super().__init__(keys, Encoded(codes, 2 * ends, Encoded(chances, ends)))


def _codes(column: Any, name: str, index: dict[Key, int]) -> Array:
    values = np.asarray(column) if hasattr(column, "__array__") else np.empty(0)
    if values.size and values.ndim == 1 and values.dtype.kind in "iu" and not np.ma.isMA(column):
        runs = IdMatrix(values[:, None]).runs(lambda new: adding_to(index)(list(map(int, new))))
        return joined(list(runs)).ids
    try:
        return adding_to(index)(token_list(column, name))
    except TypeError as error:
        if "unhashable" not in str(error):
            raise
        raise TypeError(f"{name} must hold one key for each pair ({error})") from None


def _checked(weights: Any, count: int) -> Array:
    if weights is None:
        return np.ones(count)
    values = np.asarray(weights if hasattr(weights, "__array__") else list(weights), float)
    if values.shape != (count,):
        raise ValueError(f"{count} pairs need as many weights, not shape {values.shape}")
    if (wrong := (values < 0) | np.isinf(values)).any():
        raise ValueError(f"weights must be finite and 0 or more, not {values[wrong][0]}")
    return values
