"""A bounded buffer for what is read once and needed again each epoch."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Generic, TypeVar

T = TypeVar("T")

MEMORY_BUDGET = 256 << 20


class Spool(Generic[T]):
    """Keeps items in memory up to the budget, and beyond it in a temporary file with no name."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(MEMORY_BUDGET)  # noqa: SIM115
        self._count = 0

    def record(self, items: Iterable[T]) -> Iterator[T]:
        """Pass the items on, and keep a copy of each."""
        for item in items:
            try:
                pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()
            except OSError as error:
                raise OSError(
                    error.errno,
                    f"cannot cache the encoded corpus in {tempfile.gettempdir()}: "
                    f"{error.strerror}. It needs 4 bytes a token and 8 a sentence; free some "
                    "space, or set TMPDIR to a larger disk.",
                ) from error
            self._count += 1
            yield item

    def __iter__(self) -> Iterator[T]:
        position = 0
        for _ in range(self._count):
            self._file.seek(position)
            item = pickle.load(self._file)
            position = self._file.tell()
            yield item

    def close(self) -> None:
        with suppress(OSError):  # a full disk fails the last flush too
            self._file.close()
