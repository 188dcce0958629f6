import copy
import logging
import pickle
import sys
import threading

import numpy as np
import pytest
from support import (
    MODES,
    assert_same_vectors,
    built,
    hooks,
    interrupt,
    run_python,
    small,
    topics,
    train,
)

from fastw2v import Word2Vec
from fastw2v.models.callbacks import CallbackAny2Vec
from fastw2v.utils import save_as_line_sentence

TOPICS = topics()


def purity(wv, neighbours=7):
    """How often a word's neighbours belong to its own group."""
    found = wv.most_similar_batch(wv.index_to_key, neighbours)
    pairs = zip(wv.index_to_key, found, strict=True)
    return np.mean([other[:2] == word[:2] for word, near in pairs for other, _ in near])


@pytest.mark.parametrize("workers", [1, 16])
@pytest.mark.parametrize("mode", MODES)
def test_each_mode_learns_planted_groups(mode, workers):
    model = small(topics(2000), epochs=3, workers=workers, batch_words=500, **MODES[mode])
    assert purity(model.wv) == 1


@pytest.mark.parametrize("alpha", [0.025, 0.2])
@pytest.mark.parametrize("mode", ["sg-ns", "sg-hs", "sg-both"])
def test_blocks_are_stable_with_wide_windows_and_high_rates(mode, alpha):
    model = small(topics(60, 100), window=500, alpha=alpha, epochs=3, workers=4, **MODES[mode])
    assert purity(model.wv) > 0.95


def test_a_seed_fixes_the_result_in_any_process(tmp_path):
    code = "from support import *; print(small(topics(), sample=0.01, sg=1).wv.vectors.tolist())"
    vectors = small(TOPICS, sample=0.01, sg=1).wv.vectors
    assert run_python(code, tmp_path).strip() == str(vectors.tolist())
    assert not np.array_equal(small(TOPICS, sample=0.01, sg=1, seed=2).wv.vectors, vectors)
    assert not np.array_equal(*(small(TOPICS, seed=None).wv.vectors for _ in range(2)))


@pytest.mark.parametrize("workers", [1, 3])
def test_the_constructor_equals_build_vocab_and_train(workers):
    model = built(TOPICS, workers=workers)
    train(model, TOPICS, epochs=3)
    assert_same_vectors(model.wv, small(TOPICS, epochs=3, workers=workers).wv)


def test_starting_weights():
    model = built(TOPICS, seed=7, hs=1)
    expected = (np.random.default_rng(7).random((32, 12), np.float32) * 2 - 1) / 12
    np.testing.assert_array_equal(model.wv.vectors, expected)
    assert model.syn1.shape == model.syn1neg.shape == (32, 12)
    assert not model.syn1.any() and not model.syn1neg.any()
    assert not hasattr(built(TOPICS), "syn1")


def test_every_token_of_a_long_sentence_is_trained():
    corpus = [["a", "b"] * 5000 + ["x", "y"] * 50]
    model = built(corpus, min_alpha=0.025)
    before = model.wv["x"].copy()
    assert train(model, corpus) == (10100, 10100)
    assert not np.allclose(model.wv["x"], before)


@pytest.mark.parametrize("batch_words", [1, 7, 50000, 10**12])
def test_batch_size_never_changes_what_is_trained(batch_words):
    corpus = topics(50, 1000)
    assert train(built(corpus, batch_words=batch_words), corpus) == (50000, 50000)


@pytest.mark.parametrize("workers", [4, 8, -1])
def test_a_file_is_trained_once_and_the_rate_ends_at_min_alpha(tmp_path, workers):
    save_as_line_sentence(topics(50, 10), tmp_path / "corpus")
    model = small(workers=workers, batch_words=20)
    model.build_vocab(corpus_file=tmp_path / "corpus")
    assert model.train(corpus_file=tmp_path / "corpus", total_words=500, epochs=1) == (500, 500)
    assert model.min_alpha_yet_reached == pytest.approx(model.min_alpha)


def test_subsampling_keeps_the_expected_share():
    corpus = [["common"] * 99 + ["rare", "unknown"]] * 1000
    model = small(sample=0.01)
    model.build_vocab_from_freq({"common": 99000, "rare": 1000}, corpus_count=1000)
    kept, read = train(model, corpus)
    ratio = 1000 / 99000
    assert read == 101000
    assert kept == pytest.approx(1000 + 99000 * (ratio**0.5 + ratio), rel=0.03)


def test_windows_close_over_unknown_words_and_stop_at_sentence_ends():
    def pairs(corpus):
        model = small(sg=1, hs=1, negative=0, window=1, alpha=0, min_alpha=0)
        model.build_vocab_from_freq({"a": 1, "b": 1}, corpus_count=len(corpus))
        train(model, corpus, compute_loss=True)
        return round(model.get_latest_training_loss() / np.log(2))

    assert pairs([["a", "?", "?", "b"]]) == 2
    assert pairs([["a"], ["b"]]) == 0


def test_the_rate_falls_linearly_and_train_overwrites_the_settings():
    rates, model = [], built(TOPICS)
    record = hooks(on_epoch_end=lambda model: rates.append(model.min_alpha_yet_reached))
    train(model, TOPICS, epochs=4, start_alpha=0.04, end_alpha=0, callbacks=record)
    assert rates == pytest.approx([0.03, 0.02, 0.01, 0])
    assert (model.epochs, model.alpha, model.min_alpha, model.train_count) == (4, 0.04, 0, 1)


def test_a_negative_rate_does_not_undo_training():
    model = small(TOPICS)
    before = model.wv.vectors.copy()
    train(model, TOPICS, start_alpha=-0.1, end_alpha=-0.1)
    np.testing.assert_array_equal(model.wv.vectors, before)


def test_training_writes_into_the_arrays_that_are_there():
    model = built(TOPICS)
    vectors, outputs = model.wv.vectors, model.syn1neg
    model.wv.fill_norms()
    train(model, TOPICS)
    assert model.wv.vectors is vectors and model.syn1neg is outputs and outputs.any()
    assert model.wv.norms is None


@pytest.mark.parametrize("dtype", [np.float32, np.float64, int])
@pytest.mark.parametrize("sg", [0, 1])
def test_locked_rows_stay_exactly_as_they_were(sg, dtype):
    model = built(TOPICS, sg=sg, workers=4, batch_words=300)
    before = model.wv.vectors.copy()
    model.wv.vectors_lockf = np.array([0, 1], dtype)
    train(model, TOPICS, epochs=2)
    assert (model.wv.vectors != before).any(1).tolist() == [False, True] * 16
    assert model.syn1neg.any(1).all()


def test_loss_is_summed_exactly_over_threads_and_epochs():
    corpus = [["a", "b"]] * 5000
    model = built(corpus, sg=1, hs=1, negative=0, alpha=0, min_alpha=0, workers=4, batch_words=50)
    start = hooks(on_train_begin=lambda model: setattr(model, "running_training_loss", 2.0**30))
    train(model, corpus, epochs=3, compute_loss=True, callbacks=start)
    assert model.get_latest_training_loss() - 2**30 == pytest.approx(30000 * np.log(2))
    train(model, corpus)
    assert model.get_latest_training_loss() == 0


def test_hooks_run_in_order_in_the_calling_thread():
    calls = []

    class Recorder(CallbackAny2Vec):
        def __getattribute__(self, name):
            if not name.startswith("on_"):
                return super().__getattribute__(name)
            return lambda model: calls.append((name, threading.current_thread()))

    model = small(TOPICS, epochs=2, workers=2, callbacks=[Recorder()])
    names = ["on_train_begin", *["on_epoch_begin", "on_epoch_end"] * 2, "on_train_end"]
    assert calls == [(name, threading.current_thread()) for name in names]
    assert not hasattr(model, "callbacks")


def test_a_hook_can_change_the_rate_and_stop_training():
    seen = []

    def freeze(model):
        seen.append(model.wv.vectors.copy())
        model.alpha = model.min_alpha = 0
        if len(seen) == 2:
            raise StopIteration

    with pytest.raises(StopIteration):
        train(built(TOPICS), TOPICS, epochs=5, callbacks=hooks(on_epoch_end=freeze))
    np.testing.assert_array_equal(*seen)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_copies_train_on_identically_even_from_a_hook(clone):
    copies = []
    model = small(TOPICS, hs=1, callbacks=hooks(on_train_end=lambda m: copies.append(clone(m))))
    for each in model, copies[0]:
        train(each, TOPICS)
    assert_same_vectors(model.wv, copies[0].wv)


@pytest.mark.parametrize("sg", [0, 1])
def test_ctrl_c_stops_a_slow_batch_and_leaves_a_usable_model(sg):
    corpus = topics(2, 30000)  # minutes of work
    model = built(corpus, sg=sg, window=30000, vector_size=500, workers=2, alpha=1e-4)
    threads = threading.active_count()
    assert interrupt(lambda: train(model, corpus, epochs=100), once=model.syn1neg.any) < 5
    assert threading.active_count() <= threads
    assert np.isfinite(model.wv.vectors).all()
    assert train(model, [corpus[0][:9]]) == (9, 9)


def test_training_works_after_the_main_thread_ends(tmp_path):
    code = """
        import threading
        from support import *
        def work():
            threading.main_thread().join()
            print(len(small(topics()).wv))
        threading.Thread(target=work).start()
    """
    if sys.version_info[:2] == (3, 12) and sys.version_info < (3, 12, 3):
        pytest.skip("these releases start no thread once the main one has ended")
    assert run_python(code, tmp_path) == "32\n"


@pytest.mark.parametrize("sg", [0, 1])
def test_score_is_the_log_probability(sg):
    model = small(TOPICS, sg=sg, hs=1, epochs=5, window=1)
    first = model.wv.index_to_key[0]
    words = model.wv.index_to_key

    def log_chance(word, given):
        signs = 1 - 2.0 * model.wv.get_vecattr(word, "code")
        scores = model.syn1[model.wv.get_vecattr(word, "point")] @ model.wv[given]
        return -np.logaddexp(0, -signs * scores).sum()

    before = copy.deepcopy(model)
    model.wv.vectors.flags.writeable = False
    scores = model.score([[first, "?", word] for word in words] + [[]])
    assert model.score(iter(TOPICS), total_sentences=3).shape == (3,)
    assert scores.dtype == np.float32
    expected = [log_chance(word, first) + log_chance(first, word) for word in words]
    np.testing.assert_allclose(scores, [*expected, 0], atol=1e-4)
    assert sum(np.exp(log_chance(word, first)) for word in words) == pytest.approx(1)
    np.testing.assert_array_equal(model.syn1, before.syn1)


def test_predict_output_word():
    model = small(TOPICS, epochs=10)
    found = model.predict_output_word(["g1w0", model.wv.get_index("g1w1"), "?"], topn=32)
    assert {word[:2] for word, _ in found[:8]} == {"g1"}
    assert sum(chance for _, chance in found) == pytest.approx(1, abs=1e-5)
    assert model.predict_output_word(["?"]) is None
    model.syn1neg *= 1e4
    assert np.isfinite(model.predict_output_word(["g1w0"])[0][1])


class Walker(Word2Vec):
    """Swaps placeholders for real sentences, as fastnode2vec does."""

    def _do_train_job(self, sentences, alpha, inits):
        self.batches.append(sentences)
        return super()._do_train_job([TOPICS[row] for row, *_ in sentences], alpha, inits)


@pytest.mark.parametrize("wrap", [list, iter])
def test_an_override_of_do_train_job_gets_every_batch(wrap):
    model = built(TOPICS, cls=Walker, batch_words=120, workers=2)
    model.batches = []
    placeholders = [[row] * 12 for row in range(300)]
    assert train(model, wrap(placeholders), epochs=10, compute_loss=True) == (36000, 36000)
    assert sorted(s for batch in model.batches for s in batch) == sorted(placeholders * 10)
    assert {len(batch) for batch in model.batches} == {10}
    assert purity(model.wv) == 1 and model.get_latest_training_loss() > 0


def test_do_train_job_can_be_called_alone():
    model = built(TOPICS)
    assert model._do_train_job([["g0w0", "g0w1", "?"]], 0.1, None) == (2, 3)
    assert model.syn1neg.any()


@pytest.mark.parametrize("wrap", [list, iter])
def test_overrides_get_real_sentences_from_the_constructor(wrap):
    class Spy(Word2Vec):
        def build_vocab(self, corpus_iterable, **options):
            assert next(iter(corpus_iterable)) == TOPICS[0]
            super().build_vocab(corpus_iterable, **options)

    assert_same_vectors(small(wrap(TOPICS), Spy, epochs=2).wv, small(TOPICS, epochs=2).wv)


def test_logging_is_silent_by_default(tmp_path):
    code = "sys.stderr = sys.stdout; from support import *; small(topics(), hs=1)"
    assert run_python(code, tmp_path) == ""


def test_log_lines(caplog):
    caplog.set_level(logging.INFO, "fastw2v")
    model = small(TOPICS, hs=1, callbacks=())
    train(model, TOPICS, total_examples=7, report_delay=0)
    small(callbacks=[CallbackAny2Vec()])
    for words in [
        *("counted 3600 tokens", "epoch 0 done", "words/s", "both on", "above the"),
        *("total_examples is 7", "not stored"),
    ]:
        assert words in caplog.text
    assert str(model) == "Word2Vec<vocab=32, vector_size=12, alpha=0.025>"
    assert [e["event"] for e in model.lifecycle_events] == [
        "build_vocab",
        "train",
        "created",
        "train",
    ]


def test_sample_int_may_be_edited_and_follows_sample():
    model = built(TOPICS, sample=1e-4)
    assert train(model, TOPICS)[0] < 500
    model.wv.expandos["sample_int"][:] = 2**32 - 1
    assert train(model, TOPICS)[0] == 3600
    model.sample = 1e-5
    assert train(model, TOPICS)[0] < 200


def test_edited_counts_reach_the_next_call():
    model = small(TOPICS, hs=1)
    fresh = copy.deepcopy(model)  # without the tables that `model` keeps between calls
    for each in model, fresh:
        each.wv.expandos["count"][5] = 10**6
        each.create_binary_tree()
        train(each, TOPICS)
    assert_same_vectors(model.wv, fresh.wv)


def test_a_hook_can_set_the_epochs_before_they_start():
    shorten = hooks(on_train_begin=lambda model: setattr(model, "epochs", 2))
    assert train(built(TOPICS), TOPICS, epochs=9, callbacks=shorten) == (7200, 7200)
