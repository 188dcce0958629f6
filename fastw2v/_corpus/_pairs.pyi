from collections.abc import Callable, Iterable
from typing import Any

from fastw2v._types import Array

def list_pairs(ids: Array, ends: Array, connects: Array, heads: dict[int, int]) -> Array: ...
def join_phrases(
    sentence: Iterable[str],
    judge: dict[str, float] | Callable[[str, str, list[str]], Any],
    connectors: frozenset[str],
    delimiter: str,
    threshold: float,
    scores: dict[int, float] | None = None,
) -> list[str]: ...
