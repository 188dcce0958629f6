"""Fast word2vec with gensim's interface."""

import logging

from fastw2v import _kernels  # noqa: F401  # first, since it explains an unbuilt checkout

# isort: split
from fastw2v import matutils, models, similarities, utils
from fastw2v._patch import patch_gensim
from fastw2v._version import __version__
from fastw2v.models import FastText, GloVe, KeyedVectors, Phrases, Word2Vec

__all__ = [
    "FastText",
    "GloVe",
    "KeyedVectors",
    "Phrases",
    "Word2Vec",
    "__version__",
    "matutils",
    "models",
    "patch_gensim",
    "similarities",
    "utils",
]

logging.getLogger(__name__).addHandler(logging.NullHandler())
