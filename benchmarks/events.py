"""From a generated log of events to a model, to neighbours, and through daily updates."""

import argparse
import logging
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from common import against, isolated, memory, print_header, print_row, timed

from fastw2v import KeyedVectors, Sessions, Word2Vec
from fastw2v.similarities import UsearchIndexer

SETTINGS = {"sg": 1, "vector_size": 32, "workers": 2}
SHELF = 50  # items that a session stays among
TOPN = 20
INDEX = {"expansion_add": 40, "expansion_search": 40}


def sessions(count: int, shelves: np.ndarray, seed: int, length: int = 10) -> np.ndarray:
    """Each browses one of `shelves`, of which the first are popular, with a fifth of strays."""
    rng = np.random.default_rng(seed)

    def popular(shape: tuple[int, int]) -> np.ndarray:
        return shelves[(rng.random(shape) ** 2 * len(shelves)).astype(int)]

    shape = count, length
    shelf = np.where(rng.random(shape) < 0.8, popular((count, 1)), popular(shape))
    return shelf * SHELF + (rng.random(shape) ** 2 * SHELF).astype(int)


def write_log(path: Path, events: int) -> None:
    import pandas as pd

    items = sessions(events // 10, np.arange(events // 450), 0)
    rng = np.random.default_rng(0)
    times = rng.integers(10**7, size=(len(items), 1)) + rng.integers(1, 99, items.shape).cumsum(1)
    owners = np.arange(len(items)).repeat(10)
    log = pd.DataFrame({"session": owners, "item": items.ravel(), "time": times.ravel()})
    log.sort_values("time").to_parquet(path, index=False)


def from_log(library: str, path: Path) -> tuple[float, float, float, float]:
    """Seconds to read and to train, the peak memory, and the hit rate on new sessions."""
    if library == "fastw2v":
        reading, corpus = timed(Sessions, path, "session", "item", "time")
        training, model = timed(Word2Vec, corpus, **SETTINGS)
    else:
        import gensim
        import pandas as pd

        def grouped() -> list:
            log = pd.read_parquet(path).sort_values("time", kind="stable")
            return log.groupby("session").item.agg(list).tolist()

        reading, corpus = timed(grouped)
        training, model = timed(gensim.models.Word2Vec, corpus, **SETTINGS)
    peak, judge = memory(), Word2Vec(**SETTINGS)
    judge.wv.add_vectors(model.wv.index_to_key, model.wv.vectors)
    judge.syn1neg = model.syn1neg
    scores = judge.evaluate_next_item(sessions(20_000, np.arange(len(corpus) // 45), 1))
    return reading, training, peak, scores["model"]["hit_rate"]


def training(options: argparse.Namespace) -> None:
    print_header(
        ["From Parquet to a model", "Reading s", "Training s", "Peak MB", "Hit@10", "Lead"]
    )
    with tempfile.TemporaryDirectory() as folder:
        isolated(write_log, path := Path(folder, "log.parquet"), options.events)
        names = "fastw2v", "pandas and gensim"
        turns = [[isolated(from_log, n, path) for n in names] for _ in range(options.turns)]
    lead = median(sum(theirs[:2]) / sum(ours[:2]) for ours, theirs in turns)
    for name, runs, verdict in zip(
        names, np.median(turns, 0), ["", against(lead, 25)], strict=True
    ):
        cells = map(format, runs, [".1f", ".1f", ".0f", ".3f"])
        print_row([name, *cells, verdict])


def exact(options: argparse.Namespace) -> None:
    import faiss

    print_header(
        ["Top 20 for 2,000 keys", "fastw2v s", "Faiss s", "Lead", "Time with a mask", "For one key"]
    )
    for size in 32, 128:
        rng, rows = np.random.default_rng(0), options.events // 10
        (wv := KeyedVectors(size)).add_vectors(range(rows), rng.standard_normal((rows, size), "f"))
        (flat := faiss.IndexFlatIP(size)).add(units := wv.get_normed_vectors())
        turns, mask = [], rng.random(rows) < 0.5
        for _ in range(3):
            theirs, (_, expected) = timed(flat.search, units[:2000], TOPN + 1)
            timed(wv.nearest, range(200))  # until the peer's threads stop spinning
            ours, (found, _) = timed(wv.nearest, range(2000), TOPN)
            turns.append([ours, theirs, timed(wv.nearest, range(2000), TOPN, mask)[0]])
            assert (found == expected[:, 1:]).mean() > 0.999
        lead = against(median(theirs / ours for ours, theirs, _ in turns), 3)
        ours, theirs, masked = np.median(turns, 0)
        one = np.median(
            [[timed(wv.most_similar, n, among=a)[0] for a in (None, mask)] for n in range(50)], 0
        )
        shares = f"{masked / ours:.2f}x", f"{one[1] / one[0]:.2f}x"
        print_row([f"Size {size}", f"{ours:.2f}", f"{theirs:.2f}", lead, *shares])


def approximate(options: argparse.Namespace) -> None:
    log = sessions(options.events // 10, np.arange(options.events // 450), 0)
    wv = Word2Vec(log, min_count=1, **SETTINGS).wv
    building, indexer = timed(UsearchIndexer, wv, workers=2, **INDEX)
    searching, (found, _) = timed(wv.nearest, None, TOPN, indexer=indexer)
    rows = np.random.default_rng(0).choice(len(wv), 2000)
    truth, _ = wv.nearest([wv.index_to_key[row] for row in rows], TOPN)
    recall = np.mean([len({*a} & {*b}) / TOPN for a, b in zip(found[rows], truth, strict=True)])
    print_header(
        ["Top 20 for all, with the index", "Building s", "Searching s", "Recall", "Target"]
    )
    cells = f"{building:.0f}", f"{searching:.0f}", f"{recall:.3f}"
    print_row([f"{len(wv):,} items", *cells, "180 s in all, at 0.9"])


def updates(options: argparse.Namespace) -> None:
    """Each day, a sixtieth of the catalogue is new. A new item is rare at first."""

    def day(number: int, seed: int) -> np.ndarray:
        by_age = np.arange(600)[::-1] + 10 * number
        return sessions(3000, np.roll(by_age, -60), seed)

    days, settings = [day(n, n) for n in range(14)], SETTINGS | {"epochs": options.epochs}
    grown, gensims = (Word2Vec(days[0], **settings) for _ in range(2))
    for events in days[1:]:
        grown.update(events)
        gensims.build_vocab(events, update=True)
        gensims.train(events, total_examples=len(events), epochs=gensims.epochs)
    models = {"Retraining": Word2Vec(np.vstack(days), **settings), "`update`": grown}
    models["`build_vocab(update=True)`"] = gensims
    rates = [each.evaluate_next_item(day(14, 14))["model"]["hit_rate"] for each in models.values()]
    print_header(["After 13 days", "Items", "Hit@10", "Share of retraining's (target 85%)"])
    for (name, model), rate in zip(models.items(), rates, strict=True):
        print_row([name, len(model.wv), f"{rate:.3f}", f"{rate / rates[0]:.0%}"])


def main() -> None:
    parts = {part.__name__: part for part in (training, exact, approximate, updates)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--epochs", type=int, default=5, help="for updates")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    for name in options.only:
        parts[name](options)


if __name__ == "__main__":
    main()
