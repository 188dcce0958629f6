"""Reads word2vec's text and binary formats, GloVe's headerless text and fastText's `.vec`."""

import codecs
import logging
import math
import os
import re
import warnings
from collections import Counter
from collections.abc import Container, Generator, Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain, takewhile
from typing import Any, NamedTuple

import numpy as np

from fastw2v._files import (
    BOM,
    explain_decoding,
    is_plain,
    name_of,
    read_block,
    reading,
    text_blocks,
    text_lines,
)
from fastw2v._formats._rows import parse_binary, parse_text
from fastw2v._threads import Crew, helper_count
from fastw2v._types import Array, File

logger = logging.getLogger("fastw2v.models.keyedvectors")

MAX_DIMENSIONS = 1 << 20
LONGEST_KEY = 1 << 20
ROWS_SAMPLED = 20
FIRST_BLOCK = 1 << 16
NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE | re.ASCII)
DECIMAL_FIELD = re.compile(r"\s[-+]?\d*\.\d+(e[-+]?\d+)?(\s|$)")
HEADER = re.compile(rb"\s*(\d{1,19})[ \t]+(\d{1,19})[ \t\r]*(\n|\Z)")


class Vectors(NamedTuple):
    keys: list[str]
    key_to_index: dict[str, int]
    matrix: Array


def ends_in_value(key: str, integers_too: bool = False) -> bool:
    """Whether a key looks like a shorter key and one more of its row's values."""
    fields = key.rsplit(None, 1)
    if len(fields) < 2 or not NUMBER.fullmatch(fields[1]):
        return False
    return integers_too or not fields[1].lstrip("+-").isdigit()


def _trailing_numbers(line: bytes) -> list[str]:
    """The numbers that end a line, from the last one back. The first field is always a key."""
    return list(takewhile(NUMBER.fullmatch, (f.decode("latin1") for f in line.split()[:0:-1])))


class VectorReader:
    """One pass over one file. Rows go straight into the matrix, a small block at a time."""

    def __init__(
        self,
        file: File,
        binary: bool,
        encoding: str,
        errors: str,
        only: Container[str] | None = None,
    ) -> None:
        self.only = only  # the keys to keep, if not all
        self.rows = 0  # read so far
        self.file, self.name = file, name_of(file)
        self.binary, self.encoding, self.errors = binary, encoding, errors
        self.block_size = FIRST_BLOCK
        self.claimed: int | None = None  # rows, according to the header
        self.dimensions = 0
        self.line = 1  # of the next unread byte
        self.keys: list[str] = []
        self.repaired: set[int] = set()

    def read(self, no_header: bool, limit: int | None, dtype: Any) -> Vectors:
        if self.binary and no_header:
            raise ValueError("a binary file cannot be read without its header; drop no_header")
        if np.dtype(dtype).kind != "f":
            raise ValueError(f"datatype must be a floating-point type, not {dtype}")
        with closing(self._blocks()) as blocks, Crew(helper_count()) as crew:
            head = self._read_header(blocks, no_header)
            wanted = min(n for n in (self.claimed, limit, 1 << 62) if n is not None)
            matrix = np.empty((self._rows_vouched_for(wanted), self.dimensions), dtype)
            rest = chain([head], blocks)
            pieces = self._binary(rest) if self.binary else self._text(rest, crew, matrix.dtype)
            self._fill(matrix, pieces, wanted)
        if not self.binary:
            self._check_width(head)
        return self._without_repeats(matrix)

    def _blocks(self) -> Generator[bytes, None, None]:
        if not self.binary and "\n".encode(self.encoding).removeprefix(codecs.BOM_UTF8) != b"\n":
            encoding, self.encoding = self.encoding, "utf-8"  # such as UTF-16
            yield from (text.encode() for text in text_blocks(self.file, encoding))
            return
        with reading(self.file) as stream:
            old_mac = None
            while block := read_block(stream, self.block_size, self.name):
                if isinstance(block, str):
                    block = block.encode(self.encoding)
                if old_mac is None:
                    block = block.removeprefix(codecs.BOM_UTF8)
                    old_mac = not self.binary and b"\r" in block and b"\n" not in block
                yield block.replace(b"\r", b"\n") if old_mac else block

    def _read_header(self, blocks: Iterator[bytes], no_header: bool) -> bytes:
        """Learn the shape, and return the bytes that were read past the header."""
        head = next(blocks, b"")
        while b"\n" not in head.lstrip() and (more := next(blocks, b"")):
            head += more
            self._check_row_length(len(head), MAX_DIMENSIONS)
        if not head.strip():
            raise EOFError(f"{self.name} is empty")
        if match := None if no_header else HEADER.match(head):
            self.claimed, self.dimensions = int(match[1]), int(match[2])
            self.line += match[0].count(b"\n")
            head = head[match.end() :]
        elif self.binary:
            raise ValueError(f"{self.name}, line 1: expected 'rows dimensions', not {head[:30]!r}")
        else:
            self.dimensions = self._usual_width(head)
        if not 0 < self.dimensions <= MAX_DIMENSIONS:
            raise ValueError(
                f"{self.name}, line 1: the header gives {self.dimensions} dimensions, not 1 to "
                f"{MAX_DIMENSIONS:,}. If that line is a vector, pass no_header=True."
            )
        first_line = head.lstrip().partition(b"\n")[0]
        if self.binary and len(_trailing_numbers(first_line)) == self.dimensions:
            raise ValueError(f"{self.name}, line {self.line} is text; pass binary=False")
        return head

    def _usual_width(self, head: bytes) -> int:
        """The number of values in the first rows. A few keys may end in a number themselves."""
        lines = [line for line in head.split(b"\n")[:-1] if line.strip()][:ROWS_SAMPLED] or [head]
        if HEADER.match(head) and len(lines[-1].split()) > 2:
            raise ValueError(f"{self.name}, line 1 is a header; drop no_header=True")
        width = Counter(len(_trailing_numbers(line)) for line in lines).most_common(1)[0][0]
        if not width:
            raise ValueError(
                f"{self.name}, line 1: {lines[0][:30]!r} is neither a header nor a key with "
                "numbers. Check encoding= and a compressed file's suffix; a model needs load()."
            )
        return width

    def _rows_vouched_for(self, wanted: int) -> int:
        """How many rows to allocate at once. If the file's size is unknown, they must arrive."""
        if self.claimed is None or not is_plain(self.file) or not os.path.isfile(self.name):
            return 0
        size = os.path.getsize(self.name)
        if wanted * self.dimensions * (4 if self.binary else 2) > size:
            raise EOFError(
                f"{self.name}, line 1: the header promises {self.claimed:,} rows of "
                f"{self.dimensions:,} values, which {size:,} bytes cannot hold. {self._advice()}"
            )
        return wanted if self.only is None else 0

    def _advice(self) -> str:
        if self.binary:
            return "The file is cut short, or it is text and needs binary=False."
        return "The file is cut short, or its first line is a vector and it needs no_header=True."

    def _check_row_length(self, length: int, dimensions: int) -> None:
        if length > LONGEST_KEY + 64 * dimensions:
            raise ValueError(f"{self.name}: the row after {self.rows:,} others never ends")

    def _fill(
        self, matrix: Array, pieces: Iterable[tuple[list[bytes], Array, Any]], wanted: int
    ) -> None:
        for keys, rows, places in pieces:
            taken = min(len(keys), wanted - self.rows)
            self.rows += taken
            self._store(matrix, keys[:taken], rows[:taken], places, wanted)
            self.block_size = min(max(matrix.nbytes >> 8, FIRST_BLOCK), 1 << 20)
            if self.rows == wanted != self.claimed:
                break
            if taken < len(keys):
                raise ValueError(
                    f"{self._place(places[taken])}: more rows follow the {wanted:,} that the "
                    "header promises. Correct it, or pass no_header=True if it is a vector."
                )
        if self.claimed is not None and self.rows < wanted:
            raise EOFError(
                f"{self.name} ends after {self.rows:,} of the {self.claimed:,} rows that "
                f"its header promises. {self._advice()}"
            )

    def _place(self, number: int) -> str:
        return f"{self.name}, {'row' if self.binary else 'line'} {number}"

    def _store(self, matrix: Array, raw: list[bytes], rows: Array, places: Any, most: int) -> None:
        keys, repaired = self._decode(raw, places)
        if self.only is not None:
            kept = [at for at, key in enumerate(keys) if key in self.only]
            repaired = {new for new, at in enumerate(kept) if at in repaired}
            keys, rows = [keys[at] for at in kept], rows[kept]
        start, end = len(self.keys), len(self.keys) + len(keys)
        if end > len(matrix):
            matrix.resize((min(most, math.ceil(end * 1.0625)), self.dimensions), refcheck=False)
        matrix[start:end] = rows
        self.keys += keys
        self.repaired.update(start + at for at in repaired)

    def _decode(self, raw: list[bytes], places: Any) -> tuple[list[str], set[int]]:
        """The keys, and which of them had to be repaired."""
        encoding = self.encoding
        with suppress(UnicodeDecodeError):
            return [key.decode(encoding) for key in raw], set()
        repaired = set()
        for at, key in enumerate(raw):
            try:
                key.decode(encoding)
            except UnicodeDecodeError as error:
                if self.errors == "strict":
                    advice = "Name the right encoding=, or pass unicode_errors='replace'."
                    raise explain_decoding(error, self._place(places[at]), advice) from None
                repaired.add(at)
        return [key.decode(encoding, self.errors) for key in raw], repaired

    def _binary(self, blocks: Iterable[bytes]) -> Iterator[tuple[list[bytes], Array, Any]]:
        rest, row = b"", 1
        for block in blocks:
            rest += block
            rows = np.empty((len(rest) // (4 * self.dimensions), self.dimensions), np.float32)
            keys, used = parse_binary(rest, rows)
            yield keys, rows.view("<f4"), range(row, row + len(keys))
            rest, row = rest[used:], row + len(keys)
            self._check_row_length(len(rest), self.dimensions)
        if rest.strip() and self.rows == self.claimed:
            raise ValueError(
                f"{self._place(row)}: {len(rest):,} bytes follow the last row, so the header's "
                "shape is wrong, or the file is text and needs binary=False."
            )

    def _whole_lines(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        rest = b""
        for block in blocks:
            if cut := block.rfind(b"\n") + 1:
                yield rest + memoryview(block)[:cut]
                rest = b""
            rest += block[cut:]
            self._check_row_length(len(rest), self.dimensions)
        yield rest + b"\n"

    def _text(
        self, blocks: Iterable[bytes], crew: Crew, dtype: Any
    ) -> Iterator[tuple[list[bytes], Array, Any]]:
        def parse(block: bytes) -> tuple[bytes, int, Array, list[bytes], Array, int]:
            breaks = block.count(b"\n")
            room = min(breaks, len(block) // (2 * self.dimensions) + 1)
            rows = np.empty((room, self.dimensions), "f4" if dtype == np.float32 else "f8")
            return block, breaks, rows, *parse_text(block, rows)

        for block, breaks, rows, keys, lines, bad in crew.stream(
            parse, self._whole_lines(blocks), 1
        ):
            yield keys, rows, lines + self.line
            if bad >= 0:
                raise self._bad_line(block.split(b"\n")[bad], self.line + bad, breaks == 1)
            self.line += breaks

    def _bad_line(self, line: bytes, number: int, last: bool) -> Exception:
        found = len(_trailing_numbers(line))
        problem = (
            f"{self._place(number)}: expected a key and {self.dimensions} numbers, but "
            f"{line[:40]!r} ends in {found} that fit."
        )
        if re.search(rb"[\x00-\x08\x0e-\x1f]", line) or not line.partition(b" ")[2].isascii():
            problem += " If the file is binary, pass binary=True; or check encoding=."
        elif number <= 2:
            problem += " Check that no_header matches the file."
        elif last and self.claimed is not None:
            return EOFError(f"{problem} The file may be cut short.")
        return ValueError(problem)

    def _check_width(self, head: bytes) -> None:
        """Keys may hold spaces, so a header that gives too few dimensions would go unnoticed."""
        first_row = _trailing_numbers(head.lstrip().partition(b"\n")[0])
        integers = any(value.lstrip("+-").isdigit() for value in first_row[: self.dimensions])
        spaced = [key for key in self.keys if " " in key or "\t" in key]
        if 2 * sum(ends_in_value(key, integers) for key in spaced) > len(self.keys):
            raise ValueError(
                f"{self.name}: most rows hold more than the {self.dimensions} values that line 1 "
                f"gives, such as that of {spaced[0][:40]!r}. Correct it, or check no_header."
            )
        if key := next(filter(DECIMAL_FIELD.search, spaced), None):
            warnings.warn(
                f"{self.name}: the key {key[:40]!r} holds a decimal number. Check whether its row "
                f"has more than {self.dimensions} values.",
                stacklevel=4,
            )

    def _without_repeats(self, matrix: Array) -> Vectors:
        keys = self.keys
        index = dict(zip(keys, range(len(keys)), strict=True))
        if len(index) < len(keys):
            # The first of equal keys wins, but a repaired key never displaces a valid one.
            index.clear()
            valid = (row for row in range(len(keys)) if row not in self.repaired)
            for row in chain(valid, sorted(self.repaired)):
                index.setdefault(keys[row], row)
            kept = sorted(index.values())
            logger.warning("%s: dropped %d repeated keys", self.name, len(keys) - len(kept))
            for start in range(0, len(kept), 1024):
                rows = kept[start : start + 1024]
                matrix[start : start + len(rows)] = matrix[rows]
            keys = [keys[row] for row in kept]
            index = dict(zip(keys, range(len(keys)), strict=True))
        matrix.resize((len(keys), self.dimensions), refcheck=False)
        return Vectors(keys, index, matrix)


def read_counts(file: File, keys: list[str], encoding: str, errors: str) -> Array:
    """Each key's count, from a file of `key count` lines."""
    counts: dict[str, int] = {}
    for number, line in text_lines(file, encoding, errors, dropped=""):  # a key may hold a BOM
        match = re.fullmatch(r"(.*)[ \t](\d{1,18})\s*", line)
        if not match:
            raise ValueError(f"{name_of(file)}, line {number}: {line[:40]!r} is not 'key count'")
        counts.setdefault(match[1], int(match[2]))
    if counts:
        counts.setdefault((first := next(iter(counts))).removeprefix(BOM), counts[first])
    try:
        return np.array([counts[key] for key in keys], np.int64)
    except KeyError as error:
        raise ValueError(f"{name_of(file)} has no count for the key {error}") from None
