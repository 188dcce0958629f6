"""Files of `key count` lines, as word2vec.c's -save-vocab and gensim's fvocab write."""

import re
from collections.abc import Iterator

from fastw2v._files.locations import name_of
from fastw2v._files.text import BOM, text_lines
from fastw2v._types import File

LINE = re.compile(r"(.*)[ \t](\d{1,18})[ \t\r]*")


def read_counts(file: File, encoding: str, errors: str = "strict") -> Iterator[tuple[str, int]]:
    for number, line in text_lines(file, encoding, errors, has_keys=True):
        if not (match := LINE.fullmatch(line)):
            raise ValueError(f"{name_of(file)}, line {number}: {line[:40]!r} is not 'key count'")
        yield match[1], int(match[2])


def counts_of(keys: list[str], file: File, encoding: str, errors: str) -> list[int]:
    """Each key's count. Of equal keys, the first wins."""
    lines = list(read_counts(file, encoding, errors))
    if lines and keys[:1] == [BOM + lines[0][0]]:  # its mark was taken for the file's
        lines[0] = keys[0], lines[0][1]
    counts = dict(reversed(lines))
    try:
        return [counts[key] for key in keys]
    except KeyError as error:
        raise ValueError(f"{name_of(file)} has no count for the key {error}") from None
