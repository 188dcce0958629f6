"""A token is what the user meant, or the call is refused before any training."""

import copy
import datetime as dt
import enum
import io
import ipaddress
import pickle
import re
from collections import Counter, namedtuple
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import assert_same_vectors, keyed, random_vectors, small, topics

from fastw2v import FastText, GloVe, KeyedVectors, Phrases, Word2Vec
from fastw2v.utils import save_as_line_sentence

TOPICS = topics(60)
RECORD = {"id": 1, "text": "a b"}


class Tensor:
    """Like PyTorch's: it hashes by identity, and yields more tensors."""

    def __init__(self, values):
        self.values = np.asarray(values)
        self.ndim, self.tolist = self.values.ndim, self.values.tolist

    def __array__(self, *_, **__):
        raise RuntimeError("it requires a gradient")

    def __len__(self):
        return len(self.values)

    def __iter__(self):
        return map(Tensor, self.values)


Token = type("Token", (), {"__module__": "spacy.tokens.token"})


def takers_of_a_sentence():
    model, phrases = small(TOPICS, hs=1), Phrases(TOPICS)
    wv, subwords = model.wv, small(TOPICS, FastText).wv
    corpora = [
        *(small, Phrases, model.score, phrases.find_phrases, wv.bag_of_words),
        *(wv.get_mean_vectors, subwords.get_mean_vectors, wv.most_similar_batch),
        lambda corpus: small(corpus, GloVe),
        lambda corpus: small(corpus, max_vocab_size=99),
        lambda corpus: list(phrases[corpus]),
        lambda corpus: save_as_line_sentence(corpus, io.BytesIO()),
    ]
    return [
        *(lambda sentence, take=take: take([sentence] * 9) for take in corpora),
        *(wv.get_mean_vector, subwords.get_sentence_vector, wv.most_similar, wv.doesnt_match),
        *(wv.most_similar_cosmul, model.predict_output_word, phrases.__getitem__),
        lambda sentence: wv.n_similarity(sentence, ["g0w0"]),
        lambda sentence: wv.wmdistance(sentence, ["g0w0"]),
    ]


@pytest.mark.parametrize(
    ("sentence", "words"),
    [(RECORD, "mapping.*'text'"), (Counter(["g0w0"]), "mapping"), ([Token()], r"token\.text")],
)
def test_no_method_takes_a_record_or_spacys_tokens(sentence, words):
    for take in takers_of_a_sentence():
        with pytest.raises(TypeError, match=words):
            take(sentence)


def test_a_choice_of_keys_may_be_a_mapping():
    wv = random_vectors()
    assert wv.vectors_for_all({"w3": 0}).index_to_key == ["w3"]
    assert wv.most_similar("w0", among={"w3": 0})[0][0] == "w3"


@pytest.mark.parametrize("kind", [dict, pa.table, pd.DataFrame])
def test_a_whole_table_is_no_corpus(kind):
    table = kind({"tokens": TOPICS})
    with pytest.raises(TypeError, match=r"table\['tokens'\]"):
        small(table)
    assert_same_vectors(small(table["tokens"]).wv, small(TOPICS).wv)


@pytest.mark.parametrize(
    "convert",
    [
        pa.array,
        lambda rows: pa.chunked_array([rows[:9], rows[9:]]),
        lambda rows: list(map(pa.array, rows)),
        lambda rows: [list(pa.array(row)) for row in rows],
        Tensor,
        lambda rows: [list(row) for row in Tensor(rows)],
    ],
)
@pytest.mark.parametrize("rows", [TOPICS, [[1, 2, 3], [3, 4, 1]] * 9])
@pytest.mark.parametrize("cap", [None, 99])
def test_other_libraries_values_become_plain_keys(convert, rows, cap):
    wv, expected = (small(each, max_vocab_size=cap).wv for each in (convert(rows), rows))
    assert repr(wv.index_to_key) == repr(expected.index_to_key)
    assert_same_vectors(wv, expected)


MISSING = [
    *(None, float("nan"), np.float32("nan"), Decimal("nan"), np.datetime64("NaT", "s")),
    *(pd.NA, pd.NaT, np.ma.masked, pa.scalar(None)),
]


@pytest.mark.parametrize("gap", MISSING, ids=repr)
def test_missing_values_are_skipped_and_counted(gap, caplog):
    gappy = [[gap, *words[:3], gap, *words[3:]] for words in TOPICS]
    for cap in None, 99:
        caplog.clear()
        model = small(gappy, max_vocab_size=cap)
        assert_same_vectors(model.wv, small(TOPICS).wv)
        assert "skipped 120 missing" in caplog.text and "total_words" not in caplog.text
    phrases = Phrases(gappy, threshold=0.1, min_count=1)
    assert phrases[gappy[0]] == Phrases(TOPICS, threshold=0.1, min_count=1)[TOPICS[0]]
    np.testing.assert_array_equal(*map(model.wv.get_mean_vectors, (gappy, TOPICS)))
    save_as_line_sentence([["a", gap, "b"]], stream := io.BytesIO())
    assert stream.getvalue() == b"a b\n"


def test_padding_in_arrays_and_counts():
    padded = np.array([[1, 2, np.nan]] * 20)
    for corpus in padded, padded.tolist(), np.ma.masked_equal([[1, 2, 0]] * 20, 0):
        assert small(corpus).wv.index_to_key == [2, 1]
    (model := small()).build_vocab_from_freq(pd.Series(padded.ravel()).value_counts(dropna=False))
    assert sorted(model.wv.index_to_key) == [1, 2]


Edge = namedtuple("Edge", "start end")
Colour = enum.Enum("Colour", "RED GREEN", module=__name__)
VALUES = [
    *(UUID(int=7), Decimal("1.50"), Fraction(1, 3), 2j, Edge("a", dt.date(2020, 1, 2)), Colour.RED),
    *(dt.datetime(2020, 1, 2, 3, tzinfo=dt.timezone.utc), dt.time(1, 2), dt.timedelta(-1, 2, 3)),
    *(Path("a/b"), ipaddress.ip_address("::1"), range(3), np.datetime64("2021-05")),
]


def reloaded(thing, **options):
    thing.save(stream := io.BytesIO(), **options)
    return type(thing).load(io.BytesIO(stream.getvalue()))


def test_the_standard_librarys_values_are_saved_as_keys():
    model = small([VALUES] * 3)
    assert repr(reloaded(model).wv.index_to_key) == repr(model.wv.index_to_key)
    local = namedtuple("Local", "x y")(1, pd.Timestamp("2020-01-02"))
    (key,) = reloaded(keyed([local], [[1]])).index_to_key
    assert key == local and key.x == 1


def test_no_save_writes_what_load_cannot_open():
    with pytest.raises(TypeError, match=r"index_to_key.*Use strings as keys, or use pickle"):
        reloaded(small([[object(), "a"]]))
    with pytest.raises(TypeError, match="Use strings"):
        reloaded(small([[re.IGNORECASE | re.ASCII, "a"]]))
    for thing in small(TOPICS), small(TOPICS, FastText), Phrases(TOPICS), Phrases(TOPICS).freeze():
        for name in {*thing._saved_state(), *vars(getattr(thing, "wv", thing))}:
            try:
                thing.save(stream := io.BytesIO(), ignore=[name])
            except ValueError as error:
                assert name in str(error) and not stream.getvalue()
            else:
                type(thing).load(io.BytesIO(stream.getvalue()))


@pytest.mark.parametrize("ids", [[10, 30], [10, 20, 30]])
@pytest.mark.parametrize("convert", [np.array, Tensor, pd.Series, pa.array])
def test_an_integer_array_is_a_list_of_keys(ids, convert):
    wv = keyed(range(10, 100, 10), np.random.default_rng(0).normal(size=(9, 3)))
    assert wv.most_similar(convert(ids)) == wv.most_similar(ids)
    assert wv.most_similar_batch([convert(ids)]) == wv.most_similar_batch([ids])
    np.testing.assert_array_equal(wv[convert(ids)], wv[ids])


@pytest.mark.parametrize("convert", [Tensor, pd.Series])
def test_a_tensor_of_floats_is_a_vector(convert):
    wv = random_vectors()
    vector, expected = convert(wv["w0"]), wv.similar_by_vector(wv["w0"])
    for query in vector, [vector], [(vector, 1.0)]:
        assert dict(wv.most_similar(query)) == pytest.approx(dict(expected), abs=1e-6)
    np.testing.assert_allclose(wv.distances(vector), wv.distances("w0"), atol=1e-6)
    np.testing.assert_allclose(wv.get_mean_vector([vector]), wv["w0"])


def test_analogies_with_no_answerable_question(write):
    with pytest.raises(ValueError, match="every question"):
        random_vectors().evaluate_word_analogies(write(": s\nw1 w2 w3 unknown\n"))


def through_text(wv):
    wv.save_word2vec_format(rows := io.BytesIO(), counts := io.BytesIO())
    return KeyedVectors.load_word2vec_format(*(io.BytesIO(s.getvalue()) for s in (rows, counts)))


@pytest.mark.parametrize(
    "clone",
    [
        lambda wv: wv,
        copy.deepcopy,
        reloaded,
        through_text,
        lambda wv: pickle.loads(pickle.dumps(wv)),
    ],
)
@pytest.mark.parametrize("read", [lambda wv: wv, reloaded, through_text])
def test_attributes_follow_keys_that_are_assigned_in_a_new_order(clone, read):
    wv = clone(Word2Vec(TOPICS, min_count=1).wv)
    keys = sorted(wv.index_to_key)[:20]
    wv.vectors = wv[keys]
    wv.key_to_index, wv.index_to_key = {key: row for row, key in enumerate(keys)}, keys
    counts, wv = Counter(word for words in TOPICS for word in words), read(wv)
    assert [wv.get_vecattr(key, "count") for key in keys] == [counts[key] for key in keys]
