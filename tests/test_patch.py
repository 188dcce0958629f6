"""`patch_gensim`, always in a new interpreter."""

from importlib.util import find_spec

import pytest
from support import run_python

needs_gensim = pytest.mark.skipif(not find_spec("gensim"), reason="gensim is not installed")

HIDE_GENSIM = """
    sys.modules["gensim"] = None
"""
CHECK_IMPORTS = """
    import fastw2v, importlib.metadata, importlib.util, pickle
    fastw2v.patch_gensim()
    fastw2v.patch_gensim()
    import gensim
    import gensim.models.word2vec as module
    from gensim.models import KeyedVectors, Word2Vec, keyedvectors
    from gensim.models.callbacks import CallbackAny2Vec
    from gensim.models.word2vec import *
    from gensim.utils import simple_preprocess

    assert Word2Vec is module.Word2Vec is gensim.models.word2vec.Word2Vec is fastw2v.Word2Vec
    assert KeyedVectors is keyedvectors.Word2VecKeyedVectors is fastw2v.KeyedVectors
    assert LineSentence is fastw2v.models.word2vec.LineSentence and module.FAST_VERSION >= 0
    from gensim.models.fasttext import FastText, load_facebook_vectors
    from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phraser, Phrases
    assert FastText is gensim.models.FastText is fastw2v.FastText
    assert Phrases is gensim.models.Phrases is fastw2v.Phrases
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument
    assert Doc2Vec is gensim.models.Doc2Vec is fastw2v.Doc2Vec
    assert TaggedDocument is fastw2v.models.TaggedDocument
    assert Phraser is fastw2v.models.FrozenPhrases
    assert load_facebook_vectors is fastw2v.models.fasttext.load_facebook_vectors
    assert importlib.util.find_spec("gensim") and fastw2v.__version__ < "4"
    model = pickle.loads(pickle.dumps(Word2Vec([simple_preprocess("so it is")], min_count=1)))
    print(gensim.__version__[:2], importlib.metadata.version("gensim")[:2], len(model.wv))
"""


@pytest.mark.parametrize("setup", [HIDE_GENSIM, pytest.param("", marks=needs_gensim)])
def test_imports_give_our_classes(setup, tmp_path):
    assert run_python(setup + CHECK_IMPORTS, tmp_path) == "4. 4. 3\n"


@needs_gensim
def test_the_rest_of_gensim_keeps_working(tmp_path):
    prelude = """
        import fastw2v, pickle, support
        def trained(cls=None):
            from gensim.models.doc2vec import Doc2Vec, TaggedDocument
            documents = [TaggedDocument(words, [n]) for n, words in enumerate(support.topics(40))]
            return Doc2Vec(documents, vector_size=8, min_count=1, epochs=2), documents
        def check(name):
            from gensim.models import Doc2Vec
            model = Doc2Vec.load(name)
            assert type(model.dv) is fastw2v.KeyedVectors
            model.train(trained()[1], total_examples=40, epochs=1)
            print(len(model.dv.most_similar([model.infer_vector(["g0w0"])])))
    """
    before = """
        import gensim
        assert gensim.models.Word2Vec.__module__ == "gensim.models.word2vec"
        trained()[0].save("before", sep_limit=0)
        from gensim.models import doc2vec
        homes = {cls: cls.__module__ for cls in (doc2vec.Word2Vec, doc2vec.KeyedVectors)}
        for cls in homes:  # as under the patch of 0.2.0
            cls.__module__ = doc2vec.__name__
        trained()[0].save("during")
        for cls, home in homes.items():
            cls.__module__ = home
        with open("pickled", "wb") as file:
            pickle.dump(gensim.models.Word2Vec(support.topics(), hs=1), file)
        with open("others", "wb") as file:
            fasttext = gensim.models.FastText(support.topics(9), min_count=1, bucket=9)
            pickle.dump((fasttext, gensim.models.Phrases([["a", "b"]] * 9, 1, 0.1)), file)
    """
    patched = """
        fastw2v.patch_gensim()
        from gensim import corpora, models
        check("before")
        check("during")
        with open("during", "rb") as file:
            pickle.load(file).save("unpickled")
        check("unpickled")
        words = corpora.Dictionary(support.topics())
        print(models.LdaModel(list(map(words.doc2bow, support.topics(9))), 2).num_topics)
        with open("others", "rb") as file:
            fasttext, phrases = pickle.load(file)
        assert isinstance(fasttext, fastw2v.FastText) and phrases[["a", "b"]] == ["a_b"]
        support.train(fasttext, support.topics(9))
        fasttext.save("fasttext")
        print(len(models.FastText.load("fasttext").wv["unseen"]))
        assert len(models.Word2Vec.load("during").dv) == len(models.Word2Vec.load("before").dv)
        with open("pickled", "rb") as file:
            model = pickle.load(file)
        assert type(model) is fastw2v.Word2Vec
        assert support.train(model, support.topics())[1] == 3600
        model.save("converted")
    """
    run_python(prelude + before, tmp_path)
    assert run_python(prelude + patched, tmp_path).split() == ["10", "10", "10", "2", "100"]


@pytest.mark.skipif(not find_spec("compress_fasttext"), reason="it is not installed")
def test_compress_fasttext_takes_our_vectors(tmp_path):
    code = """
        import fastw2v, numpy as np, support
        fastw2v.patch_gensim()
        import compress_fasttext as compress
        wv = support.small(support.topics(), fastw2v.FastText).wv
        pruned = compress.prune_ft_freq(wv, pq=False)
        assert pruned["unseen"].shape == (12,)
        pruned.save("small")
        loaded = compress.models.CompressedFastTextKeyedVectors.load("small")
        print(loaded.most_similar("g0w0")[0][0][:2])
    """
    assert run_python(code, tmp_path) == "g0\n"
