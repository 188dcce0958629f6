import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import ngram_rows
from support import MODES, assert_same_vectors, hooks, separation, small, topics, train

from fastw2v import FastText, KeyedVectors, Word2Vec
from fastw2v.models.fasttext import FastTextKeyedVectors, ft_ngram_hashes


@pytest.fixture
def model():
    return small(topics(), FastText, epochs=2)


def assert_fits_tables(wv):
    for row, word in enumerate(wv.index_to_key):
        rows = wv.vectors_ngrams[ngram_rows(word, wv.min_n, wv.max_n, wv.bucket)]
        mean = np.vstack([rows, wv.vectors_vocab[row]]).mean(0)
        np.testing.assert_allclose(wv[word], mean, atol=1e-5)


@given(st.text(max_size=12), st.integers(0, 4), st.integers(0, 8), st.integers(1, 2**31 - 1))
def test_hashes(word, min_n, max_n, bucket):
    assert ft_ngram_hashes(word, min_n, max_n, bucket) == ngram_rows(word, min_n, max_n, bucket)


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("mode", MODES)
def test_it_learns_topics(mode, workers):
    model = small(topics(), FastText, epochs=5, workers=workers, batch_words=200, **MODES[mode])
    assert separation(model.wv) > 0.3
    assert_fits_tables(model.wv)
    assert model.wv.most_similar("g2w99")[0][0].startswith("g2")


@pytest.mark.parametrize("sg", [0, 1])
def test_wide_windows_over_words_that_share_most_ngrams_stay_stable(sg):
    sentences = [[f"{w}_of_the_graph" for w in s] for s in topics(12, length=200, groups=2)]
    model = small(sentences, FastText, window=200, sg=sg, epochs=3)
    assert max(model.loss_history) < 2.5 and abs(model.wv.vectors).max() < 5


def test_unknown_words(model):
    wv = model.wv
    assert "未知" in wv and not wv.has_index_for("未知")
    rows = wv.vectors_ngrams[ngram_rows("未知", 3, 6, 500)]
    np.testing.assert_allclose(wv["未知"], rows.mean(0), atol=1e-7)
    assert np.linalg.norm(wv.get_vector("未知", norm=True)) == pytest.approx(1)
    assert not wv[""].any() and not wv.get_vector("", norm=True).any()
    assert None not in wv and len(wv.vectors_for_all(["未知", "g0w0"], copy_vecattrs=True)) == 2
    documents = [["g0w1", "未知"], ["zzz"]]
    expected = [wv.get_sentence_vector(document) for document in documents]
    np.testing.assert_allclose(wv.get_mean_vectors(documents), expected, atol=1e-6)


@pytest.mark.parametrize("settings", [{"bucket": 0}, {"max_n": 0}])
def test_without_ngrams_it_is_word2vec(settings):
    wv = small(topics(), FastText, **settings).wv
    assert_same_vectors(wv, small(topics()).wv)
    assert "other" not in wv
    with pytest.raises(KeyError):
        wv["other"]


def test_callbacks_see_the_current_vectors():
    seen = []

    def check(model):
        assert_fits_tables(model.wv)
        seen.append(model.wv.vectors.copy())

    small(topics(), FastText, epochs=2, callbacks=hooks(on_epoch_end=check))
    assert not np.array_equal(*seen)


def test_edits_survive_saving_and_training(model, tmp_path):
    model.wv["g0w0"], model.wv["added"] = np.ones(12), np.arange(12)
    model.wv.vectors[3] *= -1
    model.wv.remove_keys("g1w1")
    model.wv.key_to_index["renamed"] = model.wv.key_to_index.pop(model.wv.index_to_key[5])
    model.wv.index_to_key[5] = "renamed"
    edited = model.wv.vectors.copy()
    model.save(tmp_path / "m")
    for each in FastText.load(tmp_path / "m"), pickle.loads(pickle.dumps(model)), model:
        np.testing.assert_array_equal(each.wv.vectors, edited)
        train(each, topics(), start_alpha=0, end_alpha=0)
        np.testing.assert_allclose(each.wv.vectors, edited, atol=1e-4)
        assert_fits_tables(each.wv)


def test_edits_to_the_tables_are_trained_on(model):
    model.wv.vectors_ngrams[:] = 0
    own = model.wv.vectors_vocab.copy()
    train(model, topics(), start_alpha=0, end_alpha=0)
    np.testing.assert_array_equal(model.wv.vectors_vocab, own)
    assert_fits_tables(model.wv)


@pytest.mark.parametrize("hs", [0, 1])
def test_growing_keeps_what_was_learnt(hs):
    model = small(topics(groups=2), FastText, hs=hs)
    model.wv.vectors_vocab_lockf = np.zeros(len(model.wv), np.float32)
    before = copy.deepcopy(model.wv)
    model.build_vocab(topics(), update=True)
    np.testing.assert_array_equal(model.wv.vectors[:16], before.vectors)
    np.testing.assert_array_equal(model.wv.vectors_vocab_lockf, [0] * 16 + [1] * 16)
    train(model, topics(), epochs=5)
    np.testing.assert_array_equal(model.wv.vectors_vocab[:16], before.vectors_vocab)
    assert separation(model.wv) > 0.3


def test_a_new_vocabulary_starts_afresh(model):
    model.build_vocab(topics(seed=1))
    fresh = small(cls=FastText)
    fresh.build_vocab(topics(seed=1))
    assert_same_vectors(model.wv, fresh.wv)


def test_mapped_vectors_answer_for_unknown_words(model, tmp_path):
    model.wv.save(tmp_path / "v")
    wv = KeyedVectors.load(tmp_path / "v", mmap="r")
    assert type(wv) is FastTextKeyedVectors
    np.testing.assert_array_equal(wv["unseen"], model.wv["unseen"])


def test_a_subclass_may_choose_the_ngrams():
    class FirstBucket(FastTextKeyedVectors):
        def recalc_char_ngram_buckets(self):
            self.buckets_word = [np.array([0]) for _ in self.index_to_key]

    model = small(cls=FastText)
    model.wv = FirstBucket(12, 3, 6, 5)
    model.build_vocab(topics())
    before = model.wv.vectors_ngrams.copy()
    train(model, topics())
    assert (model.wv.vectors_ngrams != before).any(1).tolist() == [True] + [False] * 4
    model.wv.buckets_word[3] = [5]
    with pytest.raises(ValueError, match="0 to 4"):
        train(copy.deepcopy(model), topics())


def test_adjusting_keeps_added_words(model):
    model.wv["added"] = np.ones(12)
    model.wv.adjust_vectors()
    np.testing.assert_allclose(model.wv["added"], 1, atol=1e-5)


def test_mistakes(tmp_path, model):
    model.wv.bucket = 7
    with pytest.raises(ValueError, match="bucket is 7"):
        model.build_vocab(topics(), update=True)
    with pytest.raises(NotImplementedError, match="word_ngrams"):
        FastText(word_ngrams=2)
    with pytest.raises(ValueError, match="bucket"):
        FastText(bucket=-1)
    with pytest.raises(TypeError, match=r"FastText.*vector_size"):
        FastText(size=3)
    Word2Vec().save(tmp_path / "m")
    with pytest.raises(AttributeError, match=r"Word2Vec\.load"):
        FastText.load(tmp_path / "m")


def test_gensims_saved_models(tmp_path):
    theirs = pytest.importorskip("gensim.models").FastText(topics(), bucket=300, hs=1, workers=1)
    theirs.save(str(tmp_path / "m"), sep_limit=0)
    theirs.wv.save(str(tmp_path / "v"))
    words, model = ["g0w1", "unseen", "汉字"], FastText.load(tmp_path / "m")
    for wv in model.wv, KeyedVectors.load(tmp_path / "v"):
        np.testing.assert_allclose(wv[words], theirs.wv[words], atol=1e-6)
    np.testing.assert_array_equal(model.syn1, theirs.syn1)
    train(model, topics())
    assert separation(model.wv) > 0.3
