"""Mistakes are named, and nothing that a user passes or assigns can hang or crash the engine."""

import copy
import itertools
import re
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import MODES, built, hooks, small, topics, train

from fastw2v import KeyedVectors, Word2Vec

TOPICS = topics()


@pytest.mark.parametrize("corpus", [["hello world"], "corpus.txt", [["a"], b"bytes"]])
def test_strings_are_not_taken_as_letters(corpus):
    with pytest.raises(TypeError) as error:
        small(corpus)
    assert all(hint in str(error.value) for hint in (".split()", "list(text)", "corpus_file="))


@pytest.mark.parametrize("cap", [None, 100])
@pytest.mark.parametrize("sentence", [None, float("nan"), iter("ab"), 3, [["nested"]]])
def test_what_is_not_a_sentence(sentence, cap):
    with pytest.raises(TypeError, match=r"list of tokens|hashable"):
        small([["a", "b"], sentence], max_vocab_size=cap)


def test_the_corpus_must_be_given_once(tmp_path):
    for arguments in [(), (TOPICS, "file"), (3,), (None, tmp_path / "absent"), (None, TOPICS)]:
        with pytest.raises(TypeError, match="corpus"):
            small().build_vocab(*arguments)


def test_old_spellings_name_the_new_ones():
    model = small(TOPICS)
    for error, new, action in [
        (TypeError, "vector_size", lambda: Word2Vec(size=100)),
        (TypeError, "epochs", lambda: Word2Vec(iter=5)),
        (TypeError, "corpus_iterable", lambda: model.build_vocab(sentences=TOPICS)),
        (TypeError, "alpha", lambda: train(model, TOPICS, alpha=0.1)),
        (TypeError, r"model\.wv\['word'\]", lambda: model["word"]),
        (AttributeError, "key_to_index", lambda: model.wv.vocab),
        (AttributeError, "index_to_key", lambda: model.wv.index2word),
        (AttributeError, "index_to_key", lambda: model.wv.index2entity),
        (AttributeError, "get_normed_vectors", lambda: model.wv.vectors_norm),
        (AttributeError, r"wv\.most_similar", lambda: model.most_similar("a")),
        (AttributeError, r"Word2Vec\.load", lambda: model.load("file")),
    ]:
        with pytest.raises(error, match=new):
            action()
    with pytest.warns(UserWarning, match="colour"):
        train(model, TOPICS, colour=1)


BAD_SETTINGS = [
    *[("window", 0), ("negative", -1), ("workers", 0), ("workers", -2), ("vector_size", 0)],
    *[("negative", 10**9), ("workers", 10**6), ("sample", -1), ("batch_words", 0), ("seed", -1)],
    *[("alpha", float("nan")), ("ns_exponent", float("inf")), ("window", "wide"), ("sg", None)],
]


@pytest.mark.parametrize(("name", "value"), BAD_SETTINGS)
def test_bad_settings_are_named(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        small(TOPICS, **{name: value})
    model = built(TOPICS)
    setattr(model, name, value)
    with pytest.raises((ValueError, TypeError), match=name):
        train(model, TOPICS)


def test_unusual_settings_that_clients_pass():
    settings = {
        "window": np.int64(10**15),
        "workers": 1.5,
        "negative": "3",
        "sample": None,
        "min_count": 0,
    }
    model = small(TOPICS, sg=True, vector_size=8.0, ns_exponent=-300, hashfxn=len, **settings)
    assert np.isfinite(model.wv.vectors).all() and model.syn1neg.any()
    assert train(built([["only"] * 3], hs=1), [["only"] * 3]) == (3, 3)


def test_calls_out_of_order():
    for action in [
        lambda: Word2Vec([]),
        lambda: small(TOPICS, min_count=10**6, hs=1),
        lambda: train(small(), TOPICS),
        lambda: small().build_vocab(TOPICS, update=True),
        lambda: small().prepare_vocab(),
        lambda: small(TOPICS).score(TOPICS),
        lambda: small(TOPICS, hs=1, negative=0).predict_output_word(["g0w0"]),
    ]:
        with pytest.raises(RuntimeError):
            action()
    with pytest.raises(ValueError, match="hs and negative"):
        Word2Vec(hs=0, negative=0)
    with pytest.raises(TypeError, match="callback"):
        small(TOPICS, callbacks=[print])


def test_a_refused_train_changes_nothing(write):
    model = built(TOPICS, epochs=4)
    before = dict(vars(model))
    for options in [
        {"corpus_iterable": TOPICS, "total_examples": 300},
        {"corpus_iterable": TOPICS, "total_examples": 300, "epochs": 0},
        {"corpus_iterable": TOPICS, "epochs": 1},
        {"corpus_file": write("a b"), "total_examples": 1, "epochs": 1},
    ]:
        with pytest.raises(ValueError, match=r"epochs|total_"):
            model.train(start_alpha=0.5, **options)
    assert all(getattr(model, name) is value for name, value in before.items() if value is not None)


def test_a_spent_iterator_is_an_error():
    sentences = iter(TOPICS)
    with pytest.raises(RuntimeError, match="no tokens"):
        train(built(sentences), sentences)


def test_exceptions_from_the_corpus_and_from_workers_reach_the_caller():
    class Flaky:
        passes = 0

        def __iter__(self):
            self.passes += 1
            yield from TOPICS * 30
            if self.passes == 2:
                raise ConnectionError("second pass")

    class Broken(Word2Vec):
        def _do_train_job(self, sentences, alpha, inits):
            raise ConnectionError("worker")

    threads = threading.active_count()
    with pytest.raises(ConnectionError, match="second pass"):
        small(Flaky(), workers=4)
    with pytest.raises(ConnectionError, match="worker"):
        small(TOPICS, Broken, workers=4, batch_words=10)
    assert threading.active_count() <= threads


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("mode", MODES)
def test_divergence_names_alpha_and_a_nan_does_not_spread(mode, workers):
    with pytest.raises(FloatingPointError, match="alpha"):
        small(TOPICS, alpha=50, workers=workers, **MODES[mode])
    model = built(TOPICS, workers=workers, **MODES[mode])
    model.wv.vectors[3, 11] = np.nan
    with pytest.raises(FloatingPointError, match="alpha"):
        train(model, TOPICS)
    assert np.isnan(model.wv.vectors).sum() == 1


def unaligned(array):
    result = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    result[:] = array
    return result


def owner_of(model, name):
    return model.wv if name == "vectors" else model


@pytest.mark.parametrize("name", ["vectors", "syn1neg", "syn1"])
@pytest.mark.parametrize(
    "recast",
    [np.float64, np.asfortranarray, np.ndarray.tolist, unaligned, lambda a: a.astype(">f4")],
)
def test_arrays_in_another_form_are_converted(name, recast):
    plain = small(TOPICS, hs=1)
    model = copy.deepcopy(plain)
    setattr(owner_of(model, name), name, recast(getattr(owner_of(model, name), name)))
    for each in plain, model:
        train(each, TOPICS)
    np.testing.assert_array_equal(model.wv.vectors, plain.wv.vectors)


def read_only(array):
    return np.broadcast_to(array, array.shape)


@pytest.mark.parametrize("in_hook", [False, True])
@pytest.mark.parametrize("name", ["vectors", "syn1neg", "syn1"])
@pytest.mark.parametrize("spoil", [lambda a: a[:5], lambda a: a[:, :5], np.ravel, read_only])
def test_unfit_arrays_are_refused_by_name(name, spoil, in_hook):
    def assign(model):
        setattr(owner_of(model, name), name, spoil(getattr(owner_of(model, name), name)))

    model = built(TOPICS, hs=1)
    if not in_hook:
        assign(model)
    with pytest.raises(ValueError, match=name):
        train(model, TOPICS, epochs=2, callbacks=hooks(on_epoch_end=assign) * in_hook)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda wv: wv.key_to_index.update(g0w0=10**6),
        lambda wv: wv.set_vecattr("g0w0", "count", -1),
        lambda wv: wv.set_vecattr("g0w0", "point", wv.get_vecattr("g0w0", "point") + 2**31 - 99),
        lambda wv: wv.set_vecattr("g0w0", "point", wv.get_vecattr("g0w0", "point") + 2**31),
        lambda wv: wv.set_vecattr("g0w0", "code", np.zeros(99, np.uint8)),
        lambda wv: setattr(wv, "vectors_lockf", np.array([])),
        lambda wv: setattr(wv, "vectors_lockf", np.array([np.nan])),
        lambda wv: wv.index_to_key.append("extra"),
    ],
)
def test_a_spoilt_vocabulary_is_refused(spoil):
    model = built(TOPICS, hs=1)
    spoil(model.wv)
    with pytest.raises(ValueError):
        train(model, TOPICS)


def test_a_hook_may_replace_arrays_and_grow_the_vocabulary():
    corpus, snapshots = [*TOPICS, ["new", "words"]], []

    def meddle(model):
        model.wv.vectors = model.wv.vectors.copy()
        model.build_vocab(corpus[-1:], update=True)
        snapshots.append(model.wv["new"].copy())

    model = built(TOPICS, hs=1, workers=3)
    assert train(model, corpus, epochs=2, callbacks=hooks(on_epoch_end=meddle)) == (7202, 7204)
    assert not np.array_equal(*snapshots)


@pytest.mark.skipif(bool(sysconfig.get_config_var("Py_GIL_DISABLED")), reason="it reads a copy")
def test_a_token_that_edits_its_sentence():
    class Shrinker:
        def __hash__(self):
            sentence.clear()
            return 0

    sentence = [Shrinker(), *map(str, range(1000))]
    with pytest.raises(RuntimeError, match="changed its length"):
        small([sentence])


def test_threads_may_share_one_model():
    model = built(TOPICS, hs=1, workers=2, batch_words=100)
    fresh = (f"new{number}" for number in itertools.count())
    editing = threading.Lock()
    # An action that meets another thread's update half done may be refused, in these words.
    refusals = "vectors has shape|points past"

    def repeat(action):
        for _ in range(30):
            try:
                action()
            except ValueError as error:
                assert re.search(refusals, str(error))

    def edit(change):
        with editing:  # or the test itself could assign a copy from before an update
            change()

    actions = [
        lambda: train(model, TOPICS),
        lambda: train(model, TOPICS, epochs=2),
        lambda: edit(lambda: model.build_vocab([[next(fresh)]], update=True)),
        lambda: model.wv.most_similar("g0w0"),
        lambda: edit(lambda: setattr(model, "syn1neg", model.syn1neg.copy())),
    ]
    with ThreadPoolExecutor(len(actions)) as pool:
        list(pool.map(repeat, actions))
    for action in actions:
        action()
    assert len(model.wv) == len(model.syn1neg) == 32 + 31
    assert np.isfinite(model.wv.vectors).all()


def test_vectors_that_do_not_match_their_keys_are_refused_by_queries():
    wv = KeyedVectors(2)
    wv.add_vectors(["a", "b"], np.eye(2))
    wv.vectors = np.ones((5, 2))
    with pytest.raises(ValueError, match="2 keys"):
        wv.most_similar("a")
