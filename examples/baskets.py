"""From shopping baskets, as CSV rows of items, to recommendations for one basket."""

import argparse
import csv

from fastw2v import Word2Vec

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("baskets")
parser.add_argument("items", nargs="+")
options = parser.parse_args()

with open(options.baskets, newline="", encoding="utf-8-sig") as rows:
    baskets = [[item.strip() for item in row if item.strip()] for row in csv.reader(rows)]

# A basket has no order, so the window covers all of it. Subsampling would gut a small catalogue.
whole = {"window": 1000, "shrink_windows": False, "sample": 0}
model = Word2Vec(baskets, sg=1, vector_size=32, epochs=20, workers=-1, **whole)

print(
    "Alternatives:", *(item for item, _ in model.wv.most_similar(options.items, topn=5)), sep="\n  "
)
likely = model.predict_output_word(options.items, topn=5 + len(options.items)) or []
print("Bought with:", *[item for item, _ in likely if item not in options.items][:5], sep="\n  ")
