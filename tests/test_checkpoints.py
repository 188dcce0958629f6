import random
import signal

import numpy as np
import pytest
from support import assert_same_vectors, built, hooks, python, run_command, small, topics, train

from fastw2v import FastText, GloVe, Word2Vec
from fastw2v.models.callbacks import EarlyStopping

CLASSES = [Word2Vec, FastText, GloVe]


def interrupted(sentences, path, after=2, **settings):
    def fail(model):
        if len(model.loss_history) == after:
            raise KeyboardInterrupt

    callbacks = [*settings.pop("callbacks", ()), *hooks(on_epoch_begin=fail)]
    with pytest.raises(KeyboardInterrupt):
        small(sentences, checkpoint=path, callbacks=callbacks, **{"epochs": 4} | settings)


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs kill -9")
@pytest.mark.parametrize("moment", ["training", "saving"])
@pytest.mark.parametrize("cls", CLASSES)
def test_a_killed_run_resumes_to_the_same_result(tmp_path, cls, moment):
    script = f"""
        import os, fastw2v, support
        def dying(function, calls=[]):
            def wrapper(*arguments):
                if os.path.exists("c"):
                    os.kill(os.getpid(), 9)
                return function(*arguments)
            return wrapper
        if {moment == "saving"}:
            os.fsync = dying(os.fsync)
        else:
            tally = fastw2v._training.call.Tally
            tally.add = dying(tally.add)
        support.small(support.topics(2000), fastw2v.{cls.__name__}, epochs=3, checkpoint="c")
    """
    assert run_command(python(script), tmp_path).returncode == -9
    assert len(cls.load(tmp_path / "c").loss_history) == 1
    whole = small(topics(2000), cls, epochs=3)
    for _ in range(2):  # the second finds nothing left to do
        resumed = small(iter(topics(2000)), cls, epochs=3, checkpoint=tmp_path / "c", resume=True)
        assert_same_vectors(resumed.wv, whole.wv)
        assert (resumed.loss_history, resumed.train_count) == (whole.loss_history, 1)
        assert not hasattr(resumed, "resume_point")


def test_resuming_through_train(tmp_path):
    interrupted(topics(), tmp_path / "c", hs=1)
    for model in Word2Vec.load(tmp_path / "c"), built(topics(), hs=1):
        counts = train(model, topics(), epochs=4, checkpoint=tmp_path / "c", resume=True)
        assert counts == (14400, 14400)
        assert_same_vectors(model.wv, small(topics(), epochs=4, hs=1).wv)


def test_resume_without_a_file_starts_afresh(tmp_path):
    model = small(topics(), checkpoint=tmp_path / "c", resume=True)
    assert_same_vectors(model.wv, small(topics()).wv)
    assert_same_vectors(model.wv, Word2Vec.load(tmp_path / "c").wv)


@pytest.mark.parametrize(
    ("sentences", "settings", "words"),
    [
        (topics(), {"window": 2}, "other settings.*window is 5 there, and 2 here"),
        (topics(), {"alpha": 0.01}, "alpha"),
        (topics(), {"epochs": 5}, "epochs"),
        (topics(), {"cls": FastText}, "model"),
        (topics(seed=1), {}, "another corpus"),
        ([*topics()[:-2], topics()[-1], topics()[-2]], {}, "another corpus"),
    ],
)
def test_another_runs_checkpoint_is_refused_and_kept(tmp_path, sentences, settings, words):
    interrupted(topics(), path := tmp_path / "c")
    before = path.read_bytes()
    with pytest.raises(ValueError, match=words):
        small(sentences, checkpoint=path, resume=True, **{"epochs": 4} | settings)
    assert path.read_bytes() == before


def test_other_starting_vectors_are_refused(tmp_path):
    first, second = (small(topics(), seed=seed).wv for seed in (1, 2))
    for _ in range(2):
        Word2Vec.from_pretrained(first, topics(), checkpoint=tmp_path / "c", resume=True)
    with pytest.raises(ValueError, match="starting vectors"):
        Word2Vec.from_pretrained(second, topics(), checkpoint=tmp_path / "c", resume=True)


def test_a_corpus_that_shuffles_itself_can_resume(tmp_path):
    class Shuffled:
        def __iter__(self):
            return iter(random.sample(topics(), 300))

    interrupted(Shuffled(), tmp_path / "c")
    model = Word2Vec.load(tmp_path / "c")
    train(model, Shuffled(), epochs=4, checkpoint=tmp_path / "c", resume=True)
    assert len(model.loss_history) == 4


def test_early_stopping_resumes_too(tmp_path):
    settings = {"epochs": 50, "callbacks": [EarlyStopping(3, 0.5)]}
    whole = small(topics(), **settings)
    interrupted(topics(), tmp_path / "c", **settings)
    for _ in range(2):
        resumed = small(topics(), checkpoint=tmp_path / "c", resume=True, **settings)
        assert resumed.loss_history == whole.loss_history


def test_mistakes_are_found_before_training(tmp_path):
    def unread():
        raise AssertionError("the corpus was read")
        yield

    with pytest.raises(FileNotFoundError):
        small(unread(), checkpoint=tmp_path / "missing" / "c")
    with pytest.raises(IsADirectoryError):
        small(unread(), checkpoint=tmp_path)
    with pytest.raises(ValueError, match="checkpoint="):
        small(unread(), resume=True)
    model = built(topics())
    model.save(tmp_path / "plain")
    with pytest.raises(ValueError, match="not a checkpoint"):
        train(model, topics(), checkpoint=tmp_path / "plain", resume=True)
    model.helper = print
    with pytest.raises(TypeError, match="helper"):
        train(model, topics(), checkpoint=tmp_path / "c")
    assert not np.any(model.syn1neg)
