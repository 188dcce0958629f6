"""fastText's `.bin` files. docs/formats.md describes the layout."""

import re
import struct
from typing import Any, NamedTuple

import numpy as np

from fastw2v._files.kinds import FACEBOOK_MAGIC, Kind
from fastw2v._files.locations import Member
from fastw2v._files.reading import reading
from fastw2v._files.writing import writing
from fastw2v._formats.binary import STEP, BinaryReader, blocks_of
from fastw2v._formats.word2vec_reader import LONGEST_KEY
from fastw2v._types import Array, File

MAGIC, VERSION = FACEBOOK_MAGIC, 12
HS, NS, SOFTMAX, ONE_VS_ALL = range(1, 5)
CBOW, SKIP_GRAM, SUPERVISED = range(1, 4)
ENTRY = re.compile(rb"([^\0]*)\0(.{8}).", re.DOTALL)  # a word, its count and its type
ARGUMENTS = "<12id"


class Arguments(NamedTuple):
    dim: int
    window: int
    epochs: int
    min_count: int
    negative: int
    word_ngrams: int
    loss: int
    model: int
    bucket: int
    min_n: int
    max_n: int
    lr_update_rate: int
    sample: float


class Contents(NamedTuple):
    arguments: Arguments
    tokens: int
    words: list[bytes]
    counts: Array
    word_rows: Array
    ngram_rows: Array
    output_rows: Array | None
    versioned: bool = True  # files from before version 11 have no number


def read_facebook(file: File | Member, with_outputs: bool) -> Contents:
    with reading(file) as source:
        if len(source.head) >= 4:
            source.require("a fastText .bin model", Kind.FACEBOOK)
        return _Reader(source).contents(with_outputs)


class _Reader(BinaryReader):
    def contents(self, with_outputs: bool) -> Contents:
        arguments = self._arguments()
        entries, words, labels, tokens = self._fields("<3iq", "the dictionary")
        pruned = self._fields("<q", "the dictionary")[0] if self.versioned else -1
        if pruned >= 0:
            raise NotImplementedError(f"{self.name} is pruned, and cannot be loaded")
        if min(words, labels) < 0 or words + labels != entries:
            raise ValueError(f"{self.name} is damaged: it has {words} words in {entries} entries")
        # A stray token that starts with __label__ is listed after the words, and has no row.
        spellings, counts = self._dictionary(entries)
        spellings, counts = spellings[:words], counts[:words]
        self._matrix_header("the input matrix", words + arguments.bucket, arguments.dim)
        word_rows = self.array("the input matrix", "<f4", (words, arguments.dim))
        ngram_rows = self.array("the input matrix", "<f4", (arguments.bucket, arguments.dim))
        outputs = None
        if with_outputs:
            self._matrix_header("the output matrix", words, arguments.dim)
            outputs = self.array("the output matrix", "<f4", (words, arguments.dim))
        rows = word_rows, ngram_rows, outputs
        return Contents(arguments, tokens, spellings, counts, *rows, self.versioned)

    def _fields(self, layout: str, what: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.array(what, np.uint8, (struct.calcsize(layout),)).data)

    def _arguments(self) -> Arguments:
        magic, version = self._fields("<2i", "the header")
        self.versioned = magic == MAGIC
        if not self.versioned:  # from before version 11
            self.source.unread(struct.pack("<2i", magic, version))
        elif version > VERSION:
            raise ValueError(f"{self.name} has fastText's format {version}, newer than {VERSION}")
        found = Arguments(*self._fields(ARGUMENTS, "the header"))
        kinds_known = HS <= found.loss <= ONE_VS_ALL and CBOW <= found.model <= SUPERVISED
        if not (kinds_known and found.dim > 0 and min(found) >= 0):
            raise ValueError(f"{self.name} is damaged: its header has impossible settings")
        if found.model == SUPERVISED:
            raise NotImplementedError(f"{self.name} is a supervised model, which cannot be loaded")
        return found

    def _dictionary(self, size: int) -> tuple[list[bytes], Array]:
        words: list[bytes] = []
        counts, data, at = bytearray(), b"", 0
        while len(words) < size:
            if entry := ENTRY.match(data, at):
                words.append(entry[1])
                counts += entry[2]
                at = entry.end()
            elif len(data) - at > LONGEST_KEY:
                raise ValueError(f"{self.name} is damaged: word {len(words) + 1} has no end")
            elif block := self.source.read(STEP):
                data, at = data[at:] + block, 0
            else:
                raise self.cut_short("the dictionary")
        self.source.unread(data[at:])
        return words, np.frombuffer(counts, "<i8")

    def _matrix_header(self, what: str, rows: int, columns: int) -> None:
        if self.versioned and self._fields("?", what)[0] and what == "the input matrix":
            raise NotImplementedError(f"{self.name} is quantized, and cannot be loaded")
        if (shape := self._fields("<2q", what)) != (rows, columns):
            raise ValueError(f"{self.name} is damaged: {what} is {shape}, not {(rows, columns)}")


def write_facebook(file: File, contents: Contents) -> None:
    words, dim = len(contents.words), contents.arguments.dim
    header = struct.pack("<2i", MAGIC, VERSION) + struct.pack(ARGUMENTS, *contents.arguments)
    entries = zip(contents.words, contents.counts.astype(np.int64).tolist(), strict=True)
    outputs = np.zeros((words, dim), "f") if contents.output_rows is None else contents.output_rows
    with writing(file, sync=True) as stream:
        stream.write(header + struct.pack("<3i2q", words, words, 0, contents.tokens, -1))
        stream.write(b"".join(word + struct.pack("<xqx", count) for word, count in entries))
        for parts in [contents.word_rows, contents.ngram_rows], [outputs]:
            stream.write(struct.pack("<x2q", sum(map(len, parts)), dim))
            for part in parts:
                for block in blocks_of(np.asarray(part, "<f4")):
                    stream.write(block)
