"""Time FastText, GloVe, Phrases, raw text and the exact softmax in turn with their peers."""

import argparse
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import mean, median

from common import (
    LIBRARIES,
    against,
    isolated,
    print_header,
    print_row,
    quality,
    read_sentences,
    timed,
    unpacked,
)

import fastw2v

WORKERS = 2
Run = tuple[float, tuple[float, ...]]  # seconds, and any quality scores


def train(library: str, model: str, path: Path, seed: int, **settings: object) -> Run:
    cls = getattr(import_module(f"{library}.models"), model)
    # From a file, gensim's threads repeat text and end above min_alpha, so it would do other work.
    corpus = {"sentences": read_sentences(path)} if library == "gensim" else {"corpus_file": path}
    seconds, trained = timed(cls, **corpus, workers=WORKERS, seed=seed, **settings)
    return seconds, quality(trained.wv)


def from_raw_text(library: str, path: Path, seed: int) -> Run:
    """gensim's users tokenise into a list, which is faster than doing so each epoch."""

    def trained() -> object:
        if library == "fastw2v":
            return fastw2v.Word2Vec(fastw2v.Texts(path), workers=WORKERS, seed=seed)
        gensim = import_module("gensim")
        with open(path, encoding="utf-8") as lines:
            sentences = list(map(gensim.utils.simple_preprocess, lines))
        return gensim.models.Word2Vec(sentences, workers=WORKERS, seed=seed)

    import_module(library)
    seconds, model = timed(trained)
    return seconds, quality(model.wv)


def facebook(path: Path, seed: int, sg: int) -> Run:
    """fastText, with gensim's defaults."""
    import fasttext

    kind = "skipgram" if sg else "cbow"
    settings = {"lr": 0.025, "t": 1e-3, "thread": WORKERS, "verbose": 0}  # it takes no seed
    seconds, model = timed(fasttext.train_unsupervised, str(path), model=kind, **settings)
    wv = fastw2v.KeyedVectors(100)
    wv.add_vectors(model.words, [model[word] for word in model.words])
    return seconds, quality(wv)


def stanford(tools: Path, path: Path, seed: int) -> Run:
    def run(tool: str, flags: str, source: str, target: str) -> None:
        with open(path.with_name(source)) as given, open(path.with_name(target), "w") as made:
            command = [tools / tool, "-verbose", "0", *flags.split()]
            streams = {"stdin": given, "stdout": made, "stderr": subprocess.DEVNULL}
            subprocess.run(command, cwd=path.parent, check=True, **streams)

    glove = f"-threads {WORKERS} -x-max 10 -iter 15 -vector-size 100 -binary 0 -seed {seed}"
    steps = [
        ("vocab_count", "-min-count 5", path.name, "vocab"),
        ("cooccur", "-memory 4 -vocab-file vocab -window-size 10", path.name, "pairs"),
        ("shuffle", f"-memory 4 -seed {seed}", "pairs", "shuffled"),
        ("glove", f"{glove} -input-file shuffled -vocab-file vocab -save-file out", "vocab", "log"),
    ]
    seconds = sum(timed(run, *step)[0] for step in steps)
    return seconds, quality(fastw2v.KeyedVectors.load_word2vec_format(path.with_name("out.txt")))


def phrases(library: str, job: str, path: Path, seed: int) -> Run:
    module = import_module(f"{library}.models.phrases")
    reader = import_module(f"{library}.models.word2vec").LineSentence(str(path))
    sentences = reader if job == "learn, file" else read_sentences(path)
    seconds, model = timed(
        module.Phrases, sentences, connector_words=module.ENGLISH_CONNECTOR_WORDS
    )
    if job.startswith("apply"):
        frozen = model.freeze()
        phrased = (
            frozen[sentences] if job == "apply, corpus" else map(frozen.__getitem__, sentences)
        )
        seconds, _ = timed(sum, map(len, phrased))
    return seconds, ()


def cases(glove: Path | None) -> dict[str, dict[str, tuple[Callable[..., Run], float]]]:
    """For each case, each trainer and fastw2v's target lead over it."""
    found = {}
    for name, sg, target in ("fasttext-sg", 1, 8), ("fasttext-cbow", 0, 4):
        found[name] = {
            "fastw2v": (partial(train, "fastw2v", "FastText", sg=sg), 0),
            "gensim": (partial(train, "gensim", "FastText", sg=sg), target),
            "fastText": (partial(facebook, sg=sg), target / 2),
        }
    found["raw text"] = {
        name: (partial(from_raw_text, name), 12 * (name == "gensim")) for name in LIBRARIES
    }
    found["glove"] = {"fastw2v": (partial(train, "fastw2v", "GloVe"), 0)}
    if glove:
        found["glove"]["Stanford"] = partial(stanford, glove.resolve()), 10
    for job in "learn, file", "learn, list", "apply, corpus", "apply, sentences":
        found[f"phrases: {job}"] = {
            "fastw2v": (partial(phrases, "fastw2v", job), 0),
            "gensim": (partial(phrases, "gensim", job), 10 if "learn" in job else 5),
        }
    few_words = partial(train, "fastw2v", "Word2Vec", max_final_vocab=1000, epochs=1)
    found["softmax"] = {
        "fastw2v": (partial(few_words, softmax=True), 0),
        "negative sampling": (few_words, 0),
    }
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="English text, one sentence a line; may be compressed")
    parser.add_argument("--lines", type=int, help="use only this many")
    parser.add_argument("--cases", nargs="+", default=[""], help="the starts of their names")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--glove", type=Path, help="the folder of Stanford's built tools")
    options = parser.parse_args()

    print_header(["Case", "Trainer", "Wall s", "Analogy, WS353, SimLex", "fastw2v's lead"])
    with unpacked(options.corpus, options.lines) as path:
        for case, trainers in cases(options.glove).items():
            if not case.startswith(tuple(options.cases)):
                continue
            runs: dict[str, list[Run]] = {name: [] for name in trainers}
            for seed in range(1, options.turns + 1):
                for name, (trainer, _) in trainers.items():
                    runs[name].append(isolated(trainer, path, seed))
                    print(case, name, runs[name][-1], file=sys.stderr, flush=True)
            for name, (_, target) in trainers.items():
                seconds, scores = zip(*runs[name], strict=True)
                lead = median(
                    s / ours for s, (ours, _) in zip(seconds, runs["fastw2v"], strict=True)
                )
                means = ", ".join(f"{mean(each):.3f}" for each in zip(*scores, strict=True))
                verdict = against(lead, target) if target else ""
                print_row([case, name, f"{median(seconds):.2f}", means, verdict])


if __name__ == "__main__":
    main()
