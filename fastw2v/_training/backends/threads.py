"""Training in one process: batches go to threads that share the weights."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any

from fastw2v._corpus.batches import batches, growing, raw_batches
from fastw2v._corpus.readers import MAX_WORDS_IN_BATCH
from fastw2v._threads import Crew
from fastw2v._training.call import Backend, Call, Outcome
from fastw2v._training.engine import (
    Job,
    JobState,
    choose_tree,
    crew_for,
    train_encoded,
    with_tag_rows,
)
from fastw2v._training.plan import make_plan
from fastw2v._weights.facebook import TREE_IN_DOUBT

logger = logging.getLogger("fastw2v.models.word2vec")

FEWEST_MEASURED = 10_000  # tokens of an epoch whose loss is measured
SPARSEST_MEASURING = 32

Batch = tuple[Any, int, int]  # with its numbers of sentences and tokens


class Threads(Backend):
    @staticmethod
    def accepts(call: Call) -> bool:
        return True

    def open(self) -> None:
        call, schedule = self.call, self.call.schedule
        if call.weights.settings().hs and vars(call.weights.model).pop(TREE_IN_DOUBT, False):
            choose_tree(call)
        sparsest = (
            1 if call.exact_loss else min(schedule.tokens / FEWEST_MEASURED, SPARSEST_MEASURING)
        )
        power_of_two = 2 ** int(math.log2(max(sparsest, 1)))
        rate, pairs = max(schedule.alpha, schedule.min_alpha), call.corpus.source.holds_pairs
        if pairs and call.job:
            raise ValueError("Pairs cannot train through an override of _do_train_job")
        self.plan = make_plan(call.weights, rate, power_of_two, pairs=pairs)
        self.batch_size = growing(self.plan.settings.batch_words)
        self.first_seed = 0

    def run_epoch(self, record: Callable[[Outcome], None]) -> None:
        call = self.call
        self.seeds = count(call.seed(call.epochs_done) + self.first_seed)
        self.sentences = self.tokens = 0  # handed out so far
        self.pace = call.cluster.size  # how many processes are reading
        with crew_for(self.plan) as crew:
            for outcome in self.outcomes(crew, self._batches()):
                record(outcome)
        for name, given, found in [
            ("total_examples", call.schedule.total_examples, self.sentences),
            ("total_words", call.schedule.total_words, self.tokens),
        ]:
            if given and given != found and self.tokens:
                logger.warning(
                    "%s is %d, but epoch %d had %d", name, given, call.epochs_done, found
                )

    def outcomes(self, crew: Crew, batches: Iterable[Batch]) -> Iterator[Outcome]:
        return crew.stream(self._work, map(self._job, batches), depth=4)

    def rate(self) -> float:
        return self.call.schedule.rate(self.call.epochs_done, self.sentences, self.tokens)

    def _batches(self) -> Iterator[Batch]:
        corpus, weights = self.call.corpus, self.call.weights
        if self.call.job:
            raw = raw_batches(corpus.as_tokens(), self.batch_size(0), corpus.source.tokens_in)
            return ((batch, len(batch), tokens) for batch, tokens in raw)
        runs = with_tag_rows(weights, corpus.source, corpus.rows(weights.model.wv.key_to_index))
        encoded = batches(runs, self.batch_size)
        return ((batch, len(batch.ends), len(batch.ids)) for batch in encoded)

    def _work(self, job: Job) -> Outcome:
        if self.call.job is None:
            return train_encoded(job)
        state = JobState(job.plan, job.seed)
        kept, read = self.call.job(job.batch, job.rates[0], state)
        return Outcome(kept, read, state.loss, state.predictions, job.next_rate)

    def _job(self, batch: Batch) -> Job:
        content, sentences, tokens = batch
        plan, first = self.plan.after(self.call.read + self.tokens), self.rate()
        self.sentences += sentences * self.pace
        self.tokens += tokens * self.pace
        rate = self.rate()
        # gensim holds the rate for a batch of 10,000 tokens, which a tiny corpus needs to learn
        # as much. Only the rest of a longer batch lowers it.
        beyond = max(0, 1 - MAX_WORDS_IN_BATCH / max(tokens, 1))
        return Job(plan, content, (first, first + (rate - first) * beyond), rate, next(self.seeds))
