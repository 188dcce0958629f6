"""Progress bars, the loss history and early stopping."""

import sys

import numpy as np
import pytest
from support import MODES, assert_same_vectors, built, hooks, small, topics, train, write_lines

from fastw2v import FastText, GloVe, KeyedVectors, Phrases, Word2Vec, _progress
from fastw2v.models.callbacks import EarlyStopping, StopTraining


@pytest.mark.parametrize("mode", MODES)
def test_the_sampled_loss_is_near_the_exact_one_and_changes_nothing(mode):
    sentences = topics(6000)
    exact, sampled = (small(sentences, epochs=2, compute_loss=on, **MODES[mode]) for on in (1, 0))
    assert_same_vectors(exact.wv, sampled.wv)
    assert sampled.loss_history == pytest.approx(exact.loss_history, rel=0.03)
    assert sampled.loss_history != exact.loss_history
    assert sampled.get_latest_training_loss() == 0


def test_the_loss_is_a_mean_over_predictions():
    model = built(topics(), softmax=True, sg=1)
    for _ in range(2):
        train(model, topics(), start_alpha=0, end_alpha=0)
    assert model.loss_history == pytest.approx([np.log(32)] * 2)
    model.build_vocab(topics())
    assert model.loss_history == []


@pytest.mark.parametrize(
    ("losses", "stop"), [([5, 4, 4, 4, 1], 4), ([5, 6, 4, 6, 6, 1], 5), ([5, 4, 3], None)]
)
def test_early_stopping(losses, stop):
    def replace(model):
        model.loss_history[-1] = losses[len(model.loss_history) - 1]

    ended, stopper = [], EarlyStopping(patience=2)
    callbacks = [*hooks(on_epoch_end=replace), stopper, *hooks(on_train_end=ended.append)]
    model = small(topics(9), epochs=len(losses), callbacks=callbacks)
    assert (stopper.stopped_epoch, len(model.loss_history)) == (stop, stop or len(losses))
    assert ended == [model]


def test_any_hook_may_stop_training():
    def stop(model):
        if model.loss_history:
            raise StopTraining

    assert (
        train(built(topics()), topics(), epochs=9, callbacks=hooks(on_epoch_begin=stop))[1] == 3600
    )


@pytest.mark.parametrize("cls", [Word2Vec, FastText, GloVe])
def test_the_bar_shows_speed_time_rate_and_loss(cls, capsys):
    small(topics(), cls, epochs=2, progress=True)
    out, err = capsys.readouterr()
    assert not out and "Counting" in err
    assert all(
        part in err.split("\r")[-1]
        for part in ("Epoch 2/2: 100%", "left", "words/s", "rate", "loss")
    )


@pytest.mark.parametrize(
    ("place", "delay", "progress", "shown"),
    [
        ("terminal", 0, None, True),
        ("notebook", 0, None, True),
        ("terminal", 60, None, False),
        ("terminal", 0, False, False),
        ("pipe", 0, None, False),
    ],
)
def test_when_bars_appear(monkeypatch, capsys, tmp_path, place, delay, progress, shown):
    path = write_lines(tmp_path / "text", topics())
    model = small(topics())
    model.save(tmp_path / "m")
    model.wv.save_word2vec_format(tmp_path / "v")
    monkeypatch.setattr(_progress, "DELAY", delay)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: place == "terminal")
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    for job in (
        lambda: model.build_vocab(corpus_file=path, progress=progress),
        lambda: train(model, topics(), progress=progress),
        lambda: Phrases(topics(), progress=progress),
        lambda: Word2Vec.load(tmp_path / "m", progress=progress),
        lambda: KeyedVectors.load_word2vec_format(tmp_path / "v", progress=progress),
    ):
        job()
        assert ("100%" in (err := capsys.readouterr().err)) == shown == bool(err)
