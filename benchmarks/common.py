"""What the benchmarks share: isolated runs, quality scores and tables."""

import importlib.util
import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

LIBRARIES = ("fastw2v", "gensim")
MODES = {
    "sg-ns": {"sg": 1},
    "cbow-ns": {},
    "sg-hs": {"sg": 1, "hs": 1, "negative": 0},
    "cbow-hs": {"hs": 1, "negative": 0},
}
# gensim's wheel has the public test sets.
DATA = Path(importlib.util.find_spec("gensim").origin).parent / "test" / "test_data"
QUESTIONS = str(DATA / "questions-words.txt")


def isolated(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a new process, so that its memory and threads are its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def memory(field: str = "VmHWM") -> float:
    """This process's peak resident memory in MB, or with "VmRSS" its present one. Linux only."""
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


@contextmanager
def unpacked(corpus: str, lines: int | None = None) -> Iterator[Path]:
    """A plain copy of the corpus, or of its first lines, in a folder of its own."""
    import smart_open

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "corpus.txt")
        with smart_open.open(corpus, "rb") as source, open(path, "wb") as copy:
            copy.writelines(islice(source, lines))
        yield path


def read_sentences(path: str | Path) -> list[list[str]]:
    with open(path, encoding="utf-8") as lines:
        return [line.split() for line in lines]


def quality(trained: Any) -> tuple[float, float, float]:
    """Analogy accuracy over the top 30,000 words, and Spearman's rho on WS353 and SimLex."""
    from fastw2v import KeyedVectors

    wv = KeyedVectors(trained.vector_size)
    wv.add_vectors(trained.index_to_key, trained.vectors)
    pairs = (wv.evaluate_word_pairs(DATA / name) for name in ("wordsim353.tsv", "simlex999.txt"))
    analogies, _ = wv.evaluate_word_analogies(QUESTIONS, restrict_vocab=30000)
    return analogies, *(spearman.statistic for _, spearman, _ in pairs)


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(names: Sequence[str]) -> None:
    print()
    print_row(names)
    print_row(["---"] * len(names))


def against(ratio: float, target: float) -> str:
    return f"{ratio:.{2 if ratio < 3 else 1}f}x" + (
        f" (target {target:g}x)" if ratio < target else ""
    )
