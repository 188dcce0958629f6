"""Writes word2vec's text and binary formats."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO, NamedTuple, NoReturn

import numpy as np

from fastw2v._checks import whole_number
from fastw2v._files.writing import check_distinct, writing, writing_lines
from fastw2v._formats._rows import format_rows
from fastw2v._formats.word2vec_reader import LONGEST_KEY, ROWS_SAMPLED, ends_in_value
from fastw2v._threads import Crew, helper_count
from fastw2v._types import Array, File, Key

BLOCK_VALUES = 1 << 16


def encode_keys(keys: Sequence[Key], prefix: str, binary: bool, headed: bool) -> list[bytes]:
    """The keys as UTF-8. Any that would not be read back as written is refused."""

    def refuse(name: str, reason: str) -> NoReturn:
        raise ValueError(
            f"the key {name[:80]!r} {reason}, which word2vec's {'binary' if binary else 'text'} "
            "format cannot store. Use save(), whose native format keeps any key."
        )

    names = [f"{prefix}{key!s}" for key in keys] if prefix else list(map(str, keys))
    joined = "".join(names)
    forbidden = {"\n": "a line break", "\r": "a line break"} | ({" ": "a space"} if binary else {})
    for character, what in forbidden.items():
        if character in joined:
            refuse(next(name for name in names if character in name), f"holds {what}")
    if len(set(names)) < len(names):
        refuse(Counter(names).most_common(1)[0][0], "is spelt like another key")
    if not binary and (" " in joined or "\t" in joined):
        numbered = list(filter(ends_in_value, names))
        if 2 * len(numbered) > len(names):
            refuse(numbered[0], "ends in a decimal number, as most keys here do")
        # Without a header, the reader learns the width from the first rows.
        numbered = [name for name in names[:ROWS_SAMPLED] if ends_in_value(name, True)]
        if not headed and 2 * len(numbered) >= len(names[:ROWS_SAMPLED]):
            refuse(numbered[0], "ends in a number, in a file with no header")
    try:
        encoded = list(map(str.encode, names))
    except UnicodeEncodeError as error:
        refuse(error.object, "is not valid Unicode")
    if len(longest := max(encoded, key=len, default=b"")) > LONGEST_KEY:
        refuse(longest.decode(), f"is longer than {LONGEST_KEY:,} bytes")
    return encoded


def write_rows(
    stream: IO[bytes], keys: list[bytes], matrix: Array, order: Array, binary: bool
) -> None:
    """Write keys[i] with matrix[order[i]]."""
    step = max(1, BLOCK_VALUES // matrix.shape[1])
    dtype = np.float64 if matrix.dtype == np.float64 and not binary else np.float32

    def block(start: int) -> bytes:
        rows = np.ascontiguousarray(matrix[order[start : start + step]], dtype)
        return format_rows(keys[start : start + step], rows, binary)

    starts = range(0, len(keys), step)
    with Crew(helper_count()) as crew:
        for data in map(block, starts) if binary else crew.stream(block, starts):
            stream.write(data)


class Layout(NamedTuple):
    """`save_word2vec_format` describes these."""

    total_vec: int | None = None
    write_header: bool = True
    prefix: str = ""
    append: bool = False


def write_vectors(
    file: File,
    keys: list[Key],
    matrix: Array,
    order: Array,
    binary: bool,
    count_file: File | None,
    counts: Array,
    layout: Layout | None = None,
) -> None:
    """`order` gives each key's row in `matrix` and `counts`."""
    total, header, prefix, append = layout or Layout()
    spelt = encode_keys(keys, prefix, binary, header or append)
    total = len(keys) if total is None else whole_number("total_vec", total, len(keys))
    check_distinct([file, count_file])
    with ExitStack() as files:
        if count_file is not None:
            values = (str(value).encode() for value in counts[order].tolist())
            lines = (b"%b %b\n" % line for line in zip(spelt, values, strict=True))
            files.enter_context(writing_lines(count_file, append)).write(b"".join(lines))
        stream = files.enter_context((writing if binary else writing_lines)(file, append))
        if header:
            stream.write(b"%d %d\n" % (total, matrix.shape[1]))
        write_rows(stream, spelt, matrix, order, binary)
