"""Train on a corpus with fastw2v and its peers in turn, and print speed, memory and quality."""

import argparse
import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from common import (
    MODES,
    against,
    isolated,
    memory,
    print_header,
    print_row,
    quality,
    read_sentences,
    timed,
    unpacked,
)

from fastw2v import KeyedVectors

TARGETS = {"sg-ns": 30, "cbow-ns": 12, "sg-hs": 9, "cbow-hs": 7}  # times gensim, by wall time
PEER_TARGET = 3  # by training time
TOLERANCES = (0.01, 0.02, 0.02)  # how far each quality score may fall below gensim's


class Run(NamedTuple):
    wall: float
    training: float
    megabytes: float | None
    scores: tuple[float, ...]


def run_library(library: str, path: Path, as_list: bool, settings: dict) -> Run:
    word2vec = import_module(f"{library}.models").Word2Vec
    corpus = {"sentences": read_sentences(path)} if as_list else {"corpus_file": str(path)}
    seconds, model = timed(word2vec, **corpus, **settings)
    return Run(seconds, model.total_train_time, memory(), quality(model.wv))


def run_program(command: str, path: Path, workers: int, epochs: int) -> Run:
    """Run pWord2Vec or PAR-Word2Vec, which train skip-gram with our defaults and take no seed."""
    flags = f"-output vectors -binary 1 -threads {workers} -iter {epochs}".split()
    seconds, done = timed(
        subprocess.run,
        [*shlex.split(command), "-train", path, *flags],
        cwd=path.parent,
        capture_output=True,
        text=True,
        check=True,
    )
    words = int(re.search(r"Words in train file: (\d+)", done.stdout)[1])
    rate = float(re.findall(r"Words/sec: ([\d.]+)k", done.stdout)[-1]) * 1000
    wv = KeyedVectors.load_word2vec_format(path.parent / "vectors", binary=True)
    return Run(seconds, words * epochs / rate, None, quality(wv))


def measure(mode: str, path: Path, options: argparse.Namespace) -> dict[str, list[Run]]:
    settings = MODES[mode] | {"workers": options.workers, "epochs": options.epochs}
    as_list, rival = options.gensim == "list", f"gensim, {options.gensim}"
    runs: dict[str, list[Run]] = {}
    for seed in range(1, options.seeds + 1):
        seeded = settings | {"seed": seed}
        turn = {
            "fastw2v": isolated(run_library, "fastw2v", path, False, seeded),
            rival: isolated(run_library, "gensim", path, as_list, seeded),
        }
        for name, command in options.peer if mode == "sg-ns" else ():
            turn[name] = run_program(command, path, options.workers, options.epochs)
        for name, run in turn.items():
            print(mode, name, run, file=sys.stderr, flush=True)
            runs.setdefault(name, []).append(run)
    return runs


def report(mode: str, runs: dict[str, list[Run]], words: int) -> None:
    ours = runs["fastw2v"]
    our_scores = [mean(scores) for scores in zip(*(run.scores for run in ours), strict=True)]
    for name, theirs in runs.items():
        wall, training = (median(run[field] for run in theirs) for field in (0, 1))
        scores = [mean(scores) for scores in zip(*(run.scores for run in theirs), strict=True)]
        field, target = (0, TARGETS[mode]) if name.startswith("gensim") else (1, PEER_TARGET)
        ratio = median(b[field] / a[field] for a, b in zip(ours, theirs, strict=True))
        verdict = "" if theirs is ours else against(ratio, target)
        if any(b - a > most for a, b, most in zip(our_scores, scores, TOLERANCES, strict=True)):
            verdict += ", at lower quality"
        peak = f"{max(run.megabytes for run in theirs):.0f}" if theirs[0].megabytes else ""
        speed = f"{wall:.1f}", f"{training:.1f}", f"{words / wall / 1e6:.2f}"
        print_row([mode, name, *speed, peak, *(f"{score:.3f}" for score in scores), verdict])


def draw(results: dict[str, dict[str, list[Run]]], words: int, file: str) -> None:
    from matplotlib.figure import Figure

    bars = [(mode, name, runs) for mode in results for name, runs in results[mode].items()]
    figure = Figure(figsize=(7, 0.9 + 0.3 * len(bars)), layout="constrained")
    axes = figure.subplots()
    drawn = axes.barh(
        [f"{mode}: {name}".replace("$", r"\$") for mode, name, _ in bars],
        [words / median(run.wall for run in runs) / 1e6 for *_, runs in bars],
        color=["#1f6fb2" if name == "fastw2v" else "#a8adb3" for _, name, _ in bars],
    )
    axes.bar_label(drawn, fmt="%.2f", padding=3)
    axes.set(xlabel="Million raw words a second, vocabulary scan included", xmargin=0.1)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="English text, one sentence a line; may be compressed")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--peer",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "COMMAND"),
        help="a built pWord2Vec or PAR-Word2Vec: its absolute path, and any flags of its own",
    )
    parser.add_argument("--gensim", choices=["list", "file"], default="list", help="its input")
    parser.add_argument("--chart", help="also draw the speeds in this image file")
    options = parser.parse_args()

    with unpacked(options.corpus) as path:
        with open(path, encoding="utf-8") as lines:
            words = sum(len(line.split()) for line in lines) * options.epochs
        results = {mode: measure(mode, path, options) for mode in options.modes}

    columns = ["Mode", "Trainer", "Wall s", "Training s", "M words/s", "Peak MB"]
    print_header([*columns, "Analogy", "WS353", "SimLex", "fastw2v's lead"])
    for mode, runs in results.items():
        report(mode, runs, words)
    if options.chart:
        draw(results, words, options.chart)


if __name__ == "__main__":
    main()
