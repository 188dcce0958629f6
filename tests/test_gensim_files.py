"""gensim's pickles, imitated here with empty classes so that these tests need no gensim."""

import collections
import gzip
import io
import os
import pickle
import sys
import types
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from support import damaged

from fastw2v import KeyedVectors, Word2Vec

VECTORS = np.arange(6, dtype=np.float32).reshape(3, 2) / 8
KEYS = ["a", np.str_("词"), "c"]
CODES = [np.array(code, np.uint8) for code in ([1], [0, 0], [0, 1])]
POINTS = [np.array(point, np.uint32) for point in ([1], [1, 0], [1, 0])]
MODULES = {}


def instance(path, **attributes):
    name, _, kind = path.rpartition(".")
    for length in range(1, name.count(".") + 2):
        parent = ".".join(name.split(".")[:length])
        MODULES.setdefault(parent, types.ModuleType(parent))
    made = vars(MODULES[name]).setdefault(kind, type(kind, (), {"__module__": name}))()
    vars(made).update(attributes)
    return made


def pickled(thing, protocol=4):
    with mock.patch.dict(sys.modules, MODULES):
        return pickle.dumps(thing, protocol)


def vectors_4(**changes):
    expandos = {"count": np.array([9, 4, 2])}
    expandos |= {"code": np.fromiter(CODES, object), "point": np.fromiter(POINTS, object)}
    attributes = {"vectors": VECTORS, "index_to_key": KEYS, "expandos": expandos, "next_index": 0}
    attributes |= {"key_to_index": {key: row for row, key in enumerate(KEYS)}, "vector_size": 2}
    return instance("gensim.models.keyedvectors.KeyedVectors", **attributes | changes)


def model_4(**changes):
    attributes = {"wv": vectors_4(), "window": 2, "hs": 1, "vector_size": 2, "sample": 0}
    attributes |= {"syn1": VECTORS + 1, "syn1neg": np.asfortranarray(VECTORS + 2), "seed": 3}
    attributes |= {"random": np.random.RandomState(1), "raw_vocab": collections.defaultdict(int)}
    return instance("gensim.models.word2vec.Word2Vec", hashfxn=hash, **attributes | changes)


def model_3():
    rows = zip(KEYS, [9, 4, 2], CODES, POINTS, strict=True)
    vocab = {
        key: instance(
            "gensim.models.keyedvectors.Vocab", count=n, code=c, point=p, sample_int=2**32
        )
        for key, n, c, p in rows
    }
    wv = instance(
        "gensim.models.keyedvectors.Word2VecKeyedVectors",
        vocab=vocab,
        index2word=KEYS,
        vectors=VECTORS,
    )
    weights = {"syn1": VECTORS + 1, "syn1neg": VECTORS + 2, "vectors_lockf": np.ones(3, "f")}
    return instance(
        "gensim.models.word2vec.Word2Vec",
        wv=wv,
        window=2,
        hs=1,
        vector_size=2,
        vocabulary=instance("gensim.models.word2vec.Word2VecVocab", sample=0),
        trainables=instance("gensim.models.word2vec.Word2VecTrainables", seed=3, **weights),
        callbacks=[instance("long_gone.Callback")],
    )


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize("make", [model_3, model_4])
def test_models_load_whole_and_train_on(write, make, protocol, tmp_path):
    Word2Vec.load(write(pickled(make(), protocol))).save(tmp_path / "converted")
    model = Word2Vec.load(tmp_path / "converted")
    assert (model.wv.index_to_key, model.window, model.seed) == (KEYS, 2, 3)
    for offset, array in enumerate([model.wv.vectors, model.syn1, model.syn1neg]):
        np.testing.assert_array_equal(array, VECTORS + offset)
    assert model.wv.get_vecattr("词", "count") == 4
    assert model.wv.get_vecattr("c", "code").tolist() == [0, 1]
    assert model.wv.expandos.get("sample_int", np.ones(1)).all()
    assert model.train([KEYS], total_examples=1, epochs=1) == (3, 3)


def test_side_files(write, tmp_path):
    wv = vectors_4(__numpys=["vectors"])
    del wv.vectors
    content = pickled(model_4(wv=wv))
    with pytest.raises(FileNotFoundError, match=r"m\.wv\.vectors\.npy"):
        Word2Vec.load(write(content, "m"))
    np.save(side := tmp_path / "m.wv.vectors.npy", VECTORS)
    np.savez_compressed(tmp_path / "m.gz.wv.vectors.npz", val=VECTORS)
    for path in tmp_path / "m", write(gzip.compress(content), "m.gz"):
        np.testing.assert_array_equal(Word2Vec.load(path).wv.vectors, VECTORS)
    assert isinstance(Word2Vec.load(tmp_path / "m", mmap="r").wv.vectors, np.memmap)
    side.write_bytes(side.read_bytes()[:-4])
    with pytest.raises(ValueError, match=r"m\.wv\.vectors\.npy is damaged"):
        Word2Vec.load(tmp_path / "m")
    with pytest.raises(ValueError, match="cannot name a side file"):
        KeyedVectors.load(write(pickled(vectors_4(__numpys=["../x"]))))


def test_no_code_from_the_file_runs(write, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    with pytest.warns(UserWarning, match="left out extra.*mkdir"):
        assert len(KeyedVectors.load(write(pickled(vectors_4(extra=Trap()))))) == 3
    with pytest.raises(ValueError, match="not word vectors"):
        KeyedVectors.load(write(pickle.dumps(Trap())))
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("thing", "words"),
    [
        (vectors_4(bucket=100), "FastText"),
        (model_4(docvecs=None), r"Doc2Vec.*before gensim 3\.3"),
        (instance("gensim.models.ldamodel.LdaModel", topics=3), "LdaModel"),
        (
            instance("gensim.models.keyedvectors.KeyedVectors", index2word=[]),
            r"before gensim 0\.13\.4",
        ),
        (vectors_4(vectors=VECTORS[:2]), "3 keys"),
    ],
)
def test_other_kinds_of_file_are_named(write, thing, words):
    with pytest.raises(ValueError, match=rf"file\.txt.*{words}"):
        KeyedVectors.load(write(pickled(thing)))


@pytest.mark.parametrize(
    "item", [b"Nr\xff\xff\xff\x7f.", b"\x8e" + b"\x7f" * 8 + b".", b"Np999999999\n."]
)
def test_false_sizes_are_refused_before_allocating(item):
    with pytest.raises((ValueError, EOFError), match="at byte"):
        KeyedVectors.load(io.BytesIO(b"\x80\x04" + item))


@pytest.mark.filterwarnings("ignore")
@given(damaged(pickled(model_4(random=None))) | damaged(pickled(model_3(), 2)))
def test_damage_gives_a_model_or_a_named_error(content):
    try:
        loaded = KeyedVectors.load(io.BytesIO(content))
    except (ValueError, EOFError) as error:
        assert "the open file" in str(error)
    else:
        assert isinstance(loaded, Word2Vec)
