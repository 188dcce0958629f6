import copy
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_vectors, built, hooks, interrupt, separation, small, topics

from fastw2v import GloVe
from fastw2v._corpus import cooccurrence
from fastw2v._corpus.batches import Encoded
from fastw2v._progress import Progress
from fastw2v._training.backends.glove import CELL, Tiles
from fastw2v._weights.outputs import half_row

SILENT = Progress("", "", None, False)


def naive_counts(sentences, words, window):
    counts = np.zeros((words, words))
    for sentence in sentences:
        known = [word for word in sentence if word >= 0]
        for at, word in enumerate(known):
            for gap, other in enumerate(known[at + 1 : at + 1 + window], 1):
                counts[word, other] += 1 / gap
    return counts + counts.T


def runs_of(sentences):
    return [Encoded(np.array(s, np.int32), np.array([len(s)], np.int64)) for s in sentences]


@given(
    st.lists(st.lists(st.integers(-1, 8), max_size=20), max_size=8),
    st.sampled_from([1, 2, 5, 1 << 30]),
    st.integers(1, 9),
    st.sampled_from([640, 1 << 20]),  # the first spills, and counts ten tokens at a time
)
def test_counts_and_tiles(sentences, window, bands, memory):
    expected = naive_counts(sentences, 9, window)
    counter = cooccurrence.Cooccurrences(9, bands, window, 2, memory)
    found = counter.matrix(runs_of(sentences), SILENT)
    np.testing.assert_allclose(found.toarray(), expected, rtol=1e-5)

    (tiles := Tiles(counter, 2.0, 0)).fill(runs_of(sentences), SILENT)
    assert tiles.cells == np.count_nonzero(expected)
    for (band, other), place in tiles.places.items():
        for row, column, target, weight in tiles.spool[place].tolist():
            assert (row % bands, column % bands) == (band, other)
            assert target == pytest.approx(np.log(expected[row, column]), abs=1e-5)
            assert weight == pytest.approx(min(expected[row, column] / 2, 1) ** 0.75, rel=1e-5)
    tiles.spool.close()


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("size", [1, 3, 8, 15, 16, 37, 100])
def test_the_update_matches_the_reference(kernels, size, mirrored):
    rng = np.random.default_rng(size)
    state = rng.normal(0, 0.3, (5, 2, 2, half_row(size))).astype(np.float32)
    state[:, :, 1] = rng.uniform(1, 3, state[:, :, 1].shape)
    cells = np.array([(0, 1, 2.0, 1.0), (1, 0, -1.0, 0.3), (2, 2, 0.5, 0.7), (0, 3, 1, 1)], CELL)
    locks = np.array([1, 0.5, 1, 0, 1], np.float32)
    before, expected, loss = state.copy(), state.astype(np.float64), 0
    for row, column, target, weight in cells.tolist():
        row, column = (column, row) if mirrored else (row, column)
        (w, _), (c, _) = word, context = expected[row, 0], expected[column, 1]
        error = w[:size] @ c[:size] + w[-1] + c[-1] - target
        loss += weight * error**2 / 2
        steps = np.zeros((2, len(w)))
        steps[:, :size], steps[:, -1] = (
            0.1 * np.array([c * locks[row], w * locks[column]])[:, :size],
            1,
        )
        for (values, squares), step in zip((word, context), -weight * error * steps, strict=True):
            values += step / np.sqrt(squares)
            squares += step**2
    found = kernels.train_cells(state, cells, mirrored, size, 0.1, locks)
    assert found == pytest.approx(loss, rel=1e-3)
    np.testing.assert_allclose(state - before, expected - before, rtol=5e-3, atol=1e-4)


def test_defaults_and_learning():
    model = GloVe(topics(strays=2))
    assert (model.window, model.alpha, model.x_max, model.epochs) == (10, 0.05, 10, 15)
    assert separation(model.wv) > 0.5
    assert len(model.loss_history) == 15 and model.loss_history[-1] < model.loss_history[0] / 5
    np.testing.assert_array_equal(model.wv.vectors, model.adagrad[:, :, 0, :100].sum(1))


def test_the_public_matrix_follows_the_vocabulary():
    sentences = [["a", "rare", "b", "a"], ["b", "a"]]
    model = built(sentences, cls=GloVe, min_count=2, window=2)
    assert model.cooccurrence_matrix(sentences).toarray().tolist() == [[1, 3], [3, 0]]


def test_threads_and_spilling_do_not_change_the_result(monkeypatch):
    monkeypatch.setattr("fastw2v._training.backends.glove.band_count", lambda *_: 5)
    sentences = topics(3000, words=30)
    first, second = (small(sentences, GloVe, epochs=3, workers=n) for n in (1, 4))
    assert_same_vectors(first.wv, second.wv)
    spilt = small(sentences, GloVe, epochs=3, memory=0.001)
    np.testing.assert_allclose(spilt.wv.vectors, first.wv.vectors, atol=1e-3)


def test_a_saved_model_goes_on_as_the_original_does(tmp_path):
    model = small(topics(), GloVe)
    model.save(tmp_path / "m")
    others = GloVe.load(tmp_path / "m"), GloVe.load(tmp_path / "m", "c"), copy.deepcopy(model)
    for each in model, *others:
        assert each.train(iter(topics()), epochs=2) == (7200, 7200)
        assert_same_vectors(each.wv, model.wv)


def test_growing_editing_and_locking():
    model = small(topics(groups=2), GloVe, epochs=10)
    model.wv.remove_keys("g0w0")
    model.wv["g1w1"] = np.full(12, 0.25)
    model.wv.vectors_lockf = np.zeros(15, np.float32)
    before = model.wv.vectors.copy()
    model.build_vocab(topics(), update=True)
    model.train(topics(strays=2), epochs=15)
    np.testing.assert_array_equal(model.wv.vectors[:15], before)
    assert model.wv.most_similar("g3w0")[0][0].startswith("g3")


def test_a_callback_may_change_what_is_counted():
    narrow = hooks(on_train_begin=lambda model: setattr(model, "window", 1))
    assert_same_vectors(
        small(topics(), GloVe, callbacks=narrow).wv, small(topics(), GloVe, window=1).wv
    )


def test_mistakes():
    with pytest.raises(FloatingPointError, match="alpha"):
        small(topics(), GloVe, alpha=1e4)
    with pytest.raises(TypeError, match="sg"):
        GloVe(sg=1)
    with pytest.raises(ValueError, match="x_max"):
        GloVe(x_max=0)
    model = small(topics(), GloVe)
    with pytest.raises(ValueError, match="end_alpha"):
        model.train(topics(), epochs=1, end_alpha=0)
    with pytest.raises(RuntimeError, match="no tokens"):
        model.train([], epochs=1)


def test_ctrl_c_stops_the_counting_of_a_huge_window():
    corpus = [np.arange(500_000) % 7]  # minutes of work
    model, threads = built(corpus, cls=GloVe, window=10**6), threading.active_count()
    counting = lambda: threading.active_count() > threads + 1  # noqa: E731
    assert interrupt(lambda: model.train(corpus, epochs=1), once=counting) < 5
