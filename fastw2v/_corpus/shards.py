"""Dividing text files among processes."""

import io
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import IO, Any, cast

from fastw2v._corpus.batches import Encoded, batches
from fastw2v._corpus.lexicons import Convert
from fastw2v._corpus.readers import MAX_WORDS_IN_BATCH, TextReader
from fastw2v._files.locations import name_of, regular_file
from fastw2v._files.reading import plain_size
from fastw2v._types import File, Location

REACH = 1 << 16  # bytes within which a cut waits for a line end, before it takes a space
DEALT = 1000  # tokens that a process takes in its turn, from text that cannot be cut


def _can_be_cut(file: Any, encoding: str) -> bool:
    return plain_size(file) > 0 and "\n ".encode(encoding).endswith(b"\n ")


def mark_of(file: Any) -> object:
    """Enough to tell that two processes were given different files."""
    if (path := regular_file(file)) is None:
        return name_of(file)
    with open(path, "rb") as stream:
        return (
            f"{os.path.getsize(path)} bytes, starting with CRC {zlib.crc32(stream.read(256)):08x}"
        )


class Shard(io.RawIOBase):
    """Part `rank` of `size` of a file, from one line end or space to another."""

    def __init__(self, path: Location, rank: int, size: int) -> None:
        self.name = f"{os.fspath(path)}, part {rank + 1} of {size}"
        path = cast(str, regular_file(path))
        self._file: IO[bytes] = open(path, "rb", buffering=0)  # noqa: SIM115
        total = os.path.getsize(path)
        self._end = self._cut(total * (rank + 1) // size)
        self._file.seek(self._cut(total * rank // size))

    def _cut(self, position: int) -> int:
        self._file.seek(position)
        while position and (block := self._file.read(REACH)):
            if found := block.find(b"\n") + 1 or block.find(b"\r") + 1 or block.find(b" ") + 1:
                return position + found
            position += len(block)
        return position

    def read(self, size: int = -1) -> bytes:
        left = max(self._end - self._file.tell(), 0)
        return self._file.read(left if size < 0 else min(size, left))

    def close(self) -> None:
        self._file.close()


class TextFiles(TextReader):
    """One process's share of some files. If they cannot be cut, all read them and take turns."""

    def __init__(self, sources: Sequence[File], encoding: str, rank: int, size: int) -> None:
        super().__init__(MAX_WORDS_IN_BATCH, encoding)
        self.sources, self.rank, self.size = sources, rank, size
        self._cuts = size > 1 and all(_can_be_cut(file, encoding) for file in sources)

    def _files(self) -> Iterable[File]:
        return self.sources

    def _blocks(self, file: Any) -> Iterator[str]:
        with Shard(file, self.rank, self.size) if self._cuts else nullcontext(file) as part:
            yield from super()._blocks(part)

    def _runs(self, convert: Convert, workers: int) -> Iterator[Encoded]:
        runs = super()._runs(convert, workers)
        if self._cuts or self.size == 1:
            return runs
        return dealt(runs, self.rank, self.size)


def dealt(runs: Iterable[Encoded], rank: int, size: int) -> Iterator[Encoded]:
    """One process's turns at runs that all of them read."""
    return islice(batches(runs, lambda _: DEALT), rank, None, size)
