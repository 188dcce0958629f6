"""A model's vocabulary: scanning a corpus, choosing the words, and growing."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastw2v._checks import given, real_number, refuse_arguments, whole_number
from fastw2v._corpus import vocabulary
from fastw2v._corpus.corpus import Corpus, choose_source
from fastw2v._corpus.shards import mark_of
from fastw2v._threads import worker_count
from fastw2v._types import Array, Key, Location, Sentences, TrimRule
from fastw2v._vectors.store import index_of
from fastw2v.models._base import Model
from fastw2v.models.keyedvectors import KeyedVectors

logger = logging.getLogger("fastw2v.models.word2vec")


def _optional_limit(name: str, value: Any) -> int | None:
    return None if value is None else whole_number(name, value, 0)


class Vocabulary(Model):
    vector_size: int
    workers: int
    encoding: str
    min_count: int
    max_vocab_size: int | None
    max_final_vocab: int | None
    sample: float | None
    sorted_vocab: int
    null_word: int

    @property
    def raw_vocab(self) -> dict[Key, int] | None:
        """Every token's count, from `scan_vocab`. The dict is made only if it is asked for."""
        raw = vars(self).get("raw_vocab")
        if isinstance(raw, vocabulary.Counts):
            raw = self.raw_vocab = defaultdict(int, raw.items())
        return raw

    @raw_vocab.setter
    def raw_vocab(self, counts: dict[Key, int] | None) -> None:
        vars(self)["raw_vocab"] = counts

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"raw_vocab": self.raw_vocab}

    def build_vocab(
        self,
        corpus_iterable: Sentences | None = None,
        corpus_file: Location | None = None,
        update: bool = False,
        progress_per: int = 10000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        *,
        encoding: str | None = None,
        progress: bool | None = None,
        **kwargs: Any,
    ) -> None:
        """Count a corpus, choose the words and make their weights. If it fails, nothing changes.

        Parameters
        ----------
        update : bool
            Add to the present vocabulary and keep its weights, instead of starting afresh.
        keep_raw_vocab : bool
            Leave every token's count in `raw_vocab`.
        trim_rule : callable, optional
            `(word, count, min_count)` to `utils.RULE_KEEP`, `RULE_DISCARD` or `RULE_DEFAULT`.
        encoding, progress : optional
            For this call, in place of the model's.
        **kwargs
            `min_count`, `sample` and `dry_run`, for `prepare_vocab`.
        """
        refuse_arguments("build_vocab", kwargs.keys() - {"min_count", "sample", "dry_run"})
        self._check_updatable(update)
        extra = given(encoding=encoding, progress=progress)  # an override may lack them
        with self._cluster().all_or_none(), self._all_or_nothing():
            self._cluster().agree(self._vocabulary_settings() | kwargs | {"update": bool(update)})
            self.corpus_total_words, self.corpus_count = self.scan_vocab(
                corpus_iterable=corpus_iterable,
                corpus_file=corpus_file,
                progress_per=progress_per,
                trim_rule=trim_rule,
                **extra,
            )
            self.prepare_vocab(
                update=update, keep_raw_vocab=keep_raw_vocab, trim_rule=trim_rule, **kwargs
            )
            if not kwargs.get("dry_run"):
                self.prepare_weights(update=update)
        self.add_lifecycle_event("build_vocab", update=bool(update), words=len(self.wv))

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Key, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule | None = None,
        update: bool = False,
    ) -> None:
        """As `build_vocab`, from each word's count."""
        with self._all_or_nothing():
            self.raw_vocab = raw = vocabulary.plain_counts(word_freq)
            self.prepare_vocab(keep_raw_vocab=keep_raw_vocab, trim_rule=trim_rule, update=update)
            self.prepare_weights(update=update)
            self.corpus_count, self.corpus_total_words = corpus_count or 0, int(sum(raw.values()))

    def scan_vocab(
        self,
        corpus_iterable: Sentences | None = None,
        corpus_file: Location | None = None,
        progress_per: int = 10000,
        workers: int | None = None,
        trim_rule: TrimRule | None = None,
        *,
        encoding: str | None = None,
        progress: bool | None = None,
    ) -> tuple[int, int]:
        """Count the tokens into `raw_vocab`, and return the numbers of tokens and sentences."""
        cap = _optional_limit("max_vocab_size", self.max_vocab_size)
        with self._open_corpus(corpus_iterable, corpus_file, encoding, False, workers) as corpus:
            if cap:
                raw, tokens, sentences = vocabulary.count_capped(corpus.as_tokens(), cap, trim_rule)
            else:
                raw, tokens, sentences = corpus.count(self._shown(progress))
        if (cluster := self._cluster()).size > 1:
            raw = cluster.bcast(vocabulary.combined(cluster.gather(raw)))
            tokens, sentences = cluster.allreduce(np.array([tokens, sentences], np.int64)).tolist()
        vars(self)["raw_vocab"] = raw
        logger.info(
            "counted %d tokens of %d kinds in %d sentences", tokens, len(raw.keys), sentences
        )
        return tokens, sentences

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        """Choose the words from `raw_vocab`, and report on the choice. `dry_run` only reports."""
        self._check_updatable(update)
        raw = vars(self).get("raw_vocab")
        if raw is None:
            raise RuntimeError("there are no raw counts; call scan_vocab first")
        raw = raw if isinstance(raw, vocabulary.Counts) else vocabulary.Counts.of(raw)
        rate = real_number("sample", (self.sample if sample is None else sample) or 0, 0)
        least = self.min_count if min_count is None else min_count
        chosen, self.effective_min_count = vocabulary.select(
            raw,
            math.ceil(real_number("min_count", least or 0)),
            _optional_limit("max_final_vocab", self.max_final_vocab),
            trim_rule,
        )
        chances = vocabulary.keep_probabilities(chosen.counts, rate)
        report = {
            "drop_unique": len(raw.keys) - len(chosen.keys),
            "retain_total": int(chosen.counts.sum()),
            "downsample_unique": int((chances < 1).sum()),
            "downsample_total": int((chances * chosen.counts).sum()),
            "num_retained_words": len(chosen.keys),
        }
        logger.info("vocabulary: %s", report)
        if not dry_run:
            self._realign()
            counts = self._add_words(chosen) if update else self._replace_words(chosen)
            self.wv.expandos["count"] = counts
            self._set_sampling(counts, rate)
            self.sample = self.sample if sample is None else sample
            if not keep_raw_vocab:
                self.raw_vocab = defaultdict(int)
        return report

    def reset_from(self, other_model: "Vocabulary") -> None:
        """Take a copy of another model's vocabulary, with fresh weights."""
        other_model._realign()
        with self._all_or_nothing():
            keys, counts = list(other_model.wv.index_to_key), other_model._word_counts().copy()
            self.wv = self._empty_vectors()
            self._set_words(keys)
            self.wv.expandos["count"] = counts
            self._set_sampling(counts, self.sample or 0)
            self.corpus_count = other_model.corpus_count
            self.corpus_total_words = other_model.corpus_total_words
            self.init_weights()

    def _empty_vectors(self) -> KeyedVectors:
        return KeyedVectors(self.vector_size)

    def _vocabulary_settings(self) -> dict[str, Any]:
        names = "min_count", "max_vocab_size", "max_final_vocab", "sorted_vocab", "null_word"
        return {name: getattr(self, name) for name in names} | self._fingerprint()

    def _fingerprint(self) -> dict[str, Any]:
        """What two runs must share to be parts of one training."""
        settings = dict(vars(self._settings()), model=self._stock().__name__)
        return {name: value for name, value in settings.items() if name != "workers"}

    def _check_updatable(self, update: bool) -> None:
        if update and not len(self.wv):
            raise RuntimeError(
                "update=True needs an earlier vocabulary; build one without it first"
            )

    def _add_words(self, chosen: vocabulary.Counts) -> Array:
        keys, counts = vocabulary.merge(
            self.wv.index_to_key, self._word_counts(), self.wv.key_to_index, chosen
        )
        self._set_words(keys)
        return counts

    def _replace_words(self, chosen: vocabulary.Counts) -> Array:
        keys, counts = chosen.keys, chosen.counts
        if self.null_word and "\0" not in keys:
            keys, counts = [*keys, "\0"], np.append(counts, 1)
        if self.sorted_vocab:
            order = vocabulary.by_falling_count(counts)
            keys, counts = [keys[row] for row in order.tolist()], counts[order]
        # The old weights belong to other words.
        self.wv.vectors, self.wv.expandos = np.zeros((0, self.wv.vector_size), np.float32), {}
        for name in self.wv._locks:
            if np.size(getattr(self.wv, name, 1)) > 1 and len(self.wv):
                setattr(self.wv, name, np.ones(1, np.float32))
        self._set_words(keys)
        self._alignment = None
        return counts

    def _set_words(self, keys: list[Key]) -> None:
        self.wv.index_to_key, self.wv.key_to_index = keys, index_of(keys)

    @contextmanager
    def _open_corpus(
        self,
        sentences: Any,
        corpus_file: Location | None,
        encoding: str | None,
        reused: bool,
        workers: int | None = None,
    ) -> Iterator[Corpus]:
        """The corpus for one call. The constructor shares its own between counting and training."""
        if isinstance(sentences, Corpus):
            yield sentences
            return
        cluster, encoding = self._cluster(), encoding or self.encoding
        chosen = choose_source(sentences, corpus_file, encoding, cluster.rank, cluster.size)
        if cluster.size > 1:
            files = list(map(mark_of, chosen.files())) if chosen.is_divided() else None
            advice = "Ranks divide a corpus_file. For a file each, pass LineSentence(file) instead."
            cluster.agree({"the corpus's files": files}, advice)
        with Corpus(chosen, worker_count(workers or self.workers), reused) as corpus:
            yield corpus

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Undo the block if it fails. It must replace arrays and lists, and never edit them."""
        with self._editing():
            saved = [(owner, dict(vars(owner))) for owner in (self, self.wv)]
            self.wv.expandos = dict(self.wv.expandos)
            try:
                yield
            except BaseException:
                for owner, state in saved:
                    vars(owner).clear()
                    vars(owner).update(state)
                raise
