"""From a table of purchases to recommendations for one basket, and how good they are."""

import argparse

from fastw2v import Sessions, Word2Vec

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table", help="CSV or Parquet, with a row for each purchase")
parser.add_argument("items", nargs="+", help="the basket to complete")
parser.add_argument("--by", default="basket", help="the column that names the basket")
parser.add_argument("--item", default="item", help="the column that names the item")
options = parser.parse_args()

baskets = list(Sessions(options.table, by=options.by, item=options.item))
cut = len(baskets) * 9 // 10

# A basket has no order, so the window covers all of it.
whole = {"window": 1000, "shrink_windows": False}
model = Word2Vec(baskets[:cut], sg=1, vector_size=32, epochs=10, ns_exponent=0, workers=-1, **whole)
for name, scores in model.evaluate_next_item(baskets[cut:], topn=5).items():
    print(f"Hit rate, {name}: {scores['hit_rate']:.3f}")

model.update(baskets[cut:])
spelt = {str(key): key for key in model.wv.index_to_key}  # a Parquet file's ids may be numbers
basket = [spelt[item] for item in options.items]
print("Bought with:", *model.recommend([basket], topn=5)[0][0])
print("Alternatives:", *(item for item, _ in model.wv.most_similar(basket, topn=5)))
