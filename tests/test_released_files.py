"""Files that earlier releases saved. Never write them again: every later release must open them."""

import shutil
from datetime import date, timedelta
from decimal import Decimal
from http import HTTPStatus
from pathlib import Path
from uuid import UUID

import numpy as np
import pytest
from support import small, train

from fastw2v import Doc2Vec, FastText, GloVe, KeyedVectors, Phrases, Word2Vec
from fastw2v.models import TaggedDocument
from fastw2v.similarities import UsearchIndexer

DATA = Path(__file__).parent / "data"
SENTENCES = [["bank", "of", "词"], ["new", "york"]] * 3  # of all but the first file
WORDS = ["york", "new", "词", "of", "bank"]


def ramp(array, offset):
    return np.arange(array.size).reshape(array.shape) / 64 + offset


def test_word2vec():
    model = Word2Vec.load(DATA / "format-1.model")
    assert model.wv.index_to_key == ["词", 7, (1, "a"), b"raw", np.int64(9), "new"]
    assert type(model.wv.index_to_key[4]) is np.int64
    assert model.wv.expandos["count"].tolist() == [5, 4, 3, 2, 1, 1]
    assert (model.sg, model.hs, model.negative, model.window, model.comment) == (1, 1, 2, 3, "v1")
    for offset, array in enumerate([model.wv.vectors, model.syn1neg, model.syn1]):
        np.testing.assert_array_equal(array, np.arange(18).reshape(6, 3) / 64 + offset)
    assert [code.tolist() for code in model.wv.expandos["code"]][-2:] == [[0, 0, 1, 0], [1]]
    assert model.train([["词", 7, "new"]], total_examples=1, epochs=1) == (3, 3)


def test_fasttext():
    model = FastText.load(DATA / "format-1-fasttext.model")
    wv = model.wv
    assert (wv.index_to_key, wv.min_n, wv.max_n, wv.bucket) == (WORDS, 2, 2, 3)
    for offset, array in enumerate([wv.vectors_vocab, wv.vectors_ngrams, model.syn1neg]):
        np.testing.assert_array_equal(array, ramp(array, offset))
    before = wv[[*WORDS, "unseen"]]
    train(model, SENTENCES, start_alpha=0, end_alpha=0)
    assert before[0].tolist() == [7, 8]  # an edit that the tables did not have yet
    np.testing.assert_allclose(wv[[*WORDS, "unseen"]], before, rtol=1e-6)


def test_glove():
    model = GloVe.load(DATA / "format-1-glove.model")
    assert (model.wv.index_to_key, model.x_max, len(model.loss_history)) == (WORDS, 3, 2)
    np.testing.assert_array_equal(model.wv.vectors, ramp(model.wv.vectors, 0))
    np.testing.assert_array_equal(model.adagrad * [[64], [1]], ramp(model.adagrad, 1))
    assert model.train(SENTENCES, epochs=1) == (15, 15)


@pytest.mark.parametrize("name", ["phrases", "frozen"])
def test_phrases(name):
    model = Phrases.load(DATA / f"format-1-{name}.model")
    assert model.find_phrases(SENTENCES) == pytest.approx({"bank_of_词": 1, "new_york": 1})
    if name == "phrases":
        model.add_vocab(SENTENCES)
        assert model.vocab["bank_of_词"] == 6


def test_a_checkpoint_resumes(tmp_path):
    path = shutil.copy(DATA / "format-1-checkpoint.model", tmp_path)
    (first,) = Word2Vec.load(path).loss_history
    model = small(SENTENCES, vector_size=2, epochs=3, checkpoint=path, resume=True)
    assert model.loss_history[0] == first and len(model.loss_history) == 3


def test_the_value_types_of_version_2():
    wv = KeyedVectors.load(DATA / "format-2-keys.kv")
    assert wv.index_to_key == [
        *(UUID(int=7), Decimal("1.50"), date(2020, 1, 2), timedelta(1, 2)),
        *(("a", 1), HTTPStatus.OK),
    ]
    assert wv.index_to_key[4].end == 1 and wv.index_to_key[5] is HTTPStatus.OK
    np.testing.assert_array_equal(wv.vectors, ramp(wv.vectors, 0))


def test_a_checkpoint_whose_corpus_has_missing_values_resumes(tmp_path):
    path = shutil.copy(DATA / "format-1-checkpoint-none.model", tmp_path)
    corpus = [[*words, None] for words in SENTENCES]
    with pytest.raises(ValueError, match="window"):
        small(corpus, vector_size=2, epochs=3, window=1, checkpoint=path, resume=True)
    model = small(corpus, vector_size=2, epochs=3, checkpoint=path, resume=True)
    assert len(model.loss_history) == 3 and model.wv.index_to_key == [None, *WORDS]
    before = Word2Vec.load(DATA / "format-1-checkpoint-none.model").wv.vectors
    assert (model.wv.vectors != before).any(1).tolist() == [False] + [True] * 5


def test_doc2vec():
    model = Doc2Vec.load(DATA / "format-2-doc2vec.model")
    assert (model.dv.index_to_key, model.dv.key_to_index) == ([0, 1, 2, "词"], {"词": 3})
    assert str(model) == "Doc2Vec<dm/c,d2,n5,w1,mc2>" and len(model.carried_counts) == 1
    for offset, array in enumerate([model.wv.vectors, model.dv.vectors, model.syn1neg]):
        np.testing.assert_array_equal(array, ramp(array, offset))
    assert [tag for tag, _ in model.dv.most_similar(0)] == [2, "词"]
    model.update([TaggedDocument(["rare", "new"], ["词"])])
    assert "rare" in model.wv and model.infer_vector(["new"]).shape == (2,)


def test_an_index():
    indexer = UsearchIndexer.load(DATA / "format-2-index.model")
    assert indexer.search([[1, 0.1], [0.1, 1]], 2)[0].tolist() == [["a", "c"], ["b", "c"]]
