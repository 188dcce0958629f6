"""A bounded buffer for what is made once and needed again each epoch."""

import pickle
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from threading import Lock
from typing import Generic, TypeVar, cast

T = TypeVar("T")

MEMORY_BUDGET = 256 << 20
CORPUS = "encoded corpus (4 bytes a token and 8 a sentence)"


class Spool(Generic[T]):
    """Keeps items in memory up to the budget, and beyond it in a temporary file with no name."""

    def __init__(self, budget: int | None = None, contents: str = CORPUS) -> None:
        self._file = tempfile.SpooledTemporaryFile(budget or MEMORY_BUDGET)  # noqa: SIM115
        self._contents = contents
        self._starts = array("q")
        self._reading = Lock()

    def record(self, items: Iterable[T]) -> Iterator[T]:
        """Pass the items on, and keep a copy of each. All of them must come before any is read."""
        for item in items:
            start = self._file.tell()
            try:
                pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()
            except OSError as error:
                raise OSError(
                    error.errno,
                    f"cannot cache the {self._contents} in {tempfile.gettempdir()}: "
                    f"{error.strerror}. Free some space, or set TMPDIR to a larger disk.",
                ) from error
            self._starts.append(start)
            yield item

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, number: int) -> T:
        with self._reading:
            self._file.seek(self._starts[number])
            return cast(T, pickle.load(self._file))

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))

    def close(self) -> None:
        with suppress(OSError):  # a full disk fails the last flush too
            self._file.close()
