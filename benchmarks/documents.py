"""Doc2Vec against gensim's, and against averaged word vectors, on labelled documents."""

import argparse
import logging
from importlib import import_module
from statistics import mean, median
from typing import Any

import numpy as np
import smart_open
from common import LIBRARIES, against, print_header, print_row, timed
from sklearn.linear_model import LogisticRegression

from fastw2v import KeyedVectors, Word2Vec
from fastw2v.models import TaggedDocument

# Each mode's settings, and the target for its training.
MODES = {
    "dbow": ({"dm": 0}, 10),
    "dm": ({}, 10),
    "dbow-words": ({"dm": 0, "dbow_words": 1}, 6),
    "dm-sum": ({"dm_mean": 0, "cbow_mean": 0}, 6),
    "dm-concat": ({"dm_concat": 1}, 6),
}
ONE_TARGET, MANY_TARGET = 6, 12
RETRIEVED = 1000  # training documents whose inferred vectors look for their own rows

Part = tuple[list[str], list[list[str]]]  # labels, and documents


def read(path: str) -> tuple[Part, Part]:
    """Every fifth line is held out."""
    with smart_open.open(path, encoding="utf-8") as file:
        rows = [(label, text.split()) for label, text in (line.split("\t") for line in file)]
    parts = [row for n, row in enumerate(rows) if n % 5], rows[::5]
    return tuple(tuple(map(list, zip(*part, strict=True))) for part in parts)


def accuracy(known: np.ndarray, labels: list, new: np.ndarray, truth: list) -> float:
    return LogisticRegression(max_iter=300).fit(known, labels).score(new, truth)


def run(library: str, settings: dict, training: Part, held: Part, scored: bool) -> list[float]:
    documents = [TaggedDocument(words, [n]) for n, words in enumerate(training[1])]
    seconds, model = timed(import_module(f"{library}.models").Doc2Vec, documents, **settings)
    own = training[1][: RETRIEVED if scored else 200]
    one, inferred = timed(lambda: [model.infer_vector(words) for words in own])
    many = timed(model.infer_vectors, own)[0] if library == "fastw2v" else one
    times = [seconds, one / len(own), many / len(own)]
    if not scored:
        return [*times, np.nan, np.nan]
    (dv := KeyedVectors(100)).add_vectors(range(len(documents)), model.dv.vectors)
    found = [best == n for n, ((best, _),) in enumerate(dv.most_similar_batch(inferred, 1))]
    new = np.array([model.infer_vector(words) for words in held[1]])
    return [*times, accuracy(dv.vectors, training[0], new, held[0]), mean(found)]


def compare(options: Any, training: Part, held: Part) -> None:
    names = ["Mode", "fastw2v s", "gensim s", "Lead", "`infer_vector`", "`infer_vectors`"]
    print_header([*names, "Accuracy", "Finds its own row"])
    for mode in options.modes:
        settings, target = MODES[mode]
        settings = settings | {"workers": 2, "epochs": options.epochs}
        turns = [
            [
                run(name, settings | {"seed": seed}, training, held, options.scored)
                for name in LIBRARIES
            ]
            for seed in range(1, options.seeds + 1)
        ]
        leads = np.median([np.divide(theirs, ours)[:3] for ours, theirs in turns], 0)
        seconds, scores = np.median(turns, 0)[:, 0], np.mean(turns, 0)[:, 3:].T
        verdicts = map(against, leads, (target, ONE_TARGET, MANY_TARGET))
        pairs = (f"{ours:.3f} / {theirs:.3f}" for ours, theirs in scores)
        print_row([mode, *(f"{each:.2f}" for each in seconds), *verdicts, *pairs])


def averages(training: Part, held: Part, seeds: int) -> None:
    print_header(["Mean of skip-gram vectors", "Training s", "Accuracy"])
    settings = {"sg": 1, "workers": 2, "epochs": 10}
    runs = [timed(Word2Vec, training[1], seed=seed + 1, **settings) for seed in range(seeds)]
    for weighting in None, "sif":
        scores = []
        for _, model in runs:
            known, new = (
                model.wv.get_mean_vectors(part[1], False, weighting=weighting)
                for part in (training, held)
            )
            scores.append(accuracy(known, training[0], new, held[0]))
        print_row([weighting, f"{median(run[0] for run in runs):.2f}", f"{mean(scores):.3f}"])


def short_documents(training: Part) -> None:
    """A million of eight words, for two epochs."""
    words = [word for document in training[1] for word in document] * 3
    documents = [TaggedDocument(words[8 * n : 8 * n + 8], [n]) for n in range(1_000_000)]
    classes = (import_module(f"{library}.models").Doc2Vec for library in LIBRARIES)
    ours, theirs = (timed(cls, documents, dm=0, epochs=2, workers=2)[0] for cls in classes)
    print_header(["A million short documents, DBOW", "fastw2v s", "gensim s", "Lead"])
    print_row(["", f"{ours:.2f}", f"{theirs:.2f}", against(theirs / ours, 0)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="lines of a label, a tab and the words; may be compressed")
    parser.add_argument("--modes", nargs="*", choices=MODES, default=list(MODES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--speed-only", dest="scored", action="store_false")
    parser.add_argument("--also", nargs="*", choices=["averages", "short"], default=[])
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    training, held = read(options.corpus)
    compare(options, training, held)
    if "averages" in options.also:
        averages(training, held, options.seeds)
    if "short" in options.also:
        short_documents(training)


if __name__ == "__main__":
    main()
