"""The two dicts that phrase models show to users."""

from collections.abc import Callable
from typing import Any, NoReturn

from fastw2v._corpus._joining import Sieve


def _forgetting(method: Callable[..., Any]) -> Any:
    def wrapper(self: "Scores", *arguments: Any, **options: Any) -> Any:
        self._sieved = None
        return method(self, *arguments, **options)

    return wrapper


class Scores(dict[str, float]):
    """Phrases and their scores, with a sieve that is made again after any addition."""

    _sieved: tuple[frozenset[str], Sieve] | None = None

    def sieve(self, connectors: frozenset[str]) -> Sieve:
        sieved = self._sieved
        if sieved is None or (sieved[0] is not connectors and sieved[0] != connectors):
            sieved = self._sieved = connectors, Sieve([*self, *connectors])
        return sieved[1]

    __setitem__ = _forgetting(dict.__setitem__)
    __ior__ = _forgetting(dict.__ior__)
    setdefault = _forgetting(dict.setdefault)
    update = _forgetting(dict.update)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scores, (dict(self),)


class ReadOnlyCounts(dict[str, int]):
    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("vocab is read-only; edit phrasegrams after freeze(), or copy it by dict()")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
