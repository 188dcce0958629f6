"""Train on a text file, or on the docstrings of Python, NumPy and SciPy, and show neighbours."""

import ast
import sys
import sysconfig
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy
import scipy

from fastw2v import Word2Vec
from fastw2v.utils import simple_preprocess

WORDS = ["matrix", "integer", "file", "thread", "error", "gaussian", "king", "three", "water"]
DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


def source_files() -> Iterator[Path]:
    standard = Path(sysconfig.get_path("stdlib"))
    for root in standard, Path(numpy.__file__).parent, Path(scipy.__file__).parent:
        for path in sorted(root.rglob("*.py")):
            if not {"site-packages", "test", "tests"} & set(path.relative_to(root).parts):
                yield path


def docstring_paragraphs() -> Iterator[list[str]]:
    warnings.simplefilter("ignore")  # about the syntax of other people's files
    for path in source_files():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, DOCUMENTED):
                paragraphs = (ast.get_docstring(node) or "").split("\n\n")
                yield from (simple_preprocess(text) for text in paragraphs if ">>>" not in text)


def main() -> None:
    if len(sys.argv) > 1:
        corpus = {"corpus_file": sys.argv[1]}
    else:
        print("Reading the docstrings of Python, NumPy and SciPy...")
        corpus = {"sentences": list(docstring_paragraphs()), "epochs": 15}
    start = time.perf_counter()
    model = Word2Vec(**corpus, sg=1, workers=-1)
    seconds = time.perf_counter() - start

    wv, words = model.wv, model.corpus_total_words
    shown = [word for word in WORDS if word in wv] or wv.index_to_key[:: len(wv) // 6 + 1]
    for word, near in zip(shown, wv.most_similar_batch(shown, topn=6), strict=True):
        print(f"{word:>10}:", ", ".join(other for other, _ in near))
    print(
        f"\n{words:,} words, {len(wv):,} in the vocabulary, {model.epochs} epochs: "
        f"{seconds:.1f} s, {words * model.epochs / seconds:,.0f} words a second"
    )


if __name__ == "__main__":
    main()
