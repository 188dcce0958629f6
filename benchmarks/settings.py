"""What more epochs gain on a small corpus, and what other settings gain on a large one."""

import argparse
import logging
from itertools import product
from statistics import mean, median

import numpy as np
from common import print_header, print_row, quality, read_sentences, timed, unpacked

from fastw2v import Word2Vec

WORDS_A_LINE = 23.4
WIDE = {"alpha": 0.05, "window": 10, "sample": 1e-4}
GOOD = [WIDE, WIDE | {"epochs": 10}, WIDE | {"epochs": 10, "vector_size": 300, "negative": 10}]


def measured(corpus: dict, settings: dict, seeds: int) -> list[str]:
    runs = []
    for seed in range(1, seeds + 1):
        seconds, model = timed(Word2Vec, **corpus, workers=2, seed=seed, **settings)
        cosine = np.square(model.wv.get_normed_vectors().mean(0)).sum()
        runs.append([seconds, *quality(model.wv), cosine])
    seconds, *scores = zip(*runs, strict=True)
    return [str(model.epochs), f"{median(seconds):.1f}", *(f"{mean(s):.3f}" for s in scores)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="English text, one sentence a line; may be compressed")
    parser.add_argument("--words", nargs="*", type=float, default=[1e5, 3.5e5, 1e6, 3.5e6])
    parser.add_argument("--shares", nargs="*", type=float, default=[0.5, 1, 2], help="of auto's")
    parser.add_argument("--sg", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--no-good", dest="good", action="store_false", help="skip the last table")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    columns = ["Epochs", "Wall s", "Analogy", "WS353", "SimLex", "Cosine of a random pair"]
    print_header(["Words", "sg", *columns])
    for words, sg in product(options.words, options.sg):
        with unpacked(options.corpus, round(words / WORDS_A_LINE)) as path:
            corpus = {"sentences": read_sentences(path)}
        rows = [measured(corpus, {"sg": sg, "epochs": n}, options.seeds) for n in (5, "auto")]
        for share in set(options.shares) - {1}:
            settings = {"sg": sg, "epochs": round(share * int(rows[1][0]))}
            rows.append(measured(corpus, settings, options.seeds))
        for row in sorted(rows, key=lambda row: int(row[0])):
            print_row([f"{words:,.0f}", sg, *row])
    print_header(["Settings", *columns])
    with unpacked(options.corpus) as path:
        for settings in GOOD if options.good else ():
            print_row([settings, *measured({"corpus_file": path}, settings, options.seeds)])


if __name__ == "__main__":
    main()
