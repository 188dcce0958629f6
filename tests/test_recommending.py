"""Recommendations, neighbours in bulk, masks, the index, and updates."""

import pickle

import numpy as np
import pandas as pd
import pytest
from support import random_vectors, small, topics

from fastw2v import FastText, GloVe, Texts, Word2Vec
from fastw2v._corpus import carried
from fastw2v.similarities import UsearchIndexer

WALKS = (np.arange(6) + np.random.default_rng(0).integers(100, size=(3000, 1))) % 100


@pytest.fixture(scope="module")
def model():
    return small(WALKS.tolist(), sg=1, window=(1, 0), vector_size=24, epochs=10)


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize(("window", "step"), [((1, 0), 1), ((0, 1), -1)])
def test_a_one_sided_window_learns_the_direction(sg, window, step):
    model = small(WALKS, sg=sg, window=window, vector_size=24, epochs=10)
    items, _ = model.recommend([[item] for item in range(1, 99)], 1)
    assert items.ravel().tolist() == list(range(1 + step, 99 + step))


@pytest.mark.parametrize("exclude_seen", [False, True])
@pytest.mark.parametrize("stock", [range(100), range(0, 100, 3), [5, 50, 51]])
def test_recommendations_are_the_best_dot_products(model, stock, exclude_seen):
    sessions, wv = [[3, "unheard", 50, 7], [], ["unheard"], [5]] * 700, model.wv
    mask = np.isin(wv.index_to_key, stock)
    for among in [*stock, "unheard"], mask, pd.Series(mask, wv.index_to_key).sort_index():
        items, scores = model.recommend(sessions, 4, among, exclude_seen, last=2)
        assert items.shape == scores.shape == (2800, 4)
        assert items[1:3].tolist() == [[None] * 4] * 2 and np.isnan(scores[1:3]).all()
        for at, known in (2796, [3, 50, 7]), (3, [5]):
            each = dict(zip(wv.index_to_key, model.syn1neg @ wv[known[-2:]].mean(0), strict=True))
            best = sorted(set(stock) - set(known * exclude_seen), key=each.get, reverse=True)[:4]
            assert items[at].tolist() == best + [None] * (4 - len(best))
            assert scores[at, : len(best)] == pytest.approx([each[item] for item in best], abs=1e-4)


def test_next_item_scores(model):
    popular = np.array(model.wv.index_to_key)[
        np.argsort(-model.wv.expandos["count"], kind="stable")
    ]
    second = model.recommend([[20]], 2)[0][0, 1]
    sessions = [[8, 9, 10], [20, second], [30, "unheard"], ["unheard", popular[0]], [1]]
    scores = model.evaluate_next_item(sessions, topn=2)
    offered = len(set(model.recommend([[8, 9], [20], [30]], 2)[0].ravel()))
    wanted = {"hit_rate": 2 / 4, "ndcg": (1 + 1 / np.log2(3)) / 4, "mrr": 1.5 / 4}
    assert scores["model"] == pytest.approx(wanted | {"coverage": offered / 100})
    assert scores["popular"]["hit_rate"] == 1 / 4 and scores["popular"]["coverage"] <= 0.04


def test_mistakes(model, caplog):
    assert model.recommend([], 3)[0].shape == (0, 3)
    assert model.recommend([["5"]], 1)[0].tolist() == [[None]] and "keys are like" in caplog.text
    for call, message in [
        (lambda: model.recommend([1, 2]), "a sentence must be a list"),
        (lambda: model.recommend([[1]], among=["1"]), "no key of among"),
        (lambda: model.recommend([[1]], among=np.ones(3, bool)), "each of the 100 keys"),
        (lambda: model.evaluate_next_item([["1", "2"]]), "no session"),
        (lambda: small(WALKS, hs=1, negative=0).recommend([[1]]), "negative sampling"),
    ]:
        with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
            call()


@pytest.mark.parametrize("share", [None, 0.5, 0.01, 0])
@pytest.mark.parametrize("dtype", ["f4", "f2"])
def test_bulk_neighbours_and_masks_agree_with_single_queries(share, dtype):
    wv = random_vectors(2500)
    wv.vectors = wv.vectors.astype(dtype)
    mask = None if share is None else np.random.default_rng(0).random(2500) < share
    listed = None if mask is None else np.array(wv.index_to_key)[mask].tolist()
    keys, scores = wv.nearest(topn=5, among=mask)
    assert keys.shape == (2500, 5)
    for row in 0, 77, 2499:
        key = wv.index_to_key[row]
        expected = [word for word, _ in wv.most_similar(key, topn=5, among=listed)]
        assert keys[row].tolist() == expected + [None] * (5 - len(expected))
        assert wv.nearest([key], 5, listed)[0].tolist() == [keys[row].tolist()]
        for found in (
            wv.most_similar(key, topn=5, among=mask),
            *wv.most_similar_batch([key], 5, among=mask),
        ):
            assert [word for word, _ in found] == expected
            assert scores[row, : len(found)] == pytest.approx([s for _, s in found], abs=2e-3)
        for topn in None, 300:
            by_mask, by_keys = (
                wv.most_similar_cosmul(key, topn=topn, among=a) for a in (mask, listed)
            )
            assert list(by_mask) == list(by_keys)


def test_fasttext_has_neighbours_for_unknown_words():
    wv = small(topics(), FastText).wv
    assert wv.nearest(["g0w"], 3)[0].tolist() == [
        [key for key, _ in wv.most_similar("g0w", topn=3)]
    ]
    with pytest.raises(KeyError):
        random_vectors().nearest(["unheard"])


@pytest.mark.parametrize("mmap", [None, "r"])
def test_the_index_answers_batches_and_is_saved(tmp_path, mmap):
    wv = random_vectors(300)
    UsearchIndexer(wv, workers=1, expansion_search=300).save(tmp_path / "index")
    indexer = UsearchIndexer.load(tmp_path / "index", mmap)
    for each, keys in (indexer, None), (pickle.loads(pickle.dumps(indexer)), ["w7"]):
        (found, scores), exact = wv.nearest(keys, 4, indexer=each), wv.nearest(keys, 4)
        assert found.tolist() == exact[0].tolist() and scores == pytest.approx(exact[1], abs=1e-5)
    assert indexer.search(wv.vectors[:2], 301)[0][:, [0, -1]].tolist() == [
        ["w0", None],
        ["w1", None],
    ]
    with pytest.raises(ValueError, match="other keys"):
        random_vectors(299).nearest(indexer=indexer)


@pytest.mark.parametrize("rare", ["rare", 7, np.int64(7), ("a", 1)])
@pytest.mark.parametrize("cls", [Word2Vec, GloVe])
def test_updates_carry_rare_counts_through_a_save(tmp_path, cls, rare, caplog):
    model = small([*topics(), [rare, "g0w0"]], cls, min_count=4)
    count = model.wv.get_vecattr("g0w0", "count")
    for day in range(3):
        assert rare not in model.wv.key_to_index
        model.save(tmp_path / "model")
        (model := cls.load(tmp_path / "model")).update(iter([[rare, "g0w0", f"once{day}"]]))
    assert model.wv.get_vecattr(rare, "count") == 4 and len(model.carried_counts) == 3
    assert model.wv.get_vecattr("g0w0", "count") == count + 3 and len(model.loss_history) == 4
    assert not caplog.text


def test_build_vocab_keeps_gensims_rule():
    model = small([["a", "a", "b"]], min_count=2)
    model.build_vocab([["a", "b"]], update=True)
    assert model.wv.index_to_key == ["a"]


def test_carried_counts_and_the_vocabulary_are_bounded(monkeypatch):
    monkeypatch.setattr(carried, "MOST_CARRIED", 10)
    model = small([["a"] * 5 + ["b"] * 2], min_count=3, max_final_vocab=2)
    model.update([["a", *range(100)]])
    assert len(model.carried_counts) == 10
    model.update([["a", "b", "b", "c", "c", "c"]])
    assert model.wv.index_to_key == ["a", "b"]


def test_a_failed_update_changes_nothing():
    model = small([[1, 2, 3]])
    for corpus, message in ([["1", "2"]], "second vector"), ([], "empty"), ([[4], "x"], "string"):
        with pytest.raises((TypeError, ValueError), match=message):
            model.update(corpus)
    assert len(model.wv) == 3 and model.corpus_count == 1
    (fresh := small()).update([[1, 2, 3]])
    np.testing.assert_array_equal(fresh.wv.vectors, model.wv.vectors)


def test_updates_do_not_forget_items_that_are_absent():
    def shelves(first, seed):
        rng = np.random.default_rng(seed)
        return (first + rng.integers(20, size=(600, 1))) * 10 + rng.integers(10, size=(600, 6))

    model, plain = (small(shelves(0, 0), sg=1, epochs=10) for _ in range(2))
    for day in range(1, 6):
        model.update(shelves(20, day))
        plain.build_vocab(shelves(20, day), update=True)
        plain.train(shelves(20, day), total_examples=600, epochs=10)
    (old, new), (plain_old, plain_new) = (
        [each.evaluate_next_item(shelves(first, 99))["model"]["hit_rate"] for first in (0, 20)]
        for each in (model, plain)
    )
    assert old > 1.5 * plain_old and new > 0.95 * plain_new


def test_carried_counts_can_be_left_out_of_a_file(tmp_path):
    small([["a", "a", "b"]], min_count=2).save(tmp_path / "model", ignore=["carried_counts"])
    (model := Word2Vec.load(tmp_path / "model")).update([["a", "b"]])
    assert model.wv.index_to_key == ["a"]


def test_masks_as_pandas_makes_them(model):
    keys, stock = model.wv.index_to_key, pd.Series({7: True, 8: True, 9: False})
    mask = np.isin(keys, [7, 8])
    for among in (
        stock,
        stock.reindex(keys),
        stock.astype("boolean"),
        tuple(mask),
        mask.astype(object),
    ):
        assert set(model.recommend([[5]], 3, among)[0][0]) == {7, 8, None}
    for among, message in (pd.Series(mask), "to_numpy"), (stock.rename(str), "no label"):
        with pytest.raises(ValueError, match=message):
            model.recommend([[5]], 3, among)
    assert model.evaluate_next_item([[6, 7]], among=iter([7]))["popular"]["hit_rate"] == 1


def test_each_text_gets_a_row_of_recommendations():
    items, _ = small(topics()).recommend(Texts(["g0w0", None, "", "g0w1 " * 10_001]), 1)
    assert [row == [None] for row in items.tolist()] == [False, True, True, False]
