"""Raw text from files, tables and columns, and the tokeniser."""

import csv
import gzip
import io
import json
import tarfile
import unicodedata
import zipfile
from itertools import chain

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_vectors, small, topics

from fastw2v import Doc2Vec, FastText, GloVe, Phrases, Texts, Word2Vec
from fastw2v._corpus import texts
from fastw2v._files import text
from fastw2v.models.word2vec import LineSentence

RAW = ['The King; the "Queen",', None, "Zwei Wörter\nund mehr"]
TOKENS = [["the", "king", "the", "queen"], ["zwei", "wörter", "und", "mehr"]]


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("हिन्दी भाषा। दूसरा", "हिन्दी भाषा दूसरा"),
        ("আমি বাংলায় গান গাই।", "আমি বাংলায় গান গাই"),
        ("தமிழ் மொழி, ශ්\u200dරී", "தமிழ் மொழி ශ්\u200dරී"),
        ("می\u200cخواهم، كَتَبَ\u200c؟", "می\u200cخواهم كَتَبَ"),
        ("\u200fצה״ל שָׁלוֹם", "צה״ל שָׁלוֹם"),
        ("ΟΔΟΣ, Привет! 한국어 말", "οδος привет 한국어 말"),
        ("Cafe\u0301 CAFÉ Tiếng", "café café tiếng"),
        ("Don’t 'quote' col·lecció well-known co\xadop", "don't quote col·lecció well known coop"),
        ("covid19 new_york 3.5 ❤\ufe0f 👩\u200d💻 a\u200bb 𐐀x", "covid19 new_york 3 5 a b 𐐨x"),
    ],
)
def test_words_in_any_script(raw, expected):
    assert list(Texts([raw])) == [unicodedata.normalize("NFC", expected).split()]


@given(st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from(" a'\n\u0301\u200d"))))
def test_words_keep_every_letter_and_are_stable(raws):
    def letters(raw):
        return [each for each in unicodedata.normalize("NFD", raw) if each.isalnum()]

    found = list(Texts(raws).by_row())
    assert [letters("".join(words)) for words in found] == [letters(raw.lower()) for raw in raws]
    assert list(Texts([" ".join(words) for words in found]).by_row()) == found


@pytest.mark.parametrize(
    ("tokenize", "expected"),
    [
        ("whitespace", ["A", "Cat,", "我来到北京"]),
        ("simple", ["cat", "我来到北京"]),
        ("jieba", ["A", "Cat", "我", "来到", "北京"]),
        (lambda raw: iter(raw.split(",")), ["A Cat", "\n我来到北京"]),
    ],
)
def test_the_other_tokenisers(tokenize, expected):
    assert list(Texts(["A Cat,\n我来到北京", None, ""], tokenize=tokenize)) == [expected]


def test_text_without_spaces_gets_a_hint(caplog):
    list(Texts(["我们今天下午一起去北京的公园散步然后吃饭。"]))
    assert "jieba" in caplog.text


class Dataset:
    """The part of Hugging Face's class that `Texts` uses."""

    column_names = ("n", "text")

    def select_columns(self, names):
        assert names == ["text"]
        return self

    def with_format(self, kind):
        return self

    def iter(self, size):
        return iter([{"text": RAW[:2]}, {"text": RAW[2:]}])

    def __iter__(self):
        raise AssertionError("this would decode every column")


def frame():
    return pd.DataFrame({"n": [1, 2, 3], "text": RAW})


def spreadsheet(**options):
    return io.BytesIO(
        frame().to_csv(index=False, lineterminator="\r\n", **options).encode("utf-8-sig")
    )


@pytest.mark.parametrize(
    ("source", "field"),
    [
        *(
            (lambda kind=kind: kind(RAW), None)
            for kind in (list, iter, pd.Series, pl.Series, pa.array)
        ),
        (lambda: pa.chunked_array([RAW[:1], RAW[1:]]), None),
        (lambda: np.array(RAW, object), None),
        *((make, "text") for make in (frame, Dataset, spreadsheet)),
        (lambda: pl.from_pandas(frame()), "text"),
        (lambda: frame().to_dict("records"), "text"),
        (lambda: io.BytesIO(frame().to_parquet()), "text"),
        (lambda: io.StringIO(frame().to_json(orient="records", lines=True)), "text"),
        (lambda: spreadsheet(sep=";"), "text"),
        (lambda: spreadsheet(sep="\t"), "text"),
        (lambda: spreadsheet(quoting=csv.QUOTE_ALL), "text"),
    ],
)
def test_every_kind_of_source(source, field, caplog):
    assert list(corpus := Texts(source(), field)) == TOKENS
    assert corpus.missing == 1 and "1 missing" in caplog.text


def test_fields_that_need_care(write):
    path = write('n\ttext\n1\t"An open quote\n2\tsays "hi" now\n')
    assert list(Texts(path, "text")) == [["an", "open", "quote"], ["says", "hi", "now"]]
    records = [{"text": "2020-01-01", "meta": 1}, {"meta": [{}]}, {"meta": "x", "text": "b"}]
    path = write("\r\n".join(map(json.dumps, records)).encode("utf-16"))
    assert list(Texts(path, "text", encoding="utf-16")) == [["2020", "01", "01"], ["b"]]
    assert list(Texts(write('text\n"a, b"\nNA\n'), "text")) == [["a", "b"], ["na"]]


def test_folders_patterns_and_archives(tmp_path):
    files = {"a.txt": b"One\r\n\r\ntwo", "b/c.txt.gz": gzip.compress(b"three\n"), "b/d.txt": b""}
    files |= {".git/x": b"\xff", "b/.DS_Store": b"\xff"}
    for name, content in files.items():
        (path := tmp_path / "tree" / name).parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content)
    with zipfile.ZipFile(tmp_path / "z.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    with tarfile.open(tmp_path / "t.tgz", "w:gz") as archive:
        archive.add(tmp_path / "tree", ".")
    listed = [tmp_path / "tree" / "a.txt", tmp_path / "tree" / "b"]
    for source in (
        listed,
        *(str(tmp_path / n) for n in ("tree", "tree/**/*.txt*", "z.zip", "t.tgz")),
    ):
        corpus = Texts(source)
        assert list(corpus) == list(corpus) == [["one"], ["two"], ["three"]]


def test_lines_across_blocks(write, monkeypatch):
    lines = [["a"] * 25_000, [], ["b", "c"]]
    path = write("\n".join(map(" ".join, lines)))
    monkeypatch.setattr(text, "BLOCK", 999)
    assert list(map(len, Texts(path))) == [10_000, 10_000, 5000, 2]
    monkeypatch.setattr(texts, "BLOCK", 999)
    assert [*chain(*Texts(path))] == [*chain(*lines)] and list(Texts(path).by_row()) == lines


@pytest.mark.parametrize("cls", [Word2Vec, FastText, GloVe, Doc2Vec])
def test_every_model_trains_as_on_the_tokens(cls):
    raws = [", ".join(words).upper() for words in topics()]
    expected = small(topics(), cls, epochs=2).wv
    for source in raws, iter(raws):
        assert_same_vectors(small(Texts(source), cls, epochs=2).wv, expected)


def test_phrases():
    corpus = Texts(["New York!", "Go"] * 9)
    assert next(iter(Phrases(corpus, 1, 0.1)[corpus])) == ["new_york"]


def test_records_are_never_plain_text(write):
    lines = '{"text": "a b"}\n' * 9
    for path in write(lines), write(f"[\n {lines}", "all.json"), write(frame().to_parquet(), "p"):
        for read in (
            (lambda p: small(corpus_file=p)),
            (lambda p: list(LineSentence(p))),
            (lambda p: list(Texts(p))),
        ):
            with pytest.raises(ValueError, match=r"Texts\(file, field="):
                read(path)
    with pytest.raises(ValueError, match="JSON"):
        small(corpus_file=write(lines.encode("utf-16")), encoding="utf-16")


def test_mistakes(write):
    for arguments, message in [
        ((write('{"a": "x"}'), "text"), "no column 'text'. Its columns are 'a'"),
        ((write('[\n{"a": "x"}]', "array"), "a"), "line 1 is not one whole JSON object"),
        ((write("a,b\n", "t.csv"),), "field="),
        ((frame(),), "needs the name of a column. Its columns are 'n', 'text'"),
        ((frame(), "n"), "must be a string, not 1"),
        (([["a"]],), "must be a string"),
        (({"train": RAW},), "choose one"),
        (("Some words.",), "No such file"),
        ((RAW, None, "word"), "one of"),
        ((RAW, None, str.lower), "tokenize's result"),
    ]:
        with pytest.raises((TypeError, ValueError, OSError), match=message):
            list(Texts(*arguments))


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        ("text\r\nfirst\r\n\r\nText; more", [["first"], [], ["text", "more"]]),
        ('text,"Rating\n(1-5), overall"\na,1\nb,2\n', [["a"], ["b"]]),
        ("n\ttext\n" + "1\ta\n" * 20_000 + '2\t"b\n3\tc"\n', [["a"]] * 20_000 + [["b"], ["c"]]),
        ("n,text", []),
    ],
    ids=["one column", "a break in the header", "a late quote among tabs", "no rows"],
)
def test_rows_keep_their_places(write, saved, expected):
    assert list(Texts(write(saved), "text").by_row()) == expected


def test_a_quote_that_is_never_closed(write):
    with pytest.raises(ValueError, match="never closed"):
        list(Texts(write('n,text\n1,"a\n2,b\n'), "text"))
