"""Every source of sentences gives the same result, and files are read as people save them."""

import bz2
import errno
import gzip
import io
import lzma
import os
import sqlite3
import sys
import tempfile
import tracemalloc
from itertools import chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_vectors, built, hooks, run_python, small, topics, train

from fastw2v._corpus import spool
from fastw2v._corpus._tokens import Lexicon
from fastw2v._corpus.batches import Encoded, batches, growing
from fastw2v._files import text as text_files
from fastw2v.models.word2vec import LineSentence, PathLineSentences, Text8Corpus

TOPICS = topics(7000)
TEXT = "".join(" ".join(sentence) + "\n" for sentence in TOPICS)
SETTINGS = {"epochs": 2, "sample": 0.01, "vector_size": 4}


@pytest.fixture(scope="module")
def expected():
    return small(TOPICS, **SETTINGS).wv


class OnlyIter:
    def __init__(self, items):
        self.items, self.passes = items, 0

    def __iter__(self):
        self.passes += 1
        return iter(self.items)


class OwnIterator:
    """Rewinds only once it is exhausted, like spec2vec's documents."""

    def __init__(self, items):
        self.items, self.at, self.passes = items, 0, 0

    def __len__(self):
        return len(self.items)

    def __iter__(self):
        return self

    def __next__(self):
        if self.at == len(self.items):
            self.at, self.passes = 0, self.passes + 1
            raise StopIteration
        self.at += 1
        return self.items[self.at - 1]


class Pipe(io.BytesIO):
    def seekable(self):
        return False


SOURCES = {
    "tuples": lambda: tuple(map(tuple, TOPICS)),
    "generator": lambda: (sentence for sentence in TOPICS),
    "map": lambda: map(str.split, TEXT.splitlines()),
    "only __iter__": lambda: OnlyIter(TOPICS),
    "its own iterator": lambda: OwnIterator(TOPICS),
    "sentences that are iterators": lambda: list(map(OwnIterator, TOPICS)),
    "arrays": lambda: list(map(np.array, TOPICS)),
    "matrix": lambda: np.array(TOPICS),
    "object array": lambda: np.fromiter(TOPICS, object),
    "binary file": lambda: LineSentence(io.BytesIO(TEXT.encode())),
    "text file": lambda: LineSentence(io.StringIO(TEXT)),
    "pipe": lambda: LineSentence(Pipe(TEXT.encode())),
    "one line": lambda: Text8Corpus(io.StringIO(TEXT.replace("\n", " ")), 12),
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_trains_as_the_list_does(source, expected):
    assert_same_vectors(small(SOURCES[source](), **SETTINGS).wv, expected)
    model = built(SOURCES[source](), **SETTINGS)
    train(model, SOURCES[source](), epochs=2)
    assert_same_vectors(model.wv, expected)


@pytest.mark.parametrize("dtype", ["u1", "i4", ">i8", "u8"])
@pytest.mark.parametrize("wrap", [np.array, np.asfortranarray, list, np.ndarray.tolist])
def test_integer_walks(dtype, wrap, expected):
    walks = np.array([[int(word[1] + word[3]) for word in s] for s in TOPICS], dtype)
    wv = small(wrap(walks), **SETTINGS).wv
    assert [
        f"g{key // 10}w{key % 10}" for key in map(int, wv.index_to_key)
    ] == expected.index_to_key
    np.testing.assert_array_equal(wv.vectors, expected.vectors)


SAVED = {
    "plain": TEXT.encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "joined boms": "".join("\ufeff" + line for line in TEXT.splitlines(True)).encode(),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "tabs": TEXT.replace(" ", "\t").encode(),
    "wide spaces": TEXT.replace(" g1", "\u3000g1").replace(" ", "\xa0").encode(),
    "blank lines": TEXT.replace("\n", " \n\n \n").encode(),
    "no last newline": TEXT.rstrip().encode(),
    "a.gz": gzip.compress(TEXT.encode(), 1),
    "a.bz2": bz2.compress(TEXT.encode(), 1),
    "a.XZ": lzma.compress(TEXT.encode(), preset=0),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(name, write, expected, monkeypatch):
    monkeypatch.setattr(text_files, "BLOCK", 10007)
    assert_same_vectors(small(corpus_file=write(SAVED[name], name), **SETTINGS).wv, expected)


def test_parallel_counting_keeps_the_serial_order(write, monkeypatch):
    monkeypatch.setattr(text_files, "BLOCK", 997)
    sentences = [[f"word{n}" for n in row] for row in np.random.default_rng(0).zipf(1.3, (3000, 7))]
    model = small(workers=8)
    model.build_vocab(corpus_file=write("\n".join(map(" ".join, sentences))))
    assert_same_vectors(model.wv, built(sentences).wv)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le", "utf-32"])
def test_other_encodings(encoding, write):
    path = write("a b\r\nc\r\n词 向量\r\n".encode(encoding))
    assert list(LineSentence(path, encoding=encoding)) == [["a", "b"], ["c"], ["词", "向量"]]
    assert "向量" in small(corpus_file=path, encoding=encoding).wv
    model = small()
    model.build_vocab(corpus_file=path, encoding=encoding)
    assert model.train(corpus_file=path, total_words=5, epochs=1, encoding=encoding) == (5, 5)
    line = 1 if encoding.startswith("utf") else 3
    with pytest.raises(UnicodeError, match=rf"file\.txt, line {line}\b.*encoding="):
        small(corpus_file=write(f"a b\r\nc\r\n{'x' if line == 1 else '词'}".encode(encoding)))


def test_a_cut_archive_is_named(write):
    with pytest.raises(EOFError, match=r"a\.gz"):
        small(corpus_file=write(SAVED["a.gz"][:-100], "a.gz"))
    with pytest.raises(OSError, match=r"b\.gz"):
        small(corpus_file=write(TEXT, "b.gz"))


ALPHABET = "ab \n\t\x1c\x85\xa0é\u2028\u3000词\U0001f600\0"


@given(
    st.text(ALPHABET, max_size=600) | st.text("abcdefgh  \n"),
    st.integers(1, 700),
    st.integers(1, 9),
    st.none() | st.integers(0, 5),
)
def test_readers_split_as_str_split_does(text, block, longest, limit):
    def pieces(words):
        return [words[at : at + longest] for at in range(0, len(words), longest)]

    text = "x " + text
    file = io.BytesIO(text.encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_files, "BLOCK", block)
        by_line = chain.from_iterable(pieces(line.split()) for line in text.split("\n")[:limit])
        assert list(LineSentence(file, longest, limit)) == list(by_line)
        assert list(Text8Corpus(file, longest)) == pieces(text.split())


def test_words_with_equal_keys_stay_apart():
    # In base 257 modulo 2 ** 64, a Thue-Morse word collides with its complement.
    word = "".join("ab"[number.bit_count() % 2] for number in range(2048))
    words = [word, word.translate({97: 98, 98: 97}), "\u0101", "\0\0", "\x01"]
    assert Lexicon().split(" ".join(words * 2) + " ")[0] == words
    assert Lexicon().read(iter([words, words]), 99)[1].tolist() == [*range(5)] * 2


def test_more_words_than_a_lexicon_holds():
    walks = np.arange(1_200_000).reshape(-1, 10)
    model = small(min_count=2)
    model.build_vocab(np.vstack([walks, walks[[0, -1]]]))
    assert sorted(model.wv.index_to_key) == [*walks[0], *walks[-1]]


@given(st.lists(st.integers(0, 9), max_size=40), st.sets(st.integers(0, 40)), st.integers(1, 12))
def test_batches_do_not_depend_on_how_the_text_arrives(lengths, cuts, size):
    def regrouped(cuts):
        runs = [
            Encoded(np.repeat(part, part).astype(np.int32), np.cumsum(part))
            for part in np.split(np.array(lengths, np.int64), sorted(cuts))
        ]
        return [(batch.ids.tolist(), batch.ends.tolist()) for batch in batches(runs, growing(size))]

    assert regrouped(cuts) == regrouped([])
    assert [n for _, ends in regrouped(cuts) for n in np.diff([0, *ends])] == lengths


def test_a_directory_is_read_in_name_order(write, tmp_path):
    write("c\nd\n", "2.txt")
    write(gzip.compress(b"a\nb"), "1.gz")
    (tmp_path / "folder").mkdir()
    assert list(PathLineSentences(tmp_path)) == [["a"], ["b"], ["c"], ["d"]]
    assert list(PathLineSentences(tmp_path, limit=1)) == [["a"], ["c"]]
    assert list(PathLineSentences(tmp_path / "2.txt")) == [["c"], ["d"]]
    with pytest.raises(ValueError, match="absent"):
        PathLineSentences(tmp_path / "absent")


def test_text_without_spaces_is_refused(write):
    with pytest.raises(ValueError, match="no space"):
        small(corpus_file=write("x" * 2_000_000))


def test_other_iterables_are_walked_each_epoch(write):
    class Counted(LineSentence):
        passes = 0

        def __iter__(self):
            self.passes += 1
            return super().__iter__()

    for corpus in OnlyIter(TOPICS[:9]), OwnIterator(TOPICS[:9]), Counted(write("a b")):
        small(corpus, epochs=3)
        assert corpus.passes == 4


def test_the_corpus_is_read_in_the_calling_thread():
    database = sqlite3.connect(":memory:")  # refuses any other thread

    class Rows:
        def __iter__(self):
            return (list(row) for row in database.execute("values ('a', 'b'), ('b', 'c')"))

    assert len(small(Rows(), workers=3).wv) == 3
    database.close()


def test_edits_between_calls_and_in_hooks_are_seen():
    corpus = [["a", "b"], ["b", "a"]]
    model = small(corpus)
    corpus.append(["a"])
    assert train(model, corpus) == (5, 5)
    grow = hooks(on_epoch_end=lambda _: corpus[0].append("b"))
    assert train(model, corpus, epochs=3, callbacks=grow) == (18, 18)


def test_a_file_that_a_hook_rewrites_is_read_again(write):
    reader = LineSentence(write("a b\n"))
    rewrite = hooks(on_epoch_end=lambda _: write("a b a\n"))
    assert train(built(reader), reader, epochs=3, callbacks=rewrite) == (8, 8)


def test_bad_bytes_past_the_limit_are_not_read(write):
    assert list(LineSentence(write(b"a\nb\nc \xff\n"), limit=2)) == [["a"], ["b"]]


def test_ids_past_the_budget_go_to_a_file_with_no_name(expected, monkeypatch, tmp_path):
    monkeypatch.setattr(spool, "MEMORY_BUDGET", 1000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    listings = []
    look = hooks(on_epoch_end=lambda _: listings.append(os.listdir(tmp_path)))
    assert_same_vectors(small(iter(TOPICS), callbacks=look, **SETTINGS).wv, expected)
    assert sys.platform == "win32" or listings == [[], []]
    assert os.listdir(tmp_path) == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs setrlimit")
def test_a_full_disk_under_the_cache_is_explained(tmp_path):
    code = """
        import resource
        from support import *
        fastw2v._corpus.spool.MEMORY_BUDGET = 1000
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        try:
            small(topics(9000))
        except OSError as error:
            print(error)
    """
    message = run_python(code, tmp_path)
    assert "TMPDIR" in message and os.strerror(errno.EFBIG) in message


def test_memory_does_not_grow_with_one_long_line(write, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BUDGET", 1 << 16)
    monkeypatch.setattr(text_files, "BLOCK", 1 << 15)
    path = write("aa b c " * 2_000_000)
    tracemalloc.start()
    model = small(corpus_file=path, sample=1e-5, vector_size=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.corpus_total_words == 6_000_000
    assert peak < 8 << 20  # the ids alone are 24 MB
