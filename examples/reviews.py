"""From gzipped reviews, one a line, to the neighbours of some words."""

import argparse

from fastw2v import Phrases, Word2Vec, utils
from fastw2v.models.phrases import ENGLISH_CONNECTOR_WORDS

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("reviews", help="such as reviews.txt.gz")
parser.add_argument("words", nargs="+")
options = parser.parse_args()

with utils.open(options.reviews, encoding="utf-8") as lines:
    reviews = [utils.simple_preprocess(line) for line in lines]

phrases = Phrases(reviews, connector_words=ENGLISH_CONNECTOR_WORDS).freeze()
wv = Word2Vec(phrases[reviews], sg=1, workers=-1).wv

for word in options.words:
    print(f"{word}:", *(other for other, _ in wv.most_similar(word.lower(), topn=8)))
