"""The public classes, at gensim's import paths."""

from fastw2v.models import (
    basemodel,
    callbacks,
    doc2vec,
    fasttext,
    glove,
    keyedvectors,
    phrases,
    word2vec,
)
from fastw2v.models.doc2vec import Doc2Vec, TaggedDocument, TaggedLineDocument
from fastw2v.models.fasttext import FastText, FastTextKeyedVectors
from fastw2v.models.glove import GloVe
from fastw2v.models.keyedvectors import KeyedVectors
from fastw2v.models.phrases import FrozenPhrases, Phrases
from fastw2v.models.word2vec import FAST_VERSION, Word2Vec

__all__ = [
    "FAST_VERSION",
    "Doc2Vec",
    "FastText",
    "FastTextKeyedVectors",
    "FrozenPhrases",
    "GloVe",
    "KeyedVectors",
    "Phrases",
    "TaggedDocument",
    "TaggedLineDocument",
    "Word2Vec",
    "basemodel",
    "callbacks",
    "doc2vec",
    "fasttext",
    "glove",
    "keyedvectors",
    "phrases",
    "word2vec",
]
