"""Makes `import gensim` give our word-vector classes."""

import functools
import os
import pickle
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
    *(".models.fasttext", ".models.phrases"),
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
    # gensim's own modules keep their globals, so Doc2Vec keeps its base classes.
    real = {f"gensim.{path}": import_module(f"gensim.{path}") for path in REPLACED}
    for path, names in REPLACED.items():
        ours = vars(import_module(f"fastw2v.{path}"))
        _publish(f"gensim.{path}", real[f"gensim.{path}"], **{name: ours[name] for name in names})

    # Pickle finds a class by its module and name. This module still has the real ones, in any
    # gensim 4, so what is saved under the patch also opens without it.
    doc2vec, models = import_module("gensim.models.doc2vec"), import_module("gensim.models")
    for name in ("Word2Vec", "KeyedVectors"):
        theirs, our_class = getattr(doc2vec, name), getattr(import_module("fastw2v"), name)
        theirs.__module__ = doc2vec.__name__
        our_class.register(theirs)  # so that Doc2Vec's vectors still pass isinstance checks
    for name in ("Word2Vec", "KeyedVectors", "FastText", "Phrases"):
        setattr(models, name, getattr(import_module("fastw2v"), name))

    class Unpickler(pickle.Unpickler):
        """For gensim's own `load`, on files that name the real classes at their usual place."""

        def find_class(self, module: str, name: str) -> Any:
            if module in real and name in vars(real[module]):
                return vars(real[module])[name]
            return super().find_class(module, name)

    utils = import_module("gensim.utils")

    def unpickle(fname: str) -> Any:
        with utils.open(fname, "rb") as stream:
            return Unpickler(stream, encoding="latin1").load()

    vars(utils)["unpickle"] = unpickle
    import_module("fastw2v._formats.gensim_models").fallbacks.append(utils.SaveLoad.load)
