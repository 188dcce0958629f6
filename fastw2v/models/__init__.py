"""The public classes, at gensim's import paths."""

from fastw2v.models import basemodel, callbacks, keyedvectors, word2vec
from fastw2v.models.keyedvectors import KeyedVectors
from fastw2v.models.word2vec import FAST_VERSION, Word2Vec

__all__ = [
    "FAST_VERSION",
    "KeyedVectors",
    "Word2Vec",
    "basemodel",
    "callbacks",
    "keyedvectors",
    "word2vec",
]
