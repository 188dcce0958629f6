"""Side by side with gensim, where it is installed."""

from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
from support import DOCUMENT_MODES, assert_same_vectors, built, random_vectors, small, topics

import fastw2v
from fastw2v import KeyedVectors, Word2Vec
from fastw2v.models import TaggedDocument

pytestmark = pytest.mark.filterwarnings("ignore")
gensim = pytest.importorskip("gensim")

ZIPF = [[f"w{n}" for n in row] for row in np.random.default_rng(0).zipf(1.5, (500, 9))]


@pytest.mark.parametrize(
    "options", [{}, {"max_vocab_size": 60}, {"max_final_vocab": 20}, {"sample": 30}]
)
def test_the_same_vocabulary_and_starting_weights(options):
    settings = {"min_count": 2, "sample": 0.01, "vector_size": 12} | options
    ours, theirs = built(ZIPF, **settings), gensim.models.Word2Vec(**settings)
    theirs.build_vocab(ZIPF)
    assert_same_vectors(ours.wv, theirs.wv)
    np.testing.assert_array_equal(ours.wv.expandos["count"], theirs.wv.expandos["count"])
    np.testing.assert_allclose(ours.wv.expandos["sample_int"], theirs.wv.expandos["sample_int"])
    np.testing.assert_allclose(ours.cum_table, theirs.cum_table, rtol=1e-8)


@pytest.mark.parametrize("binary", [False, True])
def test_each_reads_what_the_other_writes(tmp_path, binary):
    ours, path = random_vectors(), str(tmp_path / "vectors")
    ours.vectors *= 10.0 ** np.arange(-18, 21, 3)
    ours.save_word2vec_format(path, binary=binary)
    theirs = gensim.models.KeyedVectors.load_word2vec_format(path, binary=binary)
    assert_same_vectors(theirs, ours)
    theirs.save_word2vec_format(path, binary=binary)
    assert_same_vectors(KeyedVectors.load_word2vec_format(path, binary=binary), ours)


@pytest.mark.parametrize(("name", "limit"), [("m", 10**7), ("m", 0), ("m.bz2", 0)])
@pytest.mark.parametrize("sg", [0, 1])
def test_its_models_answer_the_same_here(tmp_path, name, limit, sg):
    corpus = topics(50)
    theirs = gensim.models.Word2Vec(corpus, sg=sg, hs=1, min_count=1, vector_size=9)
    theirs.save(str(tmp_path / name), sep_limit=limit)
    ours = Word2Vec.load(tmp_path / name)
    assert_same_vectors(ours.wv, theirs.wv)
    # gensim reads its logarithms from a coarse table.
    np.testing.assert_allclose(ours.score(corpus), theirs.score(corpus), rtol=0.03)
    words = ["g0w0", "g1w1", "g0w2"]
    for ask in [
        lambda model: model.wv.most_similar(words[:2], [(words[2], -0.5)], clip_start=3),
        lambda model: model.wv.most_similar_cosmul(words[:2], words[2:]),
        lambda model: model.predict_output_word(words),
        lambda model: [pair[::-1] for pair in model.wv.rank_by_centrality(words)],
    ]:
        assert dict(ask(ours)) == pytest.approx(dict(ask(theirs)), rel=1e-4)


def test_every_public_name_of_its_classes_is_here():
    import fastw2v.models

    for name in "Word2Vec", "KeyedVectors", "FastText", "fasttext.FastTextKeyedVectors", "Phrases":
        theirs, ours = (attrgetter(name)(library.models) for library in (gensim, fastw2v))
        defined = type.__dir__(ours)  # with those that only say what replaced them
        assert not {each for each in dir(theirs) if each[0] != "_"}.difference(defined)


def test_its_deprecated_methods_work(tmp_path):
    from fastw2v.models.fasttext import FastText, save_facebook_model

    wv = (model := small(topics(), FastText)).wv
    save_facebook_model(model, tmp_path / "m.bin")
    (other := FastText(bucket=1)).file_name = tmp_path / "m.bin"
    with pytest.warns(DeprecationWarning):
        assert_same_vectors(FastText.load_fasttext_format(tmp_path / "m.bin").wv, wv)
        other.load_binary_data()
        assert wv.words_closer_than("g0w0", "g1w0") == wv.closer_than("g0w0", "g1w0")
        np.testing.assert_array_equal(wv.word_vec("new", norm=True), wv.get_vector("new", True))
        np.testing.assert_array_equal(*(model.seeded_vector("a", 4) for _ in range(2)))
    assert_same_vectors(other.wv, wv)
    other.wv.init_post_load(np.ones((32 + 500, 12), "f"))
    other.add_null_word()
    assert (other.wv["g0w0"] == 1).all() and other.wv.get_vecattr("\0", "count") == 1


@pytest.mark.parametrize(("name", "settings"), [("Word2Vec", {}), ("FastText", {"bucket": 99})])
def test_fine_tuning_takes_its_vectors(name, settings):
    import fastw2v

    theirs = getattr(gensim.models, name)(topics(), vector_size=8, **settings)
    for given in theirs, theirs.wv:
        model = getattr(fastw2v, name).from_pretrained(given, topics(), freeze=True)
        np.testing.assert_allclose(model.wv.vectors, theirs.wv.vectors, atol=1e-6)


@pytest.mark.parametrize("mode", DOCUMENT_MODES.values(), ids=DOCUMENT_MODES)
def test_doc2vec_starts_as_gensims_does_and_opens_its_files(mode, tmp_path):
    documents = [
        TaggedDocument(words, [f"d{n}" if n % 2 else n // 2]) for n, words in enumerate(topics())
    ]
    ours, theirs = (
        lib.models.Doc2Vec(vector_size=8, workers=1, **mode) for lib in (fastw2v, gensim)
    )
    for model in ours, theirs:
        model.build_vocab(documents)
    assert_same_vectors(ours.wv, theirs.wv)
    assert_same_vectors(ours.dv, theirs.dv)
    theirs.train(documents, total_examples=300, epochs=20)
    theirs.save(str(tmp_path / "model"), sep_limit=0)
    loaded = fastw2v.Doc2Vec.load(tmp_path / "model")
    assert_same_vectors(loaded.dv, theirs.dv)
    assert str(loaded) == str(theirs) and loaded.dv.get_vecattr("d1", "word_count") == 12
    assert loaded.train(documents, total_examples=300, epochs=1)[1] == 3600


@pytest.mark.parametrize("version", ["3.3.0", "3.4.0"])
def test_doc2vec_files_of_gensim_3(version):
    folder = Path(gensim.__file__).parent / "test" / "test_data" / "old_d2v_models"
    model = fastw2v.Doc2Vec.load(folder / f"d2v_{version}.mdl")
    assert model.dv.vectors.shape == (2, 4) and len(model.dv.most_similar(0)) == 1
    assert model.infer_vector(model.wv.index_to_key).shape == (4,)
