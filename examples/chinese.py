"""From raw Chinese text to an analogy and a map. It needs the extras `zh` and `plot`."""

import argparse

from fastw2v import Word2Vec, utils

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("text", help="UTF-8, with a sentence or paragraph a line")
parser.add_argument("words", nargs=3, help="a is to b as c is to what?")
parser.add_argument("-o", "--output", default="map.png")
options = parser.parse_args()
a, b, c = options.words

with utils.open(options.text, encoding="utf-8") as lines:
    wv = Word2Vec(map(utils.segment_chinese, lines), sg=1, epochs=20, workers=-1).wv

[(d, _)] = wv.most_similar(positive=[b, c], negative=[a], topn=1)
print(f"{a} : {b} = {c} : {d}")
wv.plot([a, b, c, d], neighbours=6, pairs=[(a, b), (c, d)]).figure.savefig(options.output, dpi=150)
