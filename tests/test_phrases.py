import copy
import pickle
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_vectors, small, topics, write_lines

from fastw2v._corpus import phrase_counts
from fastw2v.models.phrases import FrozenPhrases, Phrases, original_scorer
from fastw2v.models.word2vec import LineSentence

CONNECTORS = frozenset(["of", "的"])
corpora = st.lists(
    st.lists(st.sampled_from(["a", "bb", "é", "汉", "of", "的"]), max_size=9), max_size=25
)
CITY = [["new", "york", "city"], ["bank", "of", "america"], ["big", "city"], ["new", "bank"]] * 5


def naive_vocab(sentences):
    counts = Counter()
    for sentence in sentences:
        places = [at for at, word in enumerate(sentence) if word not in CONNECTORS]
        counts.update(sentence[at] for at in places)
        counts.update("_".join(sentence[a : b + 1]) for a, b in pairwise(places))
    return counts


class Lazy(Phrases):
    """Scores each candidate as it comes, as a large model does after `add_vocab`."""

    def __init__(self, model):
        vars(self).update(vars(model))

    def _table(self):
        return None


def city(**settings):
    return Phrases(CITY, **{"min_count": 1, "threshold": 0.8, "connector_words": ["of"]} | settings)


@given(corpora, corpora)
def test_counts_add_up(first, second):
    model = Phrases(first, connector_words=CONNECTORS)
    assert model.vocab == naive_vocab(first)
    model.add_vocab(iter(second))
    assert model.vocab == naive_vocab(first + second)
    assert model.corpus_word_count == sum(map(len, first + second))


@given(corpora, st.sampled_from([("default", 0.2), ("npmi", 0.1)]))
def test_the_same_as_gensim(sentences, scoring):
    settings = {"min_count": 1, "connector_words": CONNECTORS}
    settings["scoring"], settings["threshold"] = scoring
    theirs = pytest.importorskip("gensim.models.phrases").Phrases(sentences, **settings)
    ours = Phrases(sentences, **settings)
    assert ours.export_phrases() == theirs.export_phrases()
    assert ours.find_phrases(sentences) == theirs.find_phrases(sentences)
    for sentence in sentences:
        assert list(ours.analyze_sentence(sentence)) == list(theirs.analyze_sentence(sentence))


@given(
    st.lists(
        st.lists(st.sampled_from(["a", "b", "a_b", "b_a", "_", "of"]), max_size=6), max_size=20
    )
)
def test_live_and_frozen_agree_and_lose_no_text(sentences):
    live = Phrases(map(iter, sentences), min_count=1, threshold=0.1, connector_words=["of"])
    for sentence in sentences:
        assert live[sentence] == live.freeze()[sentence] == Lazy(live)[sentence]
        assert "_".join(live[sentence]) == "_".join(sentence)


def test_tokens_and_pairs_are_counted_apart():
    model = Phrases([["a", "b"]] * 2 + [["a_b"]] * 9, min_count=1, threshold=0.5, scoring="npmi")
    assert model.export_phrases() == {"a_b": pytest.approx(1)}


def test_joining():
    model = city()
    sentence = ["the", "bank", "of", "america", "of", "new", "york", "city"]
    assert model[sentence] == ["the", "bank_of_america", "of", "new_york", "city"]
    assert model[iter(sentence)] == model[tuple(sentence)] == model[sentence]
    corpus = model[CITY]
    assert list(corpus) == list(corpus) == list(model[iter(CITY)]) == [model[s] for s in CITY]
    assert (len(corpus), corpus[1]) == (20, ["bank_of_america"])
    assert "new_york_city" in Phrases(corpus, min_count=1, threshold=0.5).export_phrases()


def test_nested_models_lose_nothing_of_an_iterator():
    model = city()
    assert list(model[model[iter(CITY)]]) == [model[model[sentence]] for sentence in CITY]


def test_a_failed_count_changes_nothing(monkeypatch):
    monkeypatch.setattr(phrase_counts, "BUFFER", 1)
    model = city()
    with pytest.raises(TypeError):
        model.add_vocab([["new", "of", "words"]] * 50_000 + [[7]])
    fresh = city()
    for each in model, fresh:
        each.add_vocab([["new", "words"]])
    assert (model.vocab, model.corpus_word_count) == (fresh.vocab, fresh.corpus_word_count)


def test_changes_apply_at_once():
    model = city()
    frozen = model.freeze()
    assert frozen[["new", "york", "x", "y"]] == ["new_york", "x", "y"]
    del frozen.phrasegrams["new_york"]
    frozen.phrasegrams["x_y"] = float("inf")
    assert frozen[["new", "york", "x", "y"]] == ["new", "york", "x_y"]
    model.threshold = 1000
    assert model[["new", "york"]] == ["new", "york"]
    with pytest.raises(TypeError):
        model.vocab["new"] = 0


def test_a_subclass_may_judge_candidates():
    class Everything(Phrases):
        def score_candidate(self, word_a, word_b, in_between):
            return f"{word_a}+{word_b}", 1.0

    assert Everything()[["a", "b", "c"]] == ["a+b", "c"]
    assert Everything([["a", "b"]]).export_phrases() == {"a+b": 1.0}


def test_pruning_keeps_the_commonest(monkeypatch):
    monkeypatch.setattr(phrase_counts, "BUFFER", 1)
    sentences = [["x", "y", f"rare{n}"] for n in range(50_000)]
    model = Phrases(sentences, max_vocab_size=10)
    assert model.vocab == {"x": 50_000, "y": 50_000, "x_y": 50_000}
    assert model.min_reduce == 2


def test_a_phrased_corpus_is_joined_once_for_all_epochs(tmp_path):
    class Counting(FrozenPhrases):
        calls = 0

        def _table(self):
            self.calls += 1
            return super()._table()

    sentences = topics()
    frozen = Counting(Phrases(sentences, threshold=0.1))
    model = small(frozen[LineSentence(write_lines(tmp_path / "text", sentences))], epochs=3)
    assert frozen.calls == len(sentences) and any("_" in key for key in model.wv.index_to_key)
    assert_same_vectors(model.wv, small(list(frozen[sentences]), epochs=3).wv)


def doubled(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
    return 2 * original_scorer(**locals())


@pytest.mark.parametrize("scoring", ["default", "npmi", doubled])
def test_saving(tmp_path, scoring):
    model = city(scoring=scoring)
    model.save(tmp_path / "live")
    model.freeze().save(tmp_path / "frozen")
    assert FrozenPhrases.load(tmp_path / "frozen").phrasegrams == model.export_phrases()
    copies = Phrases.load(tmp_path / "live", "r"), pickle.loads(pickle.dumps(model))
    for each in model, copy.deepcopy(model), *copies:
        each.add_vocab([["bank", "of", "york"]] * 9)
        assert (each.vocab, each.export_phrases()) == (model.vocab, model.export_phrases())


def test_a_scorer_with_no_name_can_be_saved_only_frozen(tmp_path):
    def local(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
        return 1

    model = city(scoring=local)
    with pytest.raises(TypeError, match="freeze"):
        model.save(tmp_path / "m")
    model.freeze().save(tmp_path / "m")
    assert Phrases.load(tmp_path / "m")[["big", "city"]] == ["big_city"]


def test_gensims_saved_models(tmp_path):
    module = pytest.importorskip("gensim.models.phrases")
    first = module.Phrases(CITY, 1, 0.8, connector_words=["of"])
    second = module.Phrases(first[CITY], 1, 0.5, connector_words=["of"])
    for theirs, sentences in (first, CITY), (first.freeze(), CITY), (second, list(first[CITY])):
        theirs.save(str(tmp_path / "m"))
        assert getattr(Phrases.load(tmp_path / "m"), "vocab", 0) == getattr(theirs, "vocab", 0)
        assert Phrases.load(tmp_path / "m").find_phrases(sentences) == theirs.find_phrases(
            sentences
        )


@pytest.mark.parametrize(
    ("action", "error", "words"),
    [
        (lambda: Phrases(min_count=0), ValueError, "min_count"),
        (lambda: Phrases(threshold=0), ValueError, "threshold"),
        (lambda: Phrases(scoring="npmi"), ValueError, "threshold"),
        (lambda: Phrases(scoring="other"), ValueError, "scoring"),
        (lambda: Phrases(scoring=lambda min_count: 1), ValueError, "len_vocab"),
        (lambda: Phrases(delimiter=b"_"), TypeError, "delimiter"),
        (lambda: Phrases(["a sentence"]), TypeError, "split"),
        (lambda: Phrases([[1, 2]]), TypeError, "strings"),
        (lambda: Phrases()["a sentence"], TypeError, "split"),
        (lambda: Phrases()[["a", 7]], TypeError, "strings"),
    ],
)
def test_mistakes(action, error, words):
    with pytest.raises(error, match=words):
        action()


def random_text(sentences, seed=0):
    words = np.random.default_rng(seed).zipf(1.3, (sentences, 8)) % 5000
    return [[f"w{word}" if word % 7 else "of" for word in row] for row in words.tolist()]


def test_threads_that_read_never_change_a_model():
    text, usual = random_text(3000), sys.getswitchinterval()
    expected = Phrases(text * 2).vocab
    sys.setswitchinterval(1e-6)
    try:
        for _ in range(10):
            (model := Phrases(text)).add_vocab(text)
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(model.__getitem__, text[:8]))
            assert model.vocab == expected
    finally:
        sys.setswitchinterval(usual)


def test_adding_and_joining_in_turn_seldom_copies_the_counts(monkeypatch):
    settings = {"min_count": 1, "threshold": 1, "connector_words": ["of"]}
    text, more = random_text(20_000), random_text(100, seed=1)
    model, merges, merge = Phrases(text, **settings), [], phrase_counts.merge_counts
    monkeypatch.setattr(phrase_counts, "merge_counts", lambda *a: merges.append(1) or merge(*a))
    for sentence in more:
        model.add_vocab([sentence])
        joined = list(model.analyze_sentence(sentence))
    assert len(merges) < 5
    whole = Phrases(text + more, **settings)
    assert joined == list(whole.analyze_sentence(more[-1])) and str(model) == str(whole)
    assert model.vocab == whole.vocab
