"""The vocabulary scan against gensim's; then threads, instruction sets and a tenfold corpus."""

import argparse
import os
import resource
import shutil
import tempfile
from importlib import import_module
from pathlib import Path
from statistics import median

import numpy as np
from common import (
    LIBRARIES,
    MODES,
    against,
    isolated,
    memory,
    print_header,
    print_row,
    read_sentences,
    timed,
)

from fastw2v import Word2Vec, _kernels

SCAN_TARGETS = {"file": 12, "list": 4, "list of a million ids": 6}
THREAD_TARGET = 1.75
MEMORY_CAP = 1500 << 20  # of address space


def scan(library: str, path: str, source: str) -> float:
    model = import_module(f"{library}.models").Word2Vec(workers=2)
    if source == "file":
        return timed(model.build_vocab, corpus_file=path)[0]
    if source == "list":
        return timed(model.build_vocab, read_sentences(path))[0]
    ids = np.random.default_rng(0).random((1_000_000, 10)) ** 3 * 1_000_000
    return timed(model.build_vocab, ids.astype(int).tolist(), min_count=1)[0]


def epoch(path: str, mode: str, workers: int) -> float:
    return Word2Vec(corpus_file=path, epochs=1, workers=workers, **MODES[mode]).total_train_time


def capped(path: str, min_count: int) -> tuple[float, float, int]:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    seconds, model = timed(Word2Vec, corpus_file=path, epochs=1, workers=2, min_count=min_count)
    return seconds, memory(), model.corpus_total_words


def scans(path: str, repeats: int) -> None:
    print_header(["build_vocab from a", "fastw2v s", "gensim s", "Lead"])
    for source, target in SCAN_TARGETS.items():
        turns = [[isolated(scan, name, path, source) for name in LIBRARIES] for _ in range(repeats)]
        times = (f"{median(side):.2f}" for side in zip(*turns, strict=True))
        print_row([source, *times, against(median(b / a for a, b in turns), target)])


def threads(path: str, repeats: int) -> None:
    print_header(["Seconds an epoch", "1 worker", "2 workers", "Gain"])
    for mode in MODES:
        turns = [
            [isolated(epoch, path, mode, workers) for workers in (1, 2)] for _ in range(repeats)
        ]
        times = (f"{median(side):.2f}" for side in zip(*turns, strict=True))
        print_row([mode, *times, against(median(a / b for a, b in turns), THREAD_TARGET)])


def instruction_sets(path: str, repeats: int) -> None:
    def with_set(name: str) -> float:
        os.environ["FASTW2V_SIMD"] = name
        return isolated(epoch, path, "sg-ns", 2)

    turns = [list(map(with_set, _kernels.AVAILABLE)) for _ in range(repeats)]
    del os.environ["FASTW2V_SIMD"]
    print_header(["Instruction set", "Seconds an epoch, sg-ns", "Share of the widest one's speed"])
    for at, name in enumerate(_kernels.AVAILABLE):
        share = median(turn[0] / turn[at] for turn in turns)
        print_row([name, f"{median(turn[at] for turn in turns):.2f}", f"{share:.0%}"])


def sizes(path: str, repeats: int) -> None:
    print_header(["Million words", "Seconds to scan and train one CBOW epoch", "Peak MB"])
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "copies"), "wb") as copies:
        for count in range(1, 11):
            with open(path, "rb") as source:
                shutil.copyfileobj(source, copies)
            copies.flush()
            if count in (1, 5, 10):  # min_count grows too, which keeps the vocabulary the same
                seconds, peak, words = isolated(capped, copies.name, 5 * count)
                print_row([f"{words / 1e6:.1f}", f"{seconds:.1f}", f"{peak:.0f}"])


def main() -> None:
    parts = {part.__name__: part for part in (scans, threads, instruction_sets, sizes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="uncompressed text, one sentence a line")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for name in options.only:
        parts[name](options.corpus, options.repeats)


if __name__ == "__main__":
    main()
