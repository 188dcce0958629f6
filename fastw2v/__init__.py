"""Fast word2vec with gensim's interface."""

import logging

from fastw2v import _kernels  # noqa: F401  # first, since it explains an unbuilt checkout

# isort: split
from fastw2v import _absent, downloader, matutils, models, similarities, utils
from fastw2v._corpus.pairs import Pairs
from fastw2v._corpus.sessions import Sessions
from fastw2v._corpus.texts import Texts
from fastw2v._patch import patch_gensim
from fastw2v._version import __version__
from fastw2v.models import Doc2Vec, FastText, GloVe, KeyedVectors, Phrases, Word2Vec

__all__ = [
    "Doc2Vec",
    "FastText",
    "GloVe",
    "KeyedVectors",
    "Pairs",
    "Phrases",
    "Sessions",
    "Texts",
    "Word2Vec",
    "__version__",
    "downloader",
    "matutils",
    "models",
    "patch_gensim",
    "similarities",
    "utils",
]

logging.getLogger(__name__).addHandler(logging.NullHandler())
_absent.explain_on_import()
