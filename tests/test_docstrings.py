"""Every public name describes its parameters and its result, and its examples run."""

import doctest
import importlib
import inspect
import pydoc
import re

import pytest
from support import write_lines
from test_docs import ENGLISH, sentences

import fastw2v
from fastw2v import Doc2Vec, KeyedVectors, Word2Vec

MODULES = [
    importlib.import_module(f"fastw2v{name}")
    for name in [
        *("", ".utils", ".matutils", ".similarities", ".downloader", ".sklearn"),
        *(f".models.{name}" for name in ("word2vec", "fasttext", "doc2vec", "glove")),
        *(f".models.{name}" for name in ("keyedvectors", "phrases", "callbacks")),
    ]
]
NAMES = {name: getattr(module, name) for module in MODULES for name in module.__all__}
# These serve training, and are public only to the rest of the package.
OF_A_SOURCE = set(vars(fastw2v._corpus.sources.Source))


def public():
    for thing in filter(callable, NAMES.values()):
        members = inspect.getmembers(thing, inspect.isroutine) if inspect.isclass(thing) else []
        methods = [each for name, each in members if name[0] != "_" and name not in OF_A_SOURCE]
        for each in thing, *methods:
            if (getattr(each, "__module__", None) or "").startswith("fastw2v"):
                yield getattr(each, "__func__", each)


PUBLIC = {f"{thing.__module__}.{thing.__qualname__}": thing for thing in public()}


@pytest.mark.parametrize("name", PUBLIC)
def test_parameters_and_results_are_described(name):
    thing = PUBLIC[name]
    text = inspect.cleandoc(thing.__doc__)
    if inspect.isclass(thing):
        assert ">>>" in text
        if issubclass(thing, Exception):
            return
    listed = text.partition("Parameters\n")[2]
    if "not listed here are as in `Word2Vec`" in text:
        listed += inspect.cleandoc(Word2Vec.__doc__)
    described = set(re.findall(r"\w+", " ".join(re.findall(r"^\S[^:\n]*", listed, re.M))))
    signature = inspect.signature(thing)
    assert set(signature.parameters) - {"self", "cls", "unknown"} <= described
    if not (
        inspect.isclass(thing) or re.search("^None|NoReturn", str(signature.return_annotation))
    ):
        assert "Returns\n" in text


@pytest.mark.parametrize("name", [name for name in PUBLIC if ">>>" in (PUBLIC[name].__doc__ or "")])
def test_the_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "corpus.txt", corpus := sentences(ENGLISH))
    settings = {"vector_size": 32, "workers": 1, "sample": 0}
    model, doc2vec = Word2Vec(corpus, sg=1, **settings), Doc2Vec(corpus, epochs=1, **settings)
    names = NAMES | {"sentences": corpus, "model": model, "wv": model.wv, "doc2vec": doc2vec}
    examples = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, names, name, None, 0)
    assert doctest.DocTestRunner(verbose=False).run(examples).failed == 0


def test_removed_names_stay_out_of_help():
    assert "index2word" not in pydoc.render_doc(KeyedVectors) and "iter" not in dir(Word2Vec())
    with pytest.raises(AttributeError, match="use index_to_key"):
        _ = KeyedVectors(1).index2word
