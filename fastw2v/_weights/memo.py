"""Tables kept between calls, so that a call on one sentence does not cost a whole vocabulary."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

T = TypeVar("T")


class Memo:
    """Keeps each function's latest result. Arrays are compared by content, as users edit them."""

    def __init__(self) -> None:
        self._latest: dict[object, tuple[list[Any], list[Any], Any]] = {}

    def __call__(self, function: Callable[..., T], *arguments: Any) -> T:
        key = [(a.dtype, a.tobytes()) if isinstance(a, np.ndarray) else a for a in arguments]
        latest = self._latest.get(function)
        if latest is None or latest[0] != key:
            # An object array's bytes are addresses, which stay unique while a copy is held.
            held = [a.copy() for a in arguments if isinstance(a, np.ndarray) and a.dtype.hasobject]
            latest = self._latest[function] = key, held, function(*arguments)
        return cast(T, latest[2])
