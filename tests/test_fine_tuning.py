import copy

import numpy as np
import pytest
from support import assert_same_vectors, keyed, separation, small, topics

from fastw2v import FastText, GloVe, Word2Vec

CLASSES = [Word2Vec, FastText, GloVe]


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("whole_model", [False, True])
@pytest.mark.parametrize("source", CLASSES)
@pytest.mark.parametrize("cls", CLASSES)
def test_old_words_stay_and_new_ones_are_learnt(cls, source, whole_model, freeze):
    old = small([*topics(groups=2, strays=2), ["g9w0", "g9w1"]], source, epochs=10)
    before = copy.deepcopy(old.wv)
    settings = {"bucket": 500} if cls is FastText else {}
    start = old if whole_model else old.wv
    model = cls.from_pretrained(
        start, topics(2000, strays=2), freeze=freeze, epochs=15, workers=1, **settings
    )
    assert_same_vectors(old.wv, before)
    assert model.wv.index_to_key[:18] == before.index_to_key and len(model.wv) == 34
    assert np.array_equal(model.wv.vectors[:18], before.vectors) == freeze
    assert model.wv.most_similar("g3w0")[0][0].startswith("g3")
    assert separation(model.wv) > 0.2


@pytest.mark.parametrize("cls", CLASSES)
def test_training_starts_from_the_vectors_and_keeps_rare_known_words(cls):
    wv = keyed(["rare", "absent"], [[1, 2], [3, 4]])
    settings = {} if cls is GloVe else {"min_alpha": 0, "hs": 1}
    settings |= {"bucket": 9} if cls is FastText else {}
    model = cls.from_pretrained(
        wv, [["rare", "new", "new", "dropped"]], min_count=2, alpha=0, **settings
    )
    assert model.wv.index_to_key == ["rare", "absent", "new"]
    np.testing.assert_allclose(model.wv.vectors[:2], wv.vectors, atol=1e-5)
    assert model.wv.expandos["count"].tolist() == [1, 0, 2]


def test_a_model_passes_on_its_task():
    old = small(topics(), sg=1, window=2, hs=1, negative=0)
    new = Word2Vec.from_pretrained(old, topics(), window=3)
    assert (new.sg, new.window, new.hs, new.negative) == (1, 3, 1, 0)


def test_mistakes():
    with pytest.raises(ValueError, match="vector_size=2"):
        Word2Vec.from_pretrained(keyed("a", [[1, 2]]), topics(), vector_size=3)
    with pytest.raises(TypeError, match="load_word2vec_format"):
        Word2Vec.from_pretrained("vectors.bin", topics())
