"""What a model's methods hand their work to. It alone knows whether other processes take part."""

import logging
import math
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastw2v._checks import real_number, whole_number
from fastw2v._corpus import carried, vocabulary
from fastw2v._corpus.corpus import Corpus, choose_source
from fastw2v._corpus.lexicons import rows_in
from fastw2v._corpus.shards import mark_of
from fastw2v._corpus.tagged import Tagged, as_documents
from fastw2v._threads import worker_count
from fastw2v._training.call import Call, Schedule, TrainJob
from fastw2v._training.checkpoint import Checkpoint
from fastw2v._training.cluster import Cluster
from fastw2v._training.hooks import Hooks
from fastw2v._training.run import Run, passes
from fastw2v._types import Key, Location, TrimRule
from fastw2v._weights.facebook import TREE_IN_DOUBT
from fastw2v._weights.settings import Settings
from fastw2v._weights.weights import Weights

logger = logging.getLogger("fastw2v.models.word2vec")

OF_THE_VOCABULARY = ("min_count", "max_vocab_size", "max_final_vocab", "sorted_vocab", "null_word")


def _optional_limit(name: str, value: Any) -> int | None:
    return None if value is None else whole_number(name, value, 0)


def _check_alike(known: list[Key], new: list[Key]) -> None:
    """A CSV file's ids are strings, and a Parquet file's may be the same as numbers."""
    spelt = {str(key): key for key in known}
    for twin in (key for key in new if str(key) in spelt):
        raise TypeError(
            f"the model has the key {spelt[str(twin)]!r}, but the new corpus has {twin!r}. "
            "Convert them, or every item would get a second vector."
        )


class Trainer:
    def __init__(self, weights: Weights) -> None:
        self.weights, self.model, self._cluster = (
            weights,
            weights.model,
            Cluster(weights.model.comm),
        )

    def seed(self) -> int:
        """The same in all processes, even if the model has none."""
        with self._cluster.all_or_none():
            seed: int | None = self.weights.settings().seed
            return self._cluster.bcast(secrets.randbits(32) if seed is None else seed)

    def _shown(self, progress: bool | None) -> bool | None:
        return (
            False if self._cluster.rank else self.model.progress if progress is None else progress
        )

    def _agree(self, names: Iterable[str], **more: Any) -> None:
        self._cluster.agree({name: getattr(self.model, name, None) for name in names} | more)

    @contextmanager
    def corpus(
        self,
        sentences: Any,
        corpus_file: Location | None = None,
        encoding: str | None = None,
        reused: bool = False,
        workers: int | None = None,
    ) -> Iterator[Corpus]:
        """The corpus for one call. The constructor shares its own between counting and training."""
        cluster, encoding = self._cluster, encoding or self.model.encoding
        with cluster.all_or_none():
            if isinstance(sentences, Corpus):
                yield sentences
                return
            source = choose_source(sentences, corpus_file, encoding, cluster.rank, cluster.size)
            parts = self.weights.parts
            if source.holds_pairs and (parts.settings is not Settings or self.model.concat):
                raise ValueError("Pairs are for Word2Vec and FastText, and not with concat=True")
            if parts.tagged:
                source = as_documents(source, self.weights.tracking.first_tag)
            files = list(map(mark_of, source.files())) if source.shards() > 1 else None
            advice = "Ranks divide a corpus_file. For a file each, pass LineSentence(file) instead."
            cluster.agree({"the corpus's files": files}, advice)
            reused = reused or vars(self.model).get(TREE_IN_DOUBT, False)
            with Corpus(source, worker_count(workers or self.model.workers), reused) as corpus:
                yield corpus

    @contextmanager
    def building(self, options: dict[str, Any]) -> Iterator[None]:
        """A block that changes the vocabulary wholly or not at all."""
        with self._cluster.all_or_none(), self.weights.all_or_nothing():
            self._agree(OF_THE_VOCABULARY, **self.weights.fingerprint() | options)
            yield

    def count(
        self, corpus: Corpus, trim_rule: TrimRule | None, progress: bool | None
    ) -> tuple[int, int]:
        if cap := _optional_limit("max_vocab_size", self.model.max_vocab_size):
            raw, tokens, sentences = vocabulary.count_capped(corpus.token_lists(), cap, trim_rule)
        else:
            raw, tokens, sentences = corpus.count(self._shown(progress))
        if (cluster := self._cluster).size > 1:
            raw = cluster.bcast(vocabulary.combined(cluster.gather(raw)))
            tokens, sentences = cluster.allreduce(np.array([tokens, sentences], np.int64)).tolist()
        vars(self.model)["raw_vocab"] = raw
        if isinstance(corpus.source, Tagged):
            self.weights.tracking.census = corpus.source.census
        logger.info(
            "counted %d tokens of %d kinds in %d sentences", tokens, len(raw.keys), sentences
        )
        return tokens, sentences

    def _raw_counts(self) -> vocabulary.Counts:
        if (raw := vars(self.model).get("raw_vocab")) is None:
            raise RuntimeError("there are no raw counts; call scan_vocab first")
        return raw if isinstance(raw, vocabulary.Counts) else vocabulary.Counts.of(raw)

    def _limits(self, min_count: Any = None) -> tuple[int, int | None]:
        """The least count of a word, and the most words."""
        least = (self.model.min_count if min_count is None else min_count) or 0
        most = _optional_limit("max_final_vocab", self.model.max_final_vocab)
        return math.ceil(real_number("min_count", least)), most

    def choose_words(
        self, update: bool, trim_rule: TrimRule | None, min_count: Any, sample: Any, dry_run: bool
    ) -> dict[str, int]:
        model, raw = self.model, self._raw_counts()
        sample = model.sample if sample is None else sample
        rate = real_number("sample", sample or 0, 0)
        kept, model.effective_min_count = vocabulary.select(
            raw, *self._limits(min_count), trim_rule
        )
        chosen = raw.where(kept)
        chances = vocabulary.keep_probabilities(chosen.counts, rate)
        report = {
            "drop_unique": len(raw.keys) - len(chosen.keys),
            "retain_total": int(chosen.counts.sum()),
            "downsample_unique": int((chances < 1).sum()),
            "downsample_total": int((chances * chosen.counts).sum()),
            "num_retained_words": len(chosen.keys),
        }
        logger.info("vocabulary: %s", report)
        if dry_run:
            return report
        self._take_tags(update)
        pads = model.concat and vocabulary.NULL_WORD not in (
            model.wv.key_to_index if update else ()
        )
        if update:
            self.weights.add_words(vocabulary.in_rows(chosen, pads, sort=False), rate)
        else:
            rows = vocabulary.in_rows(chosen, model.null_word or pads, model.sorted_vocab)
            self.weights.replace_words(*rows, rate)
            model.carried_counts = carried.carry(raw, ~kept, carried.NOTHING)
        model.sample = sample
        return report

    def admit_words(self, trim_rule: TrimRule | None) -> None:
        """Add the raw counts to the known words', and to those carried for all other tokens."""
        model, raw = self.model, self._raw_counts()
        is_known = rows_in(model.wv.key_to_index)(raw.keys) >= 0
        if raw.keys and not is_known.any():
            _check_alike(model.wv.index_to_key, raw.keys)
        others = carried.with_carried(raw.where(~is_known), model.carried_counts)
        least, most = self._limits()
        room = None if most is None else max(most - len(model.wv), 0)
        kept, model.effective_min_count = vocabulary.select(others, least, room, trim_rule)
        self._take_tags(update=True)
        more = vocabulary.combined([raw.where(is_known), others.where(kept)])
        self.weights.add_words(more, real_number("sample", model.sample or 0, 0))
        self.weights.tracking.recent = recent = np.zeros(len(model.wv), np.int64)
        rows = rows_in(model.wv.key_to_index)(raw.keys)
        recent[rows[rows >= 0]] = raw.counts[rows >= 0]
        model.carried_counts = carried.carry(others, ~kept, model.carried_counts)

    def _take_tags(self, update: bool) -> None:
        census, self.weights.tracking.census = self.weights.tracking.census, None
        if self.weights.tags and census:
            # A model with no words yet keeps the `dv` that it was given.
            self.weights.tags.take(census, self.seed(), update or not len(self.model.wv))

    def check_early(
        self, corpus: Corpus, callbacks: Iterable[Any], checkpoint: Location | None, resume: bool
    ) -> list[Any]:
        """Refuse now what `train` would refuse after the count. Returns the callbacks."""
        passes(self.weights, self.model.epochs or 0, 1)
        Checkpoint(checkpoint, resume, self._cluster, corpus)
        self._agree(["epochs", "alpha", "min_alpha"])
        return Hooks(callbacks).callbacks

    def train(
        self,
        corpus: Corpus,
        schedule: Schedule,
        callbacks: Iterable[Any],
        checkpoint: tuple[Location | None, bool],
        job: TrainJob | None,
        compute_loss: bool,
        progress: bool | None,
        report_delay: float,
    ) -> tuple[int, int]:
        hooks, saver = Hooks(callbacks), Checkpoint(*checkpoint, self._cluster, corpus)
        exact, shown = compute_loss or hooks.need_exact_loss, self._shown(progress)
        call = Call(self.weights, corpus, schedule, self._cluster, shown, report_delay, exact, job)
        return Run(call, hooks, saver).train(compute_loss)
