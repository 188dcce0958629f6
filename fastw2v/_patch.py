"""Makes `import gensim` give our word-vector classes."""

import functools
import os
import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

GENSIM_VERSION = "4.4.0"  # also in the name and the METADATA of the folder in _standin

# In an installed gensim, the names that become ours.
REPLACED = {
    "models.keyedvectors": (
        *("KeyedVectors", "Word2VecKeyedVectors", "EuclideanKeyedVectors"),
        "load_word2vec_format",
    ),
    "models.word2vec": (
        *("Word2Vec", "KeyedVectors"),
        *("LineSentence", "PathLineSentences", "Text8Corpus"),
    ),
    "models.doc2vec": (
        *("Doc2Vec", "TaggedDocument", "TaggedLineDocument"),
        *("Word2Vec", "KeyedVectors"),  # where pickles from under 0.2.0's patch have them
    ),
    "models.fasttext": (
        *("FastText", "FastTextKeyedVectors"),
        *("load_facebook_model", "load_facebook_vectors", "save_facebook_model"),
    ),
    "models.phrases": ("Phrases", "FrozenPhrases", "Phraser", "original_scorer", "npmi_scorer"),
}
# These subclass gensim's private parts and pickle their own arrays, so they are imported first.
NEED_THE_ORIGINALS = ("compress_fasttext",)
# Without one, the modules that stand in for it. Parents come first.
MIRRORED = (
    *("", ".utils", ".matutils", ".scripts", ".scripts.glove2word2vec", ".models"),
    *(".models.basemodel", ".models.callbacks", ".models.keyedvectors", ".models.word2vec"),
    *(".models.fasttext", ".models.doc2vec", ".models.phrases", ".downloader"),
)


@functools.cache
def patch_gensim() -> None:
    """Make later imports of gensim's word-vector models, phrases and corpus readers give ours.

    Call it before importing a library that uses gensim. gensim need not be installed; if gensim 4
    is, the rest of it works as before.
    """
    try:
        usable = int(import_module("gensim").__version__.partition(".")[0]) >= 4
    except (ImportError, ValueError):  # the second is a build for another NumPy
        usable = False
    if usable:
        _patch_installed()
    else:
        _stand_in()


def _publish(name: str, source: ModuleType, **attributes: Any) -> None:
    """Make `name` import as a new module that has these attributes, and else those of `source`."""
    module = ModuleType(name, source.__doc__)
    vars(module).update(attributes, __getattr__=functools.partial(getattr, source))
    vars(module)["__dir__"] = functools.partial(dir, source)
    vars(module)["__all__"] = [name for name in dir(source) if not name.startswith("_")]
    module.__path__, module.__spec__ = [], ModuleSpec(name, None, is_package=True)
    sys.modules[name] = module
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)


def _stand_in() -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == "gensim"]:
        del sys.modules[name]
    for path in MIRRORED:
        _publish(f"gensim{path}", import_module(f"fastw2v{path}"), __version__=GENSIM_VERSION)
    # Libraries also ask importlib.metadata or pkg_resources, which search sys.path.
    folder = os.path.join(os.path.dirname(__file__), "_standin")
    sys.path.insert(0, folder)
    if "pkg_resources" in sys.modules:
        sys.modules["pkg_resources"].working_set.add_entry(folder)


def _patch_installed() -> None:
    for name in NEED_THE_ORIGINALS:
        with suppress(ImportError):
            import_module(name)
    # gensim's own modules keep their globals, so its other classes keep their bases.
    real = {path: import_module(f"gensim.{path}") for path in REPLACED}
    for path, names in REPLACED.items():
        ours = vars(import_module(f"fastw2v.{path}"))
        _publish(f"gensim.{path}", real[path], **{name: ours[name] for name in names})
    for name in ("Word2Vec", "KeyedVectors", "FastText", "Doc2Vec", "Phrases"):
        setattr(import_module("gensim.models"), name, getattr(import_module("fastw2v"), name))
