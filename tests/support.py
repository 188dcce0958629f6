"""Corpora and small helpers that several test modules share."""

import signal
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st

import fastw2v
from fastw2v import FastText, GloVe, KeyedVectors, Word2Vec

MODES = {
    "sg-ns": {"sg": 1},
    "sg-hs": {"sg": 1, "hs": 1, "negative": 0},
    "sg-both": {"sg": 1, "hs": 1},
    "cbow-ns": {},
    "cbow-hs": {"hs": 1, "negative": 0},
    "cbow-both": {"hs": 1},
    "cbow-sum": {"cbow_mean": 0},
}
DOCUMENT_MODES = {
    "dbow": {"dm": 0},
    "dbow-words": {"dm": 0, "dbow_words": 1},
    "dm-mean": {},
    "dm-sum": {"dm_mean": 0},
    "dm-concat": {"dm_concat": 1},
}


def topics(sentences=300, length=12, groups=4, words=8, seed=0, strays=0):
    """Each sentence draws from one group of words, named as in 'g2w5', and adds any `strays`."""
    rng = np.random.default_rng(seed)
    return [
        [f"g{group}w{word}" for word in rng.integers(words, size=length)]
        + [f"g{rng.integers(groups)}w{rng.integers(words)}" for _ in range(strays)]
        for group in rng.integers(groups, size=sentences)
    ]


def small(sentences=None, cls=Word2Vec, **settings):
    defaults = {"min_count": 1, "sample": 0, "epochs": 1, "workers": 1, "vector_size": 12}
    if issubclass(cls, FastText):
        defaults["bucket"] = 500
    if issubclass(cls, GloVe):
        del defaults["sample"]
    return cls(sentences, **defaults | settings)


def separation(wv):
    """For `topics`, how much nearer two words of one group are than two of different groups."""
    groups = np.array([key.partition("w")[0] for key in wv.index_to_key])
    units, same = wv.get_normed_vectors(), groups[:, None] == groups
    cosines = units @ units.T
    return cosines[same & ~np.eye(len(wv), dtype=bool)].mean() - cosines[~same].mean()


def write_lines(path, sentences, encoding="utf-8"):
    path.write_text("".join(" ".join(words) + "\n" for words in sentences), encoding)
    return str(path)


def built(sentences, **settings):
    model = small(**settings)
    model.build_vocab(sentences)
    return model


def train(model, sentences, **options):
    return model.train(sentences, **{"total_examples": model.corpus_count, "epochs": 1} | options)


def keyed(keys, rows):
    rows = np.asarray(rows, np.float32)
    vectors = KeyedVectors(rows.shape[1])
    vectors.add_vectors(list(keys), rows)
    return vectors


def random_vectors(count=200, size=13, seed=0):
    rows = np.random.default_rng(seed).normal(size=(count, size))
    return keyed([f"w{row}" for row in range(count)], rows)


def assert_same_vectors(first, second):
    assert first.index_to_key == second.index_to_key
    assert first.key_to_index == second.key_to_index
    np.testing.assert_array_equal(first.vectors, second.vectors)


def hooks(**functions):
    return [type("Hooks", (), {name: staticmethod(f) for name, f in functions.items()})()]


def python(code):
    """The command that runs code in a new interpreter, which imports this same fastw2v."""
    paths = [str(Path(fastw2v.__file__).parents[1]), str(Path(__file__).parent)]
    return [sys.executable, "-c", f"import sys; sys.path[:0] = {paths}\n{textwrap.dedent(code)}"]


def run_command(command, cwd, **options):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120, **options)


def run_python(code, cwd):
    """Run code in a new interpreter, and return its output."""
    done = run_command(python(code), cwd)
    assert done.returncode == 0, done.stderr
    return done.stdout


@st.composite
def damaged(draw, data):
    """`data` with a few stretches overwritten, removed or inserted, and perhaps cut short."""
    data = bytearray(data)
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(data)))
        new = draw(st.binary(max_size=3) | st.sampled_from([b" ", b"\n", b"9", b"-", b"r"]))
        data[at : at + draw(st.sampled_from([len(new), 0, 1]))] = new
    return bytes(data[: draw(st.none() | st.integers(0, len(data)))])


def interrupt(action, once):
    """Run `action`, press Ctrl-C when `once()` holds, and return the seconds it took to stop."""
    pressed = []

    def press():
        while not once():
            time.sleep(0.01)
        pressed.append(time.monotonic())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    if not hasattr(signal, "pthread_kill"):
        pytest.skip("needs signals")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    (presser := threading.Thread(target=press, daemon=True)).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            action()
    finally:
        signal.signal(signal.SIGINT, previous)
    presser.join()
    return time.monotonic() - pressed[0]
