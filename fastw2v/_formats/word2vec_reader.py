"""Reads word2vec's text and binary formats, GloVe's headerless text and fastText's `.vec`."""

import logging
import re
import warnings
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fastw2v._advice import Advice, advised
from fastw2v._files.kinds import HEADER, NUMBER, Kind, trailing_numbers
from fastw2v._files.locations import Member, name_of
from fastw2v._files.reading import OpenFile, reading
from fastw2v._files.text import OTHER_ENCODING, decoded, undecodable
from fastw2v._formats._rows import parse_binary, parse_text
from fastw2v._threads import Crew, helper_count
from fastw2v._types import Array, File

logger = logging.getLogger("fastw2v.models.keyedvectors")

MAX_DIMENSIONS = 1 << 20
LONGEST_KEY = 1 << 20
ROWS_SAMPLED = 20
FIRST_BLOCK = 1 << 16
DECIMAL_FIELD = re.compile(r"\s[-+]?\d*\.\d+(e[-+]?\d+)?(\s|$)")
BAD_KEY = Advice(
    "Name the right encoding=, or pass unicode_errors='replace'.",
    "Name the right --encoding, or add --unicode-errors replace.",
)
NO_HEADER = Advice(
    "If line 1 is a vector, pass no_header=True.", "If line 1 is a vector, add --format headerless."
)
WHICH_FORMAT = Advice("Check binary=, no_header= and encoding=.", "Check --format and --encoding.")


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


def _width(line: bytes) -> int:
    return sum(1 for _ in trailing_numbers(line))


def _first(rows: int) -> Advice:
    start = f"To read the first {rows:,} rows,"
    return Advice(f"{start} pass limit={rows}.", f"{start} add --limit {rows}.")


class VectorReader:
    """One pass over one file. Rows go straight into the matrix, a small block at a time."""

    def __init__(
        self,
        file: File | Member,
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
        self.limited = False  # whether the user's limit ends the reading
        self.grown = bytearray()  # which, unlike an array, can grow without a copy
        self.keys: list[str] = []
        self.repaired: set[int] = set()

    def read(self, no_header: bool, limit: int | None, dtype: Any) -> Vectors:
        if self.binary and no_header:
            raise ValueError("a binary file cannot be read without its header; drop no_header")
        if np.dtype(dtype).kind != "f":
            raise ValueError(f"datatype must be a floating-point type, not {dtype}")
        with reading(self.file) as source, Crew(helper_count()) as crew:
            usual = Kind.BINARY if self.binary else Kind.TEXT
            wanted = f"in word2vec's {'binary' if self.binary else 'text'} format"
            source.require(wanted, usual, Kind.OTHER)
            blocks = self._blocks(source)
            head = self._read_header(blocks, no_header)
            most = min(n for n in (self.claimed, limit, 1 << 62) if n is not None)
            self.limited = most == limit
            matrix = np.empty((self._rows_vouched_for(most, source.size), self.dimensions), dtype)
            rest = chain([head], blocks)
            pieces = self._binary(rest) if self.binary else self._text(rest, crew, matrix.dtype)
            self._fill(matrix, pieces, most)
        if not self.binary:
            self._check_width(head)
        if self.grown:
            matrix = np.frombuffer(self.grown, matrix.dtype).reshape(-1, self.dimensions)
        return self._without_repeats(matrix)

    def _blocks(self, source: OpenFile) -> Iterator[bytes]:
        if self.binary:
            return iter(lambda: source.read(self.block_size), b"")
        # The parser takes bytes, and only keys are decoded. Any bytes survive this round trip.
        encoding, errors = "utf-8", "surrogateescape"
        if source.is_text or not "\n ".encode(self.encoding).endswith(b"\n "):  # such as UTF-16
            encoding, errors, self.encoding = self.encoding, "strict", "utf-8"
        texts = decoded(source, encoding, errors, True, lambda: self.block_size)
        return (text.encode("utf-8", "surrogateescape") for text in texts)

    def _read_header(self, blocks: Iterator[bytes], no_header: bool) -> bytes:
        """Learn the shape, and return the bytes that were read past the header."""
        start, blank = bytearray(), True
        for block in blocks:
            start += block
            if b"\n" in (block.lstrip() if blank else block):
                break
            blank = blank and block.isspace()
            self._check_row_length(len(start), MAX_DIMENSIONS)
        head = bytes(start)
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
            problem = f"the header gives {self.dimensions} dimensions, not 1 to {MAX_DIMENSIONS:,}"
            raise advised(ValueError(f"{self.name}, line 1: {problem}."), NO_HEADER)
        return head

    def _usual_width(self, head: bytes) -> int:
        """The number of values in the first rows. A few keys may end in a number themselves."""
        lines = [line for line in head.split(b"\n")[:-1] if line.strip()][:ROWS_SAMPLED] or [head]
        if HEADER.match(head) and len(lines[-1].split()) > 2:
            advice = Advice("Drop no_header=True.", "Leave out --format.")
            raise advised(ValueError(f"{self.name}, line 1 is a header."), advice)
        if not (width := Counter(map(_width, lines)).most_common(1)[0][0]):
            problem = f"{lines[0][:30]!r} is neither a header nor a key with numbers"
            raise advised(ValueError(f"{self.name}, line 1: {problem}."), OTHER_ENCODING)
        return width

    def _rows_vouched_for(self, wanted: int, size: int) -> int:
        """How many rows to allocate at once. Unless the file could hold them, they must arrive."""
        fits = wanted * self.dimensions * (4 if self.binary else 2) <= size
        return wanted if fits and self.claimed is not None and self.only is None else 0

    def _check_row_length(self, length: int, dimensions: int) -> None:
        if length > LONGEST_KEY + 64 * dimensions:
            raise ValueError(f"{self.name}: the row after {self.rows:,} others never ends")

    def _fill(
        self, matrix: Array, pieces: Iterable[tuple[list[bytes], Array, Any]], wanted: int
    ) -> None:
        for keys, rows, places in pieces:
            taken = min(len(keys), wanted - self.rows)
            if keys[taken:] == [b"<unk>"] and not self.limited and wanted == self.claimed:
                taken, wanted = taken + 1, wanted + 1  # GloVe's header leaves this row out
            self.rows += taken
            self._store(matrix, keys[:taken], rows[:taken], places)
            self.block_size = min(
                max(matrix.nbytes >> 8, len(self.grown) >> 8, FIRST_BLOCK), 1 << 20
            )
            if self.limited and self.rows == wanted:
                return
            if taken < len(keys):
                problem = f"more rows follow the {wanted:,} that the header promises"
                error = ValueError(f"{self._place(places[taken])}: {problem}.")
                raise advised(error, self._miscounted(wanted))
        if self.claimed is not None and self.rows < wanted:
            problem = f"ends after {self.rows:,} of the {self.claimed:,} rows that its header"
            short = EOFError(f"{self.name} {problem} promises: it is cut short, or miscounted.")
            raise advised(short, self._miscounted(self.rows))

    def _miscounted(self, rows: int) -> Advice:
        if self.dimensions == 1 and not self.binary:
            return NO_HEADER
        return _first(rows) if rows else WHICH_FORMAT

    def _place(self, number: int) -> str:
        return f"{self.name}, {'row' if self.binary else 'line'} {number}"

    def _store(self, matrix: Array, raw: list[bytes], rows: Array, places: Any) -> None:
        keys, repaired = self._decode(raw, places)
        if self.only is not None:
            kept = [at for at, key in enumerate(keys) if key in self.only]
            repaired = {new for new, at in enumerate(kept) if at in repaired}
            keys, rows = [keys[at] for at in kept], rows[kept]
        start, end = len(self.keys), len(self.keys) + len(keys)
        if end <= len(matrix):
            matrix[start:end] = rows
        else:  # the file's size did not say how many rows would come
            self.grown = self.grown or bytearray(matrix[:start].tobytes())
            self.grown += rows.astype(matrix.dtype, copy=False).tobytes()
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
                    raise undecodable(error, self._place(places[at]), BAD_KEY) from None
                repaired.add(at)
        return [key.decode(encoding, self.errors) for key in raw], repaired

    def _binary(self, blocks: Iterable[bytes]) -> Iterator[tuple[list[bytes], Array, Any]]:
        rest, row = b"", 1
        for block in chain(filter(None, blocks), [b""]):
            rest += block
            rows = np.empty((len(rest) // (4 * self.dimensions), self.dimensions), np.float32)
            keys, used = parse_binary(rest, rows, last=not block)
            yield keys, rows.view("<f4"), range(row, row + len(keys))
            rest, row = rest[used:], row + len(keys)
            self._check_row_length(len(rest), self.dimensions)
        if rest.strip() and self.rows == self.claimed:
            problem = f"{len(rest):,} bytes follow the last row, so the header's shape is wrong"
            raise ValueError(f"{self._place(row)}: {problem}, or a key holds a space")

    def _whole_lines(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Blocks that end in a line end. Only the file's last line may lack one."""
        rest = bytearray()
        for block in blocks:
            if cut := block.rfind(b"\n") + 1:
                yield bytes(rest) + memoryview(block)[:cut]
                rest.clear()
            rest += block[cut:]
            self._check_row_length(len(rest), self.dimensions)
        yield bytes(rest)

    def _text(
        self, blocks: Iterable[bytes], crew: Crew, dtype: Any
    ) -> Iterator[tuple[list[bytes], Array, Any]]:
        def parse(block: bytes) -> tuple[bytes, int, Array, list[bytes], Array, int]:
            lines = block if block.endswith(b"\n") else block + b"\n"
            breaks = lines.count(b"\n")
            room = min(breaks, len(block) // (2 * self.dimensions) + 1)
            rows = np.empty((room, self.dimensions), "f4" if dtype == np.float32 else "f8")
            return block, breaks, rows, *parse_text(lines, rows)

        for block, breaks, rows, keys, lines, bad in crew.stream(
            parse, self._whole_lines(blocks), 1
        ):
            if keys and self.claimed is not None and not block[-1:].isspace():
                raise self._unfinished()
            yield keys, rows, lines + self.line
            if bad >= 0:
                raise self._bad_line(block.split(b"\n")[bad], self.line + bad, breaks == 1)
            self.line += breaks

    def _unfinished(self) -> EOFError:
        problem = "the last line has no end, so its last number may be cut. If the file is whole"
        error = EOFError(f"{self._place(self.line)}: {problem}, add a line break to it.")
        return advised(error, _first(self.rows)) if self.rows else error

    def _bad_line(self, line: bytes, number: int, last: bool) -> Exception:
        problem = (
            f"{self._place(number)}: expected a key and {self.dimensions} numbers, but "
            f"{line[:40]!r} ends in {_width(line)} that fit."
        )
        if number <= 2 or re.search(rb"[\x00-\x08\x0e-\x1f]", line):
            return advised(ValueError(problem), WHICH_FORMAT)
        if last and self.claimed is not None:
            return advised(EOFError(f"{problem} The file may be cut short."), _first(self.rows))
        return ValueError(problem)

    def _check_width(self, head: bytes) -> None:
        """Keys may hold spaces, so a header that gives too few dimensions would go unnoticed."""
        first_row = list(trailing_numbers(head.lstrip().partition(b"\n")[0]))
        integers = any(value.lstrip("+-").isdigit() for value in first_row[: self.dimensions])
        spaced = [key for key in self.keys if " " in key or "\t" in key]
        if 2 * sum(ends_in_value(key, integers) for key in spaced) > len(self.keys):
            raise ValueError(
                f"{self.name}: most rows hold more than the {self.dimensions} values that line 1 "
                f"gives, such as that of {spaced[0][:40]!r}. Correct that line."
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
        return Vectors(keys, index, matrix[: len(keys)])
