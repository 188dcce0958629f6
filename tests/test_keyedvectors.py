"""Looking up and editing."""

import copy
import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_vectors, keyed, random_vectors, small, topics

from fastw2v import KeyedVectors
from fastw2v.models.keyedvectors import pseudorandom_weak_vector


@pytest.fixture
def wv():
    return keyed(["king", "queen", "New_York"], [[3, 4], [1, 0], [0, 0]])


def test_one_key_gives_a_read_only_view_and_several_a_copy(wv):
    assert np.shares_memory(wv["king"], wv.vectors)
    for vector in wv["king"], wv.get_vector("king", norm=True):
        with pytest.raises(ValueError, match="read-only"):
            vector[0] = 1
    for keys in ["queen", "king"], ("queen", 0), iter([1, "king"]), np.array([1, 0]):
        matrix = wv[keys]
        assert matrix.tolist() == [[1, 0], [3, 4]] and matrix.flags.writeable
    assert wv[[]].shape == (0, 2)
    assert [row.tolist() for row in wv] == wv.vectors.tolist()


def test_integers_are_rows_unless_the_keys_are_integers(wv):
    assert 2 in wv and 3 not in wv and -1 not in wv and wv.get_index(np.int8(1)) == 1
    assert wv.get_index("absent", -1) == -1
    numbered = keyed([10, 20, 30], np.eye(3))
    assert 1 not in numbered and not numbered.has_index_for(1) and numbered[20][1] == 1
    wv[0] = [7, 7]
    assert wv[0].tolist() == [7, 7] and wv["king"].tolist() == [3, 4]


def test_unknown_keys_suggest_near_spellings(wv):
    for wrong, right in [("kign", "king"), ("QUEEN", "queen"), ("New York", "New_York")]:
        with pytest.raises(
            KeyError, match=f"'{wrong}' not present. Did you mean '{right}'"
        ) as info:
            wv[wrong]
        assert right in str(pickle.loads(pickle.dumps(info.value)))
    with pytest.raises(KeyError, match=r"not present$"):
        wv.most_similar("zebra")
    with pytest.raises(KeyError, match="Did you mean 10"):
        keyed([10], [[1]])["10"]


EDITS = st.lists(
    st.tuples(
        st.sampled_from(["add", "replace", "remove"]),
        st.lists(st.sampled_from(["a", "b", "c", (1, 2), b"d", 1.5]), max_size=4),
    )
)


@given(EDITS)
def test_edits_behave_as_on_a_dict(edits):
    wv, expected, copies = KeyedVectors(2), {}, []
    for step, (action, keys) in enumerate(edits):
        values = [10 * step + place for place in range(len(keys))]
        if action == "remove":
            wv.remove_keys([key for key in keys if key in expected])
            expected = {key: value for key, value in expected.items() if key not in keys}
        else:
            rows = [np.full(2, value) for value in values]
            wv.add_vectors(keys, rows, {"tag": values}, replace=action == "replace")
            for key, value in zip(keys, values, strict=True):
                expected[key] = value if action == "replace" else expected.get(key, value)
        copies.append((copy.deepcopy(wv), dict(expected)))
    for each, content in copies:
        assert each.index_to_key == list(each.key_to_index) == list(content)
        assert each.vectors.shape == (len(content), 2) and each.vectors.dtype == np.float32
        for key, value in content.items():
            assert each[key][0] == each.get_vecattr(key, "tag") == value


def test_a_refused_edit_changes_nothing(wv):
    before = copy.deepcopy(wv)
    for action in [
        lambda: wv.add_vectors(["a", "b"], np.ones((3, 2))),
        lambda: wv.add_vectors(["a", "b"], np.ones(4)),
        lambda: wv.add_vectors(["a"], np.ones((1, 2)), {"count": [1, 2]}),
        lambda: wv.add_vectors(["a", ["b"]], np.ones((2, 2))),
        lambda: wv.__setitem__("king", 1),
        lambda: wv.remove_keys(["king", "absent"]),
        lambda: wv.set_vecattr("absent", "count", 1),
    ]:
        with pytest.raises((ValueError, TypeError, KeyError)):
            action()
        assert_same_vectors(wv, before)
        assert not wv.expandos


def test_adding_one_by_one_seldom_moves_the_matrix():
    wv, addresses = KeyedVectors(3), []
    for number in range(3000):
        wv[f"w{number}"] = [number, 0, 0]
        addresses.append(wv.vectors.ctypes.data)
    assert np.count_nonzero(np.diff(addresses)) < 70
    assert wv.vectors[:, 0].tolist() == list(range(3000)) and wv.vectors.flags.c_contiguous


def test_growing_never_writes_into_a_shared_array(wv):
    wv["a"] = [1, 1]
    larger = np.zeros((9, 2), np.float32)
    wv.vectors = larger[:4]
    wv["b"] = [2, 2]
    assert not larger.any()


def test_preallocated_rows(tmp_path):
    wv = KeyedVectors(2, count=3, dtype=np.float64)
    assert [wv.add_vector("a", [1, 0]), wv.add_vector("b", [-1, 0])] == [0, 1]
    assert wv.most_similar("a") == [("b", -1)]
    wv.save(tmp_path / "saved")
    wv.save_word2vec_format(tmp_path / "text")
    assert KeyedVectors.load_word2vec_format(tmp_path / "text").index_to_key == ["a", "b"]
    wv = KeyedVectors.load(tmp_path / "saved")
    assert wv.add_vector("c", [0, 1]) == 2
    with pytest.warns(UserWarning, match="add_vectors"):
        assert wv.add_vector("d", [1, 1]) == 3
    assert wv.vectors.dtype == np.float64


def test_attributes_are_never_cut_to_fit(wv):
    for attr, values in {
        "n": [1, 2.5, 2**40],
        "s": ["a", "longer", None],
        "b": [True, 3, 0],
    }.items():
        for key, value in zip(wv.index_to_key, values, strict=True):
            wv.set_vecattr(key, attr, value)
        assert wv.expandos[attr].tolist() == values


def test_sorting_moves_everything_with_its_key(wv):
    wv.expandos["count"], wv.vectors_lockf = np.array([1, 5, 1]), np.array([0.1, 0.5, 0.9])
    wv.sort_by_descending_frequency()
    assert wv.index_to_key == ["queen", "New_York", "king"] and wv["king"].tolist() == [3, 4]
    del wv["New_York"]
    wv["new"] = [1, 1]
    assert wv.vectors_lockf.tolist() == [0.5, 0.1, 1] and wv.expandos["count"].tolist() == [5, 1, 0]


def test_lengths(wv):
    assert wv.norms is None
    np.testing.assert_allclose(wv.get_normed_vectors(), [[0.6, 0.8], [1, 0], [0, 0]])
    wv.vectors[1] = 0, 2
    wv.fill_norms()
    assert wv.norms.tolist() == [5, 2, 0]
    with pytest.warns(DeprecationWarning, match="init_sims"):
        wv.init_sims(replace=True)
    np.testing.assert_allclose(wv.vectors, [[0.6, 0.8], [0, 1], [0, 0]])


def test_vectors_for_all(wv):
    wv.expandos["count"] = np.array([70, 80, 90])
    chosen = wv.vectors_for_all(["queen", "absent", "king", "queen"])
    assert chosen.index_to_key == ["queen", "king"] and chosen["king"].tolist() == [3, 4]
    assert chosen.expandos["count"].tolist() == [2, 1]
    assert wv.vectors_for_all(["queen"], copy_vecattrs=True).get_vecattr("queen", "count") == 80
    assert len(wv.vectors_for_all([])) == 0


def test_the_instance_dict_can_go_through_json_as_in_spec2vec():
    wv = small(topics()).wv
    expected = wv.most_similar("g0w0")
    arrays = ("vectors", "expandos", "vectors_lockf")
    state = json.loads(json.dumps({k: v for k, v in vars(wv).items() if k not in arrays}))
    del state["next_index"]
    clone = KeyedVectors(12)
    clone.__dict__ = state | {"vectors": wv.vectors}
    assert clone.most_similar("g0w0") == expected
    clone["new"] = np.ones(12)
    assert len(clone) == 33


def test_pickle_and_str():
    wv = random_vectors()
    assert_same_vectors(pickle.loads(pickle.dumps(wv)), wv)
    assert str(wv) == "KeyedVectors<vector_size=13, 200 keys>"


def test_pseudorandom_weak_vector():
    vector = pseudorandom_weak_vector(50, "seed", len)
    assert vector.dtype == np.float32 and 0 < abs(vector).max() <= 0.01
    np.testing.assert_array_equal(vector, pseudorandom_weak_vector(50, "word", len))
