import collections
import io
import json
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_vectors, damaged, keyed, run_python, small, topics, train

from fastw2v import KeyedVectors, Word2Vec
from fastw2v._formats import native, tensors
from fastw2v.utils import SaveLoad

TOPICS = topics()


def saved(thing, **options):
    stream = io.BytesIO()
    thing.save(stream, **options)
    return stream.getvalue()


def reloaded(thing, **options):
    return SaveLoad.load(io.BytesIO(saved(thing, **options)))


@pytest.mark.parametrize("name", ["model", "model.gz"])
def test_training_goes_on_exactly(tmp_path, name):
    model = small(TOPICS, hs=1, sample=0.01, comment={"a": (1, 2)}, hashfxn=lambda key: 0)
    model.build_vocab([["new", "words"]], update=True, keep_raw_vocab=True)
    model.wv.vectors_lockf = np.array([1, 0], np.float32)
    model.save(tmp_path / name)
    loaded = Word2Vec.load(tmp_path / name)
    assert os.listdir(tmp_path) == [name]
    assert loaded.__getstate__().keys() == model.__getstate__().keys()
    assert (loaded.comment, loaded.raw_vocab) == (model.comment, {"new": 1, "words": 1})
    assert loaded.lifecycle_events == model.lifecycle_events
    assert loaded.random.rand() == model.random.rand()
    for each in model, loaded:
        each.build_vocab([["more"]], update=True)
        train(each, TOPICS, total_examples=300)
    assert_same_vectors(loaded.wv, model.wv)
    np.testing.assert_array_equal(loaded.syn1, model.syn1)


ATOMS = st.one_of(
    st.text(st.characters()),
    st.integers(),
    st.floats(allow_nan=False),
    st.binary(),
    st.booleans(),
    st.text("ab").map(np.str_),
    st.integers(0, 99).map(np.int64),
    st.floats(allow_nan=False, width=32).map(np.float32),
)
KEYS = st.recursive(ATOMS, lambda inner: st.lists(inner, max_size=3).map(tuple), max_leaves=4)


@given(st.lists(KEYS, unique_by=repr, max_size=8), st.sampled_from(["f2", "f4", "f8"]))
def test_keys_keep_their_types(keys, dtype):
    wv = KeyedVectors(3, dtype=dtype)
    wv.index_to_key, wv.vectors = keys, np.arange(3 * len(keys), dtype=dtype).reshape(-1, 3)
    loaded = reloaded(wv)
    assert repr(loaded.index_to_key) == repr(keys)
    assert list(map(type, loaded.index_to_key)) == list(map(type, keys))
    assert loaded.vectors.dtype == dtype and loaded.vectors.tobytes() == wv.vectors.tobytes()


def test_other_plain_attributes():
    wv = keyed("ab", np.eye(2))
    wv.key_to_index["alias"] = 0
    wv.extra = [
        *({1: {2}, "array": frozenset()}, collections.Counter("aab"), float("nan"), np.True_),
        *(np.array(["x", "yz"]), np.array([None, "a"]), np.array(3.0), np.eye(3, dtype="i2")[::2]),
    ]
    wv.state = wv.checksums = np.arange(2)
    loaded = reloaded(wv)
    assert repr(vars(loaded)) == repr(vars(wv))


def test_code_is_refused_by_name_before_writing(write):
    model, path = small(TOPICS), write("precious")
    model.wv.helper = {"f": len}
    with pytest.raises(TypeError, match=r"wv\.helper\.f.*ignore=.*pickle"):
        model.save(path)
    assert path.read_text() == "precious"
    loaded = reloaded(model, ignore=["helper", "syn1neg"])
    assert loaded.wv.helper is loaded.syn1neg is None and model.syn1neg is not None
    model.wv.helper = model
    with pytest.raises(TypeError, match="itself"):
        model.save(path)


def test_a_failed_save_leaves_the_old_file(write, monkeypatch):
    path = write("precious")
    monkeypatch.setattr(os, "fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        small(TOPICS).save(path)
    assert path.read_text() == "precious" and os.listdir(path.parent) == [path.name]


def test_mmap(tmp_path):
    model, path = small(TOPICS, sg=1, hs=1), tmp_path / "model"
    model.wv.vectors_lockf[:] = 0.5
    model.save(path)
    mapped = Word2Vec.load(path, mmap="r")
    assert isinstance(mapped.wv.vectors, np.memmap) and mapped.wv.vectors.flags.aligned
    assert mapped.wv.most_similar("g0w0") == model.wv.most_similar("g0w0")
    np.testing.assert_array_equal(mapped.score(TOPICS), model.score(TOPICS))
    with pytest.raises(ValueError, match="read-only"):
        train(mapped, TOPICS)
    train(Word2Vec.load(path, mmap="c"), TOPICS)
    if os.name == "posix":
        mapped.save(path)  # over the file that it maps
    assert_same_vectors(Word2Vec.load(path).wv, model.wv)
    model.save(tmp_path / "model.gz")
    with pytest.raises(OSError, match="uncompressed"):
        Word2Vec.load(tmp_path / "model.gz", mmap="r")


class Custom(Word2Vec):
    made = 0

    def __init__(self, *arguments, **settings):
        Custom.made += 1
        super().__init__(*arguments, **settings)


def test_subclasses_come_back_without_being_called_or_imported(tmp_path):
    small(TOPICS, Custom).save(tmp_path / "model")
    made = Custom.made
    assert (
        type(Word2Vec.load(tmp_path / "model"))
        is type(KeyedVectors.load(tmp_path / "model"))
        is Custom
    )
    assert Custom.made == made
    code = """
        import fastw2v
        sys.stderr = sys.stdout
        print(fastw2v.Word2Vec.load("model"), "test_native_format" in sys.modules)
    """
    output = run_python(code, tmp_path)
    assert (
        "Custom is not imported" in output and "Word2Vec<vocab=32" in output and "False" in output
    )


def test_the_wrong_kind_of_file(write, tmp_path, monkeypatch):
    wv = keyed("ab", np.eye(2))
    with pytest.raises(AttributeError, match=r"KeyedVectors\.load"):
        Word2Vec.load(write(saved(wv)))
    with pytest.raises(ValueError, match="load_word2vec_format"):
        KeyedVectors.load(write("2 2\na 1 0\nb 0 1\n"))
    with pytest.raises(ValueError, match=r"load\(\)"):
        KeyedVectors.load_word2vec_format(write(saved(wv)))
    with monkeypatch.context() as patch:
        patch.setattr(native, "FORMAT_VERSION", 99)
        future = saved(wv)
    with pytest.raises(ValueError, match="version 99; upgrade"):
        KeyedVectors.load(write(future))


def test_the_safetensors_library_reads_the_file(tmp_path):
    model = small(TOPICS, hs=1)
    model.save(tmp_path / "model")
    arrays = pytest.importorskip("safetensors.numpy").load_file(tmp_path / "model")
    np.testing.assert_array_equal(arrays["wv.vectors"], model.wv.vectors)
    assert json.loads(arrays["state"].tobytes())["object"]["attributes"]["window"] == 5


GOOD = saved(small([list("abc")], hs=1, vector_size=2))


@given(damaged(GOOD))
def test_any_damage_is_refused(content):
    if not content.startswith(GOOD):
        with pytest.raises((ValueError, EOFError), match="the open file"):
            Word2Vec.load(io.BytesIO(content))


def test_a_false_size_is_refused_before_allocating(write):
    entry = {"dtype": "F32", "shape": [2**40], "data_offsets": [0, 2**42]}
    header = json.dumps({"__metadata__": {"format": "fastw2v", "version": "1"}, "big": entry})
    content = len(header).to_bytes(8, "little") + header.encode() + bytes(99)
    for file in write(content), io.BytesIO(content):
        with pytest.raises(EOFError, match=r"cut short.*big"):
            Word2Vec.load(file)


@pytest.mark.parametrize(
    "state", [{"array": "absent"}, {"eval": "1"}, {"object": {}}, {"tuple": 3}, {}, [1]]
)
def test_a_malformed_state_is_refused(state):
    stream = io.BytesIO()
    arrays = {"state": np.frombuffer(json.dumps(state).encode(), np.uint8)}
    tensors.write_tensors(stream, arrays, {"format": "fastw2v", "version": "1"})
    with pytest.raises(ValueError, match="malformed"):
        Word2Vec.load(io.BytesIO(stream.getvalue()))
