"""Judging vectors, comparing them, and handing them on."""

import importlib
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import ortho_group
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from support import keyed, random_vectors, small, topics, train

from fastw2v import Doc2Vec, FastText, GloVe, KeyedVectors, Word2Vec
from fastw2v._training.run import passes
from fastw2v.sklearn import WordVectorizer


@pytest.mark.parametrize("cls", [Word2Vec, GloVe, Doc2Vec])
def test_automatic_epochs(cls):
    model = small(topics(20), cls, epochs="auto")
    assert model.epochs == len(model.loss_history) == 200
    train(model, topics(20), epochs="auto")
    assert len(model.loss_history) == 400
    counts = [passes(model._weights, "auto", 10**power) for power in range(4, 11)]
    assert counts == sorted(counts, reverse=True) and counts[-1] == cls().epochs


def test_collapsed_vectors_are_reported(caplog):
    sentences = [["the", *words, "of"] for words in topics(3000, groups=100, words=30, strays=4)]
    Word2Vec(sentences, workers=1, epochs="auto")
    assert not caplog.text
    Word2Vec(sentences, workers=1, sg=1, sample=0)
    assert "collapsed" in caplog.text and 'epochs="auto"' in caplog.text


def test_the_evaluators_take_lists(write):
    wv = random_vectors()
    questions = [("w1", "w2", "w3", wv.most_similar(["w2", "w3"], ["w1"])[0][0]), ("w1",) * 4]
    expected = wv.evaluate_word_analogies(write("\n".join(map(" ".join, questions))))
    assert expected[0] == 0.5
    for given in questions, {"Questions": questions}, map(" ".join, questions):
        assert wv.evaluate_word_analogies(given) == expected
    pairs = [(f"w{n}", f"w{n + 1}", n % 7) for n in range(195, 170, -1)] + [("a", "b", 1)]
    expected = wv.evaluate_word_pairs(write("".join(f"{a}\t{b}\t{c}\n" for a, b, c in pairs)))
    for given in pairs, pd.DataFrame(pairs):
        assert wv.evaluate_word_pairs(given) == expected
    with pytest.raises(ValueError, match="item 1"):
        wv.evaluate_word_pairs([("a", "b", 1), ("a", "b")])


def test_alignment_undoes_a_rotation_and_finds_what_moved():
    old = random_vectors(300, 8)
    new = keyed([*old.index_to_key[::-1], "new"], [*old.vectors[::-1], np.ones(8)])
    new.vectors = new.vectors @ ortho_group.rvs(8, random_state=0).astype("f")
    aligned = new.align_to(old)
    np.testing.assert_allclose(aligned[old.index_to_key], old.vectors, atol=1e-5)
    assert aligned.index_to_key == new.index_to_key and (aligned.vectors != new.vectors).any()
    new["w7"], new["w9"] = -new["w7"], new["w9"] + new["w10"]
    (first, far), (second, _), (_, near), *rest = new.changes(old)
    assert (first, second, len(rest)) == ("w7", "w9", 297) and far > 1.99 and near < 0.01
    with pytest.raises(ValueError, match="count"):
        new.changes(old, min_count=5)
    for wv in old, new:
        wv.expandos["count"] = np.full(len(wv), 9)
    old.set_vecattr("w7", "count", 4)
    assert new.changes(old, min_count=5)[0][0] == "w9"
    for other, message in (random_vectors(300, 9), "sizes"), (random_vectors(7, 8), "share 7"):
        with pytest.raises(ValueError, match=message):
            new.align_to(other)


@pytest.mark.parametrize("cls", [Word2Vec, FastText])
def test_rare_words_weigh_more(cls, tmp_path):
    wv = small([["the"] * 990 + ["king"] * 10], cls).wv
    words = ["the", "king", "the", "kings"]
    weights = [1 / 991, 1 / 11, 1 / 991, 1]
    found = wv.get_mean_vectors([words, []], weighting="sif")
    np.testing.assert_allclose(found, [wv.get_mean_vector(words, weights), [0] * 12], atol=1e-6)
    wv.save_word2vec_format(tmp_path / "vectors")
    loaded = KeyedVectors.load_word2vec_format(tmp_path / "vectors")
    zipf = loaded.get_mean_vector(words[:2], [1 / (1 + 2000 / 3), 1 / (1 + 1000 / 3)])
    np.testing.assert_allclose(
        loaded.get_mean_vectors([words[:2]], weighting="sif")[0], zipf, atol=1e-6
    )


def test_matrices_and_frames():
    wv, keys = random_vectors(), ["w3", "w1"]
    expected = [[wv.similarity(a, b) for b in [*keys, "w9"]] for a in keys]
    np.testing.assert_allclose(wv.similarity_matrix(keys, [*keys, "w9"]), expected, atol=1e-6)
    np.testing.assert_allclose(wv.similarity_matrix(keys), np.array(expected)[:, :2], atol=1e-6)
    frame = wv.to_frame()
    assert frame.index.tolist() == wv.index_to_key and (frame.loc["w3"] == wv["w3"]).all()
    assert not np.shares_memory(frame.to_numpy(), wv.vectors)


@pytest.mark.parametrize(
    "groups", [{"_a": ["w1", "w2"], "$b$": ["w3"]}, {"w1": "_a", "w2": "_a", "w3": "$b$"}]
)
def test_groups_get_colours_and_a_legend(groups):
    axes = random_vectors().plot(groups, ax=Figure().subplots())
    first, second, third = map(tuple, axes.collections[0].get_facecolors())
    assert first == second != third
    titles = [(title.get_text(), title.get_parse_math()) for title in axes.get_legend().texts]
    assert titles == [("_a", False), ("$b$", False)]


def test_a_notebook_shows_keys_as_text():
    model = small([["<script>", "a&b"]], Doc2Vec)
    for page in model._repr_html_(), model.wv._repr_html_():
        assert "&lt;script&gt;" in page and "<script" not in page and "<td>12</td>" in page
    assert "<th>tags</th><td>1</td>" in model._repr_html_() and Word2Vec()._repr_html_()


@pytest.mark.parametrize(
    "statement",
    [
        "from fastw2v import corpora",
        "from fastw2v.parsing.preprocessing import STOPWORDS",
        "from fastw2v.test.utils import datapath",
        "from fastw2v.models import LdaModel",
        "import fastw2v.models.tfidfmodel",
    ],
)
def test_what_is_left_out_says_where_it_is(statement):
    with pytest.raises(ImportError, match=r"Keep that import from gensim, as gensim\."):
        exec(statement)
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("fastw2v.nothing")


TEXTS = [" ".join(words) for words in topics(120, strays=2)]
LABELS = [text[:2] for text in TEXTS]


def test_the_vectorizer_in_a_parallel_search(tmp_path):
    small(topics(), epochs=9).save(path := tmp_path / "model")
    steps = make_pipeline(WordVectorizer(vector_size=8, epochs=30), LogisticRegression())
    grid = {"wordvectorizer__vectors": [None, path, Word2Vec.load(path).wv]}
    search = GridSearchCV(steps, grid, cv=2, n_jobs=2, error_score="raise").fit(TEXTS, LABELS)
    assert search.cv_results_["mean_test_score"].min() > 0.9


def test_the_vectorizer_keeps_a_row_for_each_text():
    fitted = WordVectorizer(vector_size=8, epochs=3).set_output(transform="pandas").fit(TEXTS)
    texts = pd.DataFrame({"text": ["G0w0!", None, "", "unheard", "g0w0 " * 20_000]}, list("abcde"))
    found = pickle.loads(pickle.dumps(fitted)).transform(texts)
    assert found.index.tolist() == list("abcde") and found.columns[0] == "wordvectorizer0"
    assert np.linalg.norm(found, axis=1) == pytest.approx([1, 0, 0, 0, 1])
    again = WordVectorizer(vector_size=8, epochs=3).fit_transform(iter(TEXTS))
    np.testing.assert_array_equal(again, fitted.transform(TEXTS))
    with pytest.raises(ValueError, match="one string"):
        fitted.transform("a text")


@pytest.mark.parametrize(
    "check",
    [
        *("estimator_cloneable", "estimator_repr", "no_attributes_set_in_init", "set_params"),
        *("parameters_default_constructible", "get_params_invariance", "mixin_order"),
        *("do_not_raise_errors_in_init_or_set_params", "valid_tag_types", "transformers_unfitted"),
    ],
)
def test_the_estimator_checks_that_need_no_numbers_as_input(check):
    assert getattr(estimator_checks, f"check_{check}")("WordVectorizer", WordVectorizer()) is None
