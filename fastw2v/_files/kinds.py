"""What kind of file this is, from its first bytes. Every loader and the command ask here."""

import codecs
import re
import struct
from collections.abc import Iterator
from enum import Enum
from itertools import takewhile

from fastw2v._advice import Advice, advised

HEAD = 1 << 16  # bytes that tell the kind
FACEBOOK_MAGIC = 793712314
NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE | re.ASCII)
HEADER = re.compile(rb"\s*(\d{1,19})[ \t]+(\d{1,19})[ \t\r]*(\n|\Z)")  # of word2vec's formats


class Kind(Enum):
    NATIVE = "a model saved by fastw2v"
    PICKLE = "a pickle, as gensim saves"
    FACEBOOK = "a fastText .bin model"
    BINARY = "in word2vec's binary format"
    TEXT = "in word2vec's text format"
    PARQUET = "a Parquet table"
    JSON = "JSON"
    ZIP = "a zip archive"
    TAR = "a tar archive"
    COMPRESSED = "compressed"
    POINTER = "a Git LFS pointer, not the file that it points to"
    OTHER = "of no known kind"  # such as a corpus, or vectors with no header


def _both(advice: str) -> Advice:
    return Advice(advice, advice)


_BY_CONTENT = "As MODEL, leave out --format; it cannot be a corpus or a test set."
_LOAD = Advice("Open it with load(), such as KeyedVectors.load or Word2Vec.load.", _BY_CONTENT)
_TABLE = Advice(
    "Read its text with Texts(file, field=...), or a table of events with Sessions.",
    "Name the field that holds the text with --field, or for events use --by and --item.",
)
ADVICE = {
    Kind.PARQUET: _TABLE,
    Kind.JSON: _TABLE,
    Kind.NATIVE: _LOAD,
    Kind.PICKLE: _LOAD,
    Kind.FACEBOOK: Advice(
        "Open it with load_facebook_model or load_facebook_vectors, in fastw2v.models.fasttext.",
        _BY_CONTENT,
    ),
    Kind.BINARY: Advice("Use KeyedVectors.load_word2vec_format with binary=True.", _BY_CONTENT),
    Kind.TEXT: Advice("Use KeyedVectors.load_word2vec_format with binary=False.", _BY_CONTENT),
    Kind.OTHER: Advice(
        "For word2vec's and GloVe's vector files, use KeyedVectors.load_word2vec_format.",
        _BY_CONTENT,
    ),
    Kind.ZIP: _both("Unpack the archive that it is in."),
    Kind.TAR: _both("Unpack the archive that it is in."),
    Kind.COMPRESSED: _both("Give its name the right suffix: .gz, .bz2, .xz, .zst or .lz4."),
    Kind.POINTER: _both("Run `git lfs pull` in its repository."),
}
SIGNATURES = {
    Kind.NATIVE: rb".{4}\0\0\0\0\{",  # a header's length is below 2 ** 32
    Kind.PICKLE: rb"\x80[\x02-\x05][^\0]|ccopy_?reg\n",
    Kind.PARQUET: rb"PAR1\x15",
    Kind.JSON: rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"\n]*"\s*:',
    Kind.ZIP: rb"PK\x03\x04|PK\x05\x06",
    Kind.TAR: rb".{257}ustar(\x0000|  \0)",
    Kind.COMPRESSED: rb"\x1f\x8b\x08|BZh\d1AY&SY|\xfd7zXZ\0|\x28\xb5\x2f\xfd|\x04\x22\x4d\x18",
    Kind.POINTER: rb"version https://git-lfs\.github\.com/spec/",
}


def trailing_numbers(line: bytes) -> Iterator[str]:
    """The numbers that end a line, from the last one back. The first field is always a key."""
    return takewhile(NUMBER.fullmatch, (field.decode("latin1") for field in line.split()[:0:-1]))


def _is_facebooks(head: bytes) -> bool:
    if head.startswith(struct.pack("<i", FACEBOOK_MAGIC)):
        return True
    # Before version 11 there was no magic number, only twelve small settings.
    settings = struct.unpack("<12I", head[:48].ljust(48, b"\xff"))
    return bool(settings[0] and 1 <= settings[6] <= 4 and 1 <= settings[7] <= 3)


def kind_of(head: bytes) -> Kind:
    if _is_facebooks(head):
        return Kind.FACEBOOK
    for kind, signature in SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return kind
    if header := HEADER.match(head := head.removeprefix(codecs.BOM_UTF8)):
        row, width = head[header.end() :].lstrip(), int(header[2])
        if len(list(trailing_numbers(row.partition(b"\n")[0]))) >= width:
            return Kind.TEXT
        values = row.partition(b" ")[2][: 4 * width]
        if re.search(rb"[\0-\x08\x0e-\x1f]|\A[^\n]*[\x80-\xff]", values):
            return Kind.BINARY
    return Kind.OTHER


def wrong_kind(name: str, kind: Kind, wanted: str) -> ValueError:
    return advised(ValueError(f"{name} is {kind.value}, so it is not {wanted}."), ADVICE[kind])
