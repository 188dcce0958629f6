"""Fast word2vec with gensim's interface."""

import logging

from fastw2v import matutils, models, similarities, utils
from fastw2v._patch import patch_gensim
from fastw2v._version import __version__
from fastw2v.models import KeyedVectors, Word2Vec

__all__ = [
    "KeyedVectors",
    "Word2Vec",
    "__version__",
    "matutils",
    "models",
    "patch_gensim",
    "similarities",
    "utils",
]

logging.getLogger(__name__).addHandler(logging.NullHandler())
