"""A new source of sentences or a new back end needs no change to the models."""

import numpy as np
import pytest
from support import assert_same_vectors, hooks, small, topics

from fastw2v import FastText, GloVe, Word2Vec
from fastw2v._corpus.batches import Encoded
from fastw2v._corpus.sources import Source
from fastw2v._training import backends
from fastw2v._training.call import Backend, Outcome
from fastw2v.utils import SaveLoad


class Letters(Source):
    """Each line of a string is a sentence of its letters."""

    passes = 0

    def runs(self, convert, workers=1):
        self.passes += 1
        for line in self.sentences.splitlines():
            yield Encoded(convert(list(line)), np.array([len(line)], np.int64))

    def is_replayable(self):
        return True


@pytest.mark.parametrize("cls", [Word2Vec, FastText, GloVe])
def test_a_new_source(cls):
    source = Letters("abcab\ncdcde\n" * 9)
    expected = small([list("abcab"), list("cdcde")] * 9, cls, epochs=3)
    assert_same_vectors(small(source, cls, epochs=3).wv, expected.wv)
    assert source.passes == 1


class Counting(Backend):
    """Adds each word's occurrences to its vector."""

    @staticmethod
    def accepts(call):
        return call.weights.model.comment == "count"

    def open(self):
        with self.call.weights.in_step():
            (self.vectors,) = self.call.weights.for_training().arrays.values()

    def run_epoch(self, record):
        for ids, *_ in self.call.corpus.rows(self.call.weights.model.wv.key_to_index):
            np.add.at(self.vectors, ids, 1)
            record(Outcome(kept=len(ids), read=len(ids), loss=7.0, predictions=1, rate=0.0))


def test_a_new_back_end_gets_callbacks_and_checkpoints(monkeypatch, tmp_path):
    monkeypatch.setattr(backends, "BACKENDS", [Counting, *backends.BACKENDS])
    seen = []
    watch = hooks(on_epoch_end=lambda model: seen.append(round(float(model.wv["a"][0]))))
    small([list("aab")], epochs=3, comment="count", callbacks=watch, checkpoint=tmp_path / "c")
    assert seen == [2, 4, 6] and Word2Vec.load(tmp_path / "c").loss_history == [7, 7, 7]


def test_at_most_two_classes_lie_between_a_model_and_saveload():
    assert Word2Vec.__mro__.index(SaveLoad) <= 3


def test_a_method_that_is_assigned_counts_as_an_override(monkeypatch):
    batches, usual = [], Word2Vec._do_train_job

    def spy(self, sentences, *rest):
        batches.append(sentences)
        return usual(self, sentences, *rest)

    monkeypatch.setattr(Word2Vec, "_do_train_job", spy)
    small(topics())
    assert batches == [topics()]
