"""The public classes, at gensim's import paths."""

from fastw2v.models import basemodel, callbacks, fasttext, glove, keyedvectors, phrases, word2vec
from fastw2v.models.fasttext import FastText, FastTextKeyedVectors
from fastw2v.models.glove import GloVe
from fastw2v.models.keyedvectors import KeyedVectors
from fastw2v.models.phrases import FrozenPhrases, Phrases
from fastw2v.models.word2vec import FAST_VERSION, Word2Vec

__all__ = [
    "FAST_VERSION",
    "FastText",
    "FastTextKeyedVectors",
    "FrozenPhrases",
    "GloVe",
    "KeyedVectors",
    "Phrases",
    "Word2Vec",
    "basemodel",
    "callbacks",
    "fasttext",
    "glove",
    "keyedvectors",
    "phrases",
    "word2vec",
]
