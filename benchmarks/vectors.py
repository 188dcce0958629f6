"""Loading, saving and querying vectors, against gensim."""

import argparse
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from importlib import import_module
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import gensim
import numpy as np
from common import DATA, QUESTIONS, against, isolated, memory, print_header, print_row, timed

import fastw2v

Job = Callable[[Any], Any]


def compare(name: str, job: Job, sides: list, target: float, repeats: int, calls: int = 1) -> list:
    """Time `job` on our side and gensim's in turn, print a row, and return their last results."""
    turns = []
    for _ in range(repeats):
        turns.append([])
        for side in sides:
            time.sleep(0.2)  # until the other side's BLAS threads stop spinning
            turns[-1].append(timed(job, side))
    ours, theirs = (median(turn[side][0] for turn in turns) / calls * 1000 for side in (0, 1))
    ratio = median(b[0] / a[0] for a, b in turns)
    print_row(
        [
            name,
            *(f"{ms:,.0f}" if ms >= 100 else f"{ms:.3g}" for ms in (ours, theirs)),
            against(ratio, target),
        ]
    )
    return [result for _, result in turns[-1]]


def made_up(rows: int, size: int) -> list:
    """Random vectors for both libraries. The first keys are the analogy test's words."""
    known = sorted(set(Path(QUESTIONS).read_text().lower().split()))
    keys = known + [f"word{row}" for row in range(rows - len(known))]
    matrix = np.random.default_rng(0).standard_normal((rows, size), np.float32) / 4
    sides = [library.models.KeyedVectors(size) for library in (fastw2v, gensim)]
    for wv in sides:
        wv.add_vectors(keys, matrix)
    return sides


def load_peak(path: str, binary: bool) -> float:
    """The memory that loading takes at its peak, over the size of the matrix and its keys."""
    load = import_module("fastw2v").KeyedVectors.load_word2vec_format
    before = memory("VmRSS")
    wv = load(path, binary=binary)
    peak = memory() - before
    keys = [wv.index_to_key, wv.key_to_index, *wv.index_to_key, *wv.key_to_index.values()]
    return peak * 2**20 / (wv.vectors.nbytes + sum(map(sys.getsizeof, keys)))


def files(sides: list, kind: str, repeats: int) -> None:
    binary = kind == "binary"
    with tempfile.TemporaryDirectory() as folder:
        paths = {type(wv): Path(folder, str(side)) for side, wv in enumerate(sides)}
        ours = str(paths[type(sides[0])])

        def replace(wv: Any) -> None:
            wv.save_word2vec_format(str(paths[type(wv)]), binary=binary)

        def save(wv: Any) -> None:
            paths[type(wv)].unlink(missing_ok=True)  # replacing a file would also sync it
            replace(wv)

        def load(wv: Any) -> bool:
            loaded = wv.load_word2vec_format(ours, binary=binary)
            return np.array_equal(loaded.vectors[-9:], wv.vectors[-9:])

        compare(f"Save {kind}", save, sides, 3 if binary else 12, repeats)
        if binary:
            compare("Save binary over a file", replace, sides, 2, repeats)
        peak = isolated(load_peak, ours, binary)
        print_row([f"Load {kind}: peak over matrix and keys", f"{peak:.2f}", "", ""])
        assert all(compare(f"Load {kind}", load, sides, 5 if binary else 20, repeats))


def queries(sides: list, repeats: int) -> None:
    keys = sides[0].index_to_key[:1000]
    few = keys[: max(10, 2 * 10**8 // sides[0].vectors.size)][:300]
    sides[1].fill_norms()

    def one_by_one(wv: Any, keys: list = few) -> list:
        return [[key for key, _ in wv.most_similar(query)] for query in keys]

    ours, theirs = compare("most_similar", one_by_one, sides, 1.2, 5, len(few))
    assert ours == theirs
    rate = sides[0].vectors.nbytes * len(few) / timed(one_by_one, sides[0])[0]
    print_row(["most_similar: GB/s", f"{rate / 1e9:.0f}", "", ""])

    def batch(wv: Any) -> list:
        return wv.most_similar_batch(keys) if wv is sides[0] else one_by_one(wv, keys)

    compare("most_similar_batch, a query", batch, sides, 10, repeats, len(keys))
    ours, theirs = compare(
        "evaluate_word_analogies",
        lambda wv: wv.evaluate_word_analogies(QUESTIONS),
        sides,
        10,
        repeats,
    )
    assert ours == theirs
    for call in "wv['king']", "wv.similarity('king', 'queen')", "'king' in wv":
        compare(
            f"`{call}`",
            lambda wv, call=call: timeit.timeit(call, number=20000, globals={"wv": wv}),
            sides,
            1,
            5,
            20000,
        )


def text_and_import(corpus: str, repeats: int) -> None:
    with open(corpus, encoding="utf-8") as file:
        lines = list(islice(file, 100_000))
    libraries = [fastw2v, gensim]

    def tokens(library: Any) -> int:
        return sum(map(len, map(library.utils.simple_preprocess, lines)))

    def start(library: Any) -> None:
        subprocess.run([sys.executable, "-c", f"import {library.__name__}"], check=True)

    compare(f"simple_preprocess, {len(lines):,} lines", tokens, libraries, 8, repeats)
    assert all(
        fastw2v.utils.simple_preprocess(x) == gensim.utils.simple_preprocess(x) for x in lines
    )
    compare("Starting Python and importing", start, libraries, 3, repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="*", default=["10000x100", "30000x200", "400000x100"])
    parser.add_argument("--text", default=DATA / "lee_background.cor", help="for simple_preprocess")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for shape in options.shapes:
        print_header([shape, "fastw2v ms", "gensim ms", "Lead"])
        sides = made_up(*map(int, shape.split("x")))
        files(sides, "binary", options.repeats)
        queries(sides, options.repeats)
        files(sides, "text", options.repeats)
    print_header(["Job", "fastw2v ms", "gensim ms", "Lead"])
    text_and_import(options.text, 5)


if __name__ == "__main__":
    main()
