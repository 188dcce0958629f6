"""Unusual settings and inputs against gensim, on data with planted groups to score quality by."""

import argparse
import gzip
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median
from typing import Any, NamedTuple

import gensim
import numpy as np
from common import MODES, against, print_header, print_row, timed

import fastw2v

TARGET = 4
GROUPS = 10
SCORED = 20_000  # the most frequent words


def planted(tokens: int, length: int = 20, distinct: int = 30_000, pull: float = 0.5) -> np.ndarray:
    """Sentences of word numbers. A share `pull` of each is from one group, `word % GROUPS`."""
    rng = np.random.default_rng(0)
    shape = max(tokens // length, 1), length
    weights = np.arange(1, distinct // GROUPS + 1) ** -1.0
    ranks = rng.choice(len(weights), shape, p=weights / weights.sum())
    topic = rng.integers(GROUPS, size=(shape[0], -(-length // 100))).repeat(100, 1)[:, :length]
    return ranks * GROUPS + np.where(
        rng.random(shape) < pull, topic, rng.integers(GROUPS, size=shape)
    )


def words(numbers: np.ndarray) -> list[list[str]]:
    return [[f"w{number}" for number in row] for row in numbers.tolist()]


def separation(wv: Any) -> float:
    """The chance that two words of one group are nearer than two of different groups.

    The words range from frequent to rare, so no trainer gets them all right.
    """
    rows = np.unique(np.geomspace(1, min(len(wv), SCORED), 2000).astype(int) - 1)
    groups = np.array([int(str(wv.index_to_key[row]).lstrip("w")) % GROUPS for row in rows])
    units = wv.vectors[rows] / np.linalg.norm(wv.vectors[rows], axis=1, keepdims=True)
    pairs = np.triu_indices(len(groups), 1)
    ranks, same = (units @ units.T)[pairs].argsort().argsort(), (groups[:, None] == groups)[pairs]
    return (ranks[same].mean() - (same.sum() - 1) / 2) / (~same).sum()


class Iterable:
    """A corpus that is walked again each epoch."""

    def __init__(self, sentences: list) -> None:
        self.sentences = sentences

    def __iter__(self) -> Iterator[list]:
        yield from self.sentences


class Case(NamedTuple):
    name: str
    corpus: Any  # sentences, or a path for LineSentence
    settings: dict
    for_gensim: Any = None  # the same text in a form that gensim takes
    target: float = TARGET
    for_cbow: float | None = None  # its own target


def cases(folder: Path) -> Iterator[Case]:
    numbers = planted(600_000)
    text, short = words(numbers), words(numbers[:15_000])
    for name, values in {"vector_size": (16, 37), "window": (1,), "negative": (1,)}.items():
        yield from (Case(f"{name}={value}", text, {name: value}) for value in values)
    yield Case("vector_size=300", text, {"vector_size": 300}, for_cbow=5)
    yield Case("vector_size=1000", short, {"vector_size": 1000}, for_cbow=3)
    yield Case("window=50", short, {"window": 50}, for_cbow=12)
    yield Case("negative=25", short, {"negative": 25})
    yield Case("2.5 million tokens", words(planted(2_500_000)), {"epochs": 3}, None, 18, 9)
    for name, value in ("sample", 0), ("compute_loss", True), ("hs", 1), ("workers", 16):
        yield Case(f"{name}={value}", text, {name: value})
    yield Case("half of the rows locked", text, {"callbacks": [Locker()]})

    lines = "".join(" ".join(sentence) + "\n" for sentence in text).encode()
    (folder / "a.txt").write_bytes(lines)
    (folder / "a.gz").write_bytes(gzip.compress(lines))
    yield Case("list", text, {})
    yield Case("LineSentence", folder / "a.txt", {})
    yield Case("gzip file", folder / "a.gz", {})
    yield Case("plain iterable", Iterable(text), {})
    yield Case("integer tokens", (numbers + 10**6).tolist(), {})
    yield Case("2-D array", numbers + 10**6, {}, (numbers + 10**6).tolist())

    yield Case("sentences of 3", words(planted(600_000, 3)), {})
    long = planted(2_000_000, 1_000_000)  # gensim would drop all but 10,000 tokens of each
    yield Case("sentences of a million", words(long), {"epochs": 1}, words(long.reshape(-1, 10000)))
    few = words(planted(600_000, distinct=30, pull=0.025))
    yield Case("30 distinct tokens", few, {"sample": 0})
    many = words(np.vstack([numbers, np.arange(2_000_000).reshape(-1, 20)]))
    yield Case("2 million distinct tokens", many, {"min_count": 1, "epochs": 1})
    yield Case("100 sentences", text[:100], {"min_count": 1, "epochs": 5}, target=1)


class Locker(fastw2v.models.callbacks.CallbackAny2Vec):
    def on_train_begin(self, model: Any) -> None:
        model.wv.vectors_lockf = np.resize(np.float32([1, 0]), len(model.wv))


def run(library: Any, case: Case, mode: str, seed: int) -> tuple[float, float]:
    corpus = case.for_gensim if library is gensim and case.for_gensim else case.corpus
    if isinstance(corpus, Path):
        corpus = library.models.word2vec.LineSentence(str(corpus))
    settings = {"workers": 2, "epochs": 2, "seed": seed} | MODES[mode] | case.settings
    seconds, model = timed(library.models.Word2Vec, corpus, **settings)
    return seconds, separation(model.wv)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=["sg-ns", "cbow-ns"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--only", nargs="+", default=[""], help="cases whose names hold one of these"
    )
    options = parser.parse_args()

    columns = [f"{mode} {what}" for mode in options.modes for what in ("lead", "quality")]
    print_header(["Case", *columns])
    with tempfile.TemporaryDirectory() as folder:
        for case in cases(Path(folder)):
            if not any(part in case.name for part in options.only):
                continue
            cells = [case.name]
            for mode in options.modes:
                turns = [
                    [run(library, case, mode, seed) for library in (fastw2v, gensim)]
                    for seed in range(options.seeds)
                ]
                target = case.for_cbow if case.for_cbow and "cbow" in mode else case.target
                cells.append(against(median(b[0] / a[0] for a, b in turns), target))
                cells.append(
                    " / ".join(f"{mean(t[side][1] for t in turns):.3f}" for side in (0, 1))
                )
            print_row(cells)


if __name__ == "__main__":
    main()
