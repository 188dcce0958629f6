from collections.abc import Callable, Iterable
from typing import Any

class Sieve:
    def __init__(self, strings: list[str]) -> None: ...

def join_phrases(
    sentence: Iterable[str],
    judge: dict[str, float] | Callable[[str, str, list[str]], Any],
    connectors: frozenset[str],
    delimiter: str,
    threshold: float,
    sieve: Sieve | None,
    scores: dict[int, float] | None,
) -> list[str]: ...
