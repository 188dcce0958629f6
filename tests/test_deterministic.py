"""`deterministic=True`: the same bits, whatever the cores and the threads' timing."""

import os
import random
import time
import zlib
from contextlib import contextmanager

import numpy as np
import pytest
from support import DOCUMENT_MODES, MODES, hooks, run_python, separation, small, topics

from fastw2v import Doc2Vec, FastText, Pairs, Word2Vec
from fastw2v._training import engine
from fastw2v._training.backends import threads as backend
from fastw2v._training.transports import threads

SENTENCES = topics(600, groups=6, words=40)
CASES = {
    **MODES,
    **{f"fasttext-{name}": MODES[name] | {"cls": FastText} for name in ("sg-ns", "cbow-hs")},
    **{name: mode | {"cls": Doc2Vec} for name, mode in DOCUMENT_MODES.items()},
    "softmax": {"softmax": True},
}


def trained(corpus=SENTENCES, **settings):
    return small(
        corpus, **{"deterministic": True, "workers": 3, "epochs": 2, "sample": 0.01} | settings
    )


def checksum(model):
    arrays = [
        model.wv.vectors,
        getattr(model, "dv", model.wv).vectors,
        np.array(model.loss_history),
    ]
    arrays += [getattr(model, name) for name in ("syn1", "syn1neg") if hasattr(model, name)]
    return zlib.crc32(b"".join(array.tobytes() for array in arrays))


@contextmanager
def at_random_moments():
    def late(job):
        time.sleep(random.random() / 5000)
        return engine.train_encoded(job)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend, "train_encoded", late)
        patch.setattr(threads, "SMALLEST_PART", 1)
        yield


@pytest.mark.parametrize("workers", [2, 9])
@pytest.mark.parametrize("case", CASES)
def test_timing_makes_no_difference(case, workers):
    expected = checksum(trained(workers=workers, **CASES[case]))
    with at_random_moments():
        assert checksum(trained(iter(SENTENCES), workers=workers, **CASES[case])) == expected


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_one_busy_core_gives_the_same(tmp_path):
    cases = "sg-ns", "fasttext-cbow-hs", "dm-mean"
    code = f"""
        import os, subprocess
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        from test_deterministic import CASES, SENTENCES, checksum, trained
        load = subprocess.Popen([sys.executable, "-c", "import os\\nwhile os.getppid() > 1: pass"])
        try:
            print([checksum(trained(SENTENCES[:60], **CASES[case])) for case in {cases}])
        finally:
            load.kill()
    """
    expected = [checksum(trained(SENTENCES[:60], **CASES[case])) for case in cases]
    assert run_python(code, tmp_path) == f"{expected}\n"


@pytest.mark.parametrize("workers", [2, 8, 32])
@pytest.mark.parametrize("room", [None, 30])
def test_replicas_learn_as_one_worker_does(monkeypatch, workers, room):
    if room:
        monkeypatch.setattr(threads, "FEWEST_COPIES", room)
    one, many = (trained(workers=n, sg=1, epochs=8) for n in (1, workers))
    assert separation(many.wv) > 0.9 * separation(one.wv)


def test_every_token_trains_once():
    pairs = Pairs(*np.random.default_rng(0).integers(50, size=(2, 999)))
    for corpus, tokens in (SENTENCES, 7200), (pairs, 1998):
        model = trained(corpus, sample=0)
        assert model.train(corpus, total_words=tokens, epochs=2) == (2 * tokens, 2 * tokens)


@pytest.mark.parametrize("case", ["sg-ns", "fasttext-cbow-hs", "dbow"])
def test_a_resumed_checkpoint_equals_an_unbroken_run(tmp_path, case):
    def fail(model):
        if model.loss_history:
            raise KeyboardInterrupt

    saving = CASES[case] | {"checkpoint": tmp_path / "run", "resume": True}
    with pytest.raises(KeyboardInterrupt):
        trained(callbacks=hooks(on_epoch_begin=fail), **saving)
    with pytest.raises(ValueError, match="workers"):
        trained(workers=2, **saving)
    assert checksum(trained(**saving)) == checksum(trained(**CASES[case]))


def test_a_large_vocabulary_is_not_copied_whole(monkeypatch):
    monkeypatch.setattr(threads, "FEWEST_COPIES", 0)
    held, merges = [], threads.Copies.merges

    def watched(copies, *arguments):
        held.append(copies.owners[:, 0].max() / len(copies.array))
        return merges(copies, *arguments)

    monkeypatch.setattr(threads.Copies, "merges", watched)
    trained(np.random.default_rng(0).integers(20_000, size=(20_000, 10)), workers=2)
    assert 0.1 < max(held) < 0.26


def test_what_cannot_repeat_or_fit_is_refused(monkeypatch):
    for settings in {"workers": -1}, {"seed": None}:
        with pytest.raises(ValueError, match="Give a number"):
            Word2Vec(deterministic=True, **settings)
    monkeypatch.setattr(threads, "usable_memory", lambda: 50_000)
    with pytest.raises(MemoryError, match="fewer workers"):
        trained()
