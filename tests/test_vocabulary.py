import copy
import pickle

import numpy as np
import pytest
from support import assert_same_vectors, built, keyed, small, topics, train

from fastw2v import utils
from fastw2v._weights.outputs import Outputs

TOPICS = topics()


def counts(model):
    return {key: model.wv.get_vecattr(key, "count") for key in model.wv.index_to_key}


def test_row_order():
    assert built([list("abcd")]).wv.index_to_key == list("dcba")
    assert list(built([list("abcbd")]).wv.key_to_index) == list("bdca")
    assert built([list("abcbd")], sorted_vocab=0).wv.index_to_key == list("abcd")
    assert counts(built([list("aa")], null_word=1)) == {"a": 2, "\0": 1}


def test_tokens_of_any_hashable_type_keep_it():
    tokens = ["a", np.str_("b"), 3, np.int16(4), (5, "x"), b"y", 1.5, frozenset("z"), ""]
    wv = small([tokens] * 3, sorted_vocab=0).wv
    assert wv.index_to_key == tokens
    assert list(map(type, wv.index_to_key)) == list(map(type, tokens))
    assert all(wv[token].shape == (12,) for token in tokens)
    assert counts(built([["a", np.str_("a"), 1], np.array([1])])) == {"a": 2, 1: 2}


def test_small_integer_tokens_behave_as_strings_do():
    corpus = [[2] * 900 + [1] * 90 + [0] * 10]
    numbers, words = small(corpus), small([list(map(str, corpus[0]))])
    np.testing.assert_array_equal(numbers.cum_table, words.cum_table)
    np.testing.assert_array_equal(numbers.wv[2], words.wv["2"])
    assert numbers.cum_table[-1] == 2**31 - 1 and numbers.cum_table.dtype == np.uint32


def test_trim_rule():
    rule = {"a": utils.RULE_DISCARD, "c": utils.RULE_KEEP}
    model = small([list("aabbcd")], min_count=2, trim_rule=lambda word, n, least: rule.get(word))
    assert counts(model) == {"b": 2, "c": 1}
    assert counts(pickle.loads(pickle.dumps(model))) == counts(model)


def test_max_final_vocab_drops_ties():
    model = built([list("aaabbccd")], max_final_vocab=2)
    assert (counts(model), model.effective_min_count) == ({"a": 3}, 3)


@pytest.mark.parametrize("wrap", [list, iter])
def test_max_vocab_size_prunes_with_a_rising_floor(wrap):
    model = small(wrap([list("aabc"), list("ad"), list("bb")]), max_vocab_size=2, epochs=2)
    assert counts(model) == {"a": 3, "b": 2}
    assert model.lifecycle_events[1]["kept"] == 2 * 6  # also the b that was pruned


def test_the_steps_of_build_vocab():
    model = small(min_count=2, sample=0.1)
    assert model.scan_vocab([list("aaaaaaab"), [], list("bc")]) == (10, 3)
    assert model.raw_vocab == {"a": 7, "b": 2, "c": 1}
    model.raw_vocab["d"] += 3
    report = {"drop_unique": 1, "retain_total": 12, "num_retained_words": 3}
    report |= {"downsample_unique": 1, "downsample_total": 9}
    assert model.prepare_vocab(dry_run=True) == report
    assert len(model.wv) == 0
    assert model.prepare_vocab() == report and not model.raw_vocab
    with pytest.raises(RuntimeError, match="prepare_weights"):
        train(model, TOPICS, total_examples=1)
    model.prepare_weights()
    assert model.wv.vectors.shape == model.syn1neg.shape == (3, 12)
    assert model.estimate_memory()["vectors"] == 3 * 12 * 4


def test_options_of_build_vocab():
    model = small(min_count=5)
    model.build_vocab([list("a" * 100 + "b")], min_count=0, sample=10, keep_raw_vocab=True)
    assert model.raw_vocab == counts(model) == {"a": 100, "b": 1}
    assert (model.corpus_count, model.corpus_total_words) == (1, 101)
    chances = model.wv.expandos["sample_int"] / (2**32 - 1)
    assert chances == pytest.approx([0.26**0.5 + 0.26, 1])


def test_build_vocab_from_freq():
    model, frequencies = small(min_count=2), {"a": 5, "b": 1, "c": 9}
    model.build_vocab_from_freq(frequencies, corpus_count=4)
    model.build_vocab_from_freq({"a": 2, "d": 2}, update=True)
    assert counts(model) == {"c": 9, "a": 7, "d": 2}
    assert frequencies == {"a": 5, "b": 1, "c": 9}
    with pytest.raises(ValueError, match="'bad'"):
        model.build_vocab_from_freq({"a": 1, "bad": -1})


def test_update_appends_and_keeps_what_was_learnt():
    model = small([list("aaab" * 50)], sample=0.01, min_count=2)
    old = copy.deepcopy(model)
    model.build_vocab([list("xxyyyzbb")], update=True)
    assert list(counts(model).items()) == [("a", 150), ("b", 52), ("x", 2), ("y", 3)]
    np.testing.assert_array_equal(model.wv.vectors[:2], old.wv.vectors)
    np.testing.assert_array_equal(model.syn1neg, [*old.syn1neg, *np.zeros((2, 12))])
    fresh = small(sample=0.01, sorted_vocab=0)
    fresh.build_vocab_from_freq(counts(model))
    np.testing.assert_array_equal(model.wv.expandos["sample_int"], fresh.wv.expandos["sample_int"])
    np.testing.assert_array_equal(model.wv.vectors[2:], fresh.wv.vectors[2:])


def test_update_keeps_the_tree():
    model = small(TOPICS, sg=1, hs=1, negative=0, epochs=5, window=1)
    pair = [["g0w0", "g0w1"]]
    before = model.score(pair)
    model.build_vocab([["new", "words", "g3w3"]] * 500, update=True)
    assert model.score(pair) == pytest.approx(before - 2 * np.log(2), abs=1e-4)
    assert train(model, [["new", "g0w0"]]) == (2, 2)


def test_a_new_tree_starts_from_zero_weights():
    model = small(TOPICS, hs=1)
    model.create_binary_tree()
    assert model.syn1.any()
    model.wv.set_vecattr("g0w0", "count", 10**6)
    model.create_binary_tree()
    assert not model.syn1.any() and len(model.wv.get_vecattr("g0w0", "code")) == 1


def test_a_second_build_starts_afresh():
    model = small(TOPICS, hs=1)
    model.wv.vectors_lockf = np.zeros(32)
    model.build_vocab([list("abc")])
    train(model, [list("abc")] * 9, total_examples=9)
    fresh = built([list("abc")], hs=1)
    fresh.train_count = 1
    train(fresh, [list("abc")] * 9, total_examples=9)
    assert_same_vectors(model.wv, fresh.wv)


@pytest.mark.parametrize("update", [False, True])
def test_a_failed_build_changes_nothing(update, monkeypatch):
    model = small(TOPICS, hs=1)
    before = pickle.dumps(model)
    with pytest.raises(ZeroDivisionError):
        model.build_vocab([list("ab")], update=update, trim_rule=lambda *_: 1 / 0)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Outputs, "fit", lambda *_: 1 / 0)
        model.build_vocab([list("ab")], update=update)
    assert pickle.dumps(model) == before


def test_reset_from_copies_the_vocabulary():
    other, model = small(TOPICS), small([list("abc")], hs=1)
    model.reset_from(other)
    assert_same_vectors(model.wv, built(TOPICS).wv)
    assert train(model, TOPICS) == (3600, 3600)
    model.build_vocab([["new"]], update=True)
    assert "new" not in other.wv and counts(other) == counts(built(TOPICS))


def reverse_by_hand(model):
    model.wv = keyed(model.wv.index_to_key[::-1], model.wv.vectors[::-1])


def reverse_with_outputs(model):
    model.syn1neg = model.syn1neg[::-1]
    reverse_by_hand(model)


@pytest.mark.parametrize("reload", [False, True])
@pytest.mark.parametrize(
    "edit",
    [
        lambda model: model.wv.sort_by_descending_frequency(),
        lambda model: model.wv.remove_keys(["g0w0", "g2w3"]),
        lambda model: model.wv.add_vectors(["x", "y"], np.ones((2, 12))),
        reverse_by_hand,
        reverse_with_outputs,
    ],
)
def test_output_weights_follow_their_words(edit, reload, tmp_path):
    model = small(TOPICS, sorted_vocab=0, hs=1)
    outputs = dict(zip(model.wv.index_to_key, model.syn1neg.tolist(), strict=True))
    edit(model)
    if reload:
        model.save(tmp_path / "model")
        model = type(model).load(tmp_path / "model")
    train(model, TOPICS, start_alpha=0, end_alpha=0)
    assert model.syn1neg.tolist() == [outputs.get(key, [0] * 12) for key in model.wv.index_to_key]


def test_a_vocabulary_filtered_by_assignment_keeps_each_words_attributes():
    model = small(TOPICS, hs=1, negative=0)
    wv, pair = model.wv, [["g1w1", "g2w2"]]
    wv.vectors_lockf = np.arange(32, dtype=np.float32)
    expected = model.score(pair), counts(model)["g1w1"], wv.get_index("g1w1")
    rows = [wv.get_index(key) for key in ("g2w2", "g0w0", "g1w1")]
    wv.index_to_key, wv.vectors = [wv.index_to_key[row] for row in rows], wv.vectors[rows]
    wv.key_to_index = {key: row for row, key in enumerate(wv.index_to_key)}
    assert (model.score(pair), counts(model)["g1w1"], wv.vectors_lockf[2]) == expected
    assert train(model, pair) == (2, 2)


def test_a_word_added_with_its_vector_is_trained_and_inherits_nothing():
    model = small(TOPICS)
    del model.wv[model.wv.index_to_key[-1]]
    model.wv.add_vectors(["x"], np.ones((1, 12)), {"count": [50]})
    assert train(model, [["x"]]) == (1, 1)
    assert not model.syn1neg[-1].any() and model.syn1neg[-2].any()


def test_the_weights_can_be_made_step_by_step():
    model = small(TOPICS)
    vectors = model.wv.vectors.copy()
    assert model.total_train_time > 0 and model.layer1_size == 12
    model.scan_vocab([["new"]])
    model.prepare_vocab(update=True)
    model.update_weights()
    assert model.syn1neg.any(1).tolist() == [True] * 32 + [False]
    model.init_weights()
    assert not model.syn1neg.any()
    np.testing.assert_array_equal(model.wv.vectors[:32], vectors)


def test_renamed_words_keep_their_output_weights():
    model = small(TOPICS)
    outputs, wv = model.syn1neg.copy(), model.wv
    wv.index_to_key = [key.upper() for key in wv.index_to_key]
    wv.key_to_index = {key: row for row, key in enumerate(wv.index_to_key)}
    wv.vectors = wv.get_normed_vectors()
    wv["new"] = np.ones(12)
    assert model.predict_output_word(["G0W0"])
    np.testing.assert_array_equal(model.syn1neg, [*outputs, np.zeros(12)])


def test_loaded_vectors_can_be_trained_further():
    model = small(hs=1)
    model.wv = keyed(["g0w0", "old"], np.ones((2, 12)))
    model.build_vocab(TOPICS, update=True)
    assert train(model, TOPICS) == (3600, 3600)
    assert model.wv["old"].tolist() == [1] * 12 != model.wv["g0w0"].tolist()
