"""Inputs scored against the output weights: what the model expects in a context."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fastw2v._checks import whole_number
from fastw2v._corpus.batches import Encoded
from fastw2v._corpus.lexicons import rows_in
from fastw2v._corpus.sources import as_source
from fastw2v._inputs import as_mask, key_list
from fastw2v._types import Array, Key, Sentences
from fastw2v._vectors import search
from fastw2v._vectors.candidates import Candidates, as_arrays, candidates
from fastw2v._weights.weights import Weights

logger = logging.getLogger("fastw2v.models.word2vec")

METRICS = ("hit_rate", "ndcg", "mrr", "coverage")


class Predictor:
    def __init__(self, weights: Weights, caller: str) -> None:
        model, self.settings = weights.model, weights.settings()
        if (
            not (self.settings.negative or self.settings.softmax)
            or getattr(model, "syn1neg", None) is None
        ):
            raise RuntimeError(f"{caller} needs the output weights of negative sampling")
        if self.settings.tag_slots or not self.settings.reads_words:
            raise RuntimeError(f"{caller} needs a model that predicts from words alone")
        weights.follow()
        self.weights, self.wv, self.outputs = weights, model.wv, model.syn1neg
        if len(self.outputs) != len(self.wv):
            raise ValueError(f"syn1neg has {len(self.outputs)} rows for {len(self.wv)} words")

    def joined(self, rows: Array) -> Array:
        """The concatenated input for each row of slots, in which -1 is the null word."""
        slots = np.where(rows < 0, self.weights.null_row(), rows)
        inputs: Array = self.wv.vectors[slots].reshape(len(rows), self.settings.layer_size)
        return inputs

    def chances(self, context: list[Key]) -> Array:
        """Each word's probability, given some known words."""
        if self.settings.concat:
            before, after = self.settings.sides
            rows = [-1] * (before + after) + [self.wv.get_index(word) for word in context]
            hidden = self.joined(np.array([rows[-(before + after) :]]))[0]
        else:
            hidden = (
                self.wv[context].mean(0) if self.settings.cbow_mean else self.wv[context].sum(0)
            )
        scores = self.outputs @ hidden
        chances: Array = np.exp(scores - scores.max(), dtype=np.float32)
        chances /= chances.sum()
        if self.settings.concat:
            chances[self.weights.null_row()] = np.nan  # so it is never an answer
        return chances

    def _inputs(self, seen: Encoded, last: int) -> Array:
        """One for each session, from its `last` items."""
        from scipy.sparse import csr_matrix

        back = seen.ends[seen.owners()] - np.arange(len(seen.ids))  # 1 for the latest
        if self.settings.concat:
            before, after = self.settings.sides
            rows, near = np.full((len(seen.ends), before + after), -1), back <= min(last, before)
            rows[seen.owners()[near], before - back[near]] = seen.ids[near]
            return self.joined(rows)
        recent = seen.where(back <= last)
        used, columns = np.unique(recent.ids, return_inverse=True)
        is_sum = not (self.settings.sg or self.settings.cbow_mean)
        shares = np.ones(len(columns)) if is_sum else 1 / recent.lengths()[recent.owners()]
        bags = csr_matrix((shares, columns, np.append(0, recent.ends)), (len(seen.ends), len(used)))
        inputs: Array = bags @ self.wv.vectors[used]
        return inputs

    def _candidates(self, matrix: Array, among: Any) -> Candidates:
        index = self.wv.key_to_index
        mask = (
            np.ones(len(self.wv), bool) if among is None else as_mask(among, self.wv.index_to_key)
        )
        if mask is None:  # a shop's stock has items that the model never saw
            rows = rows_in(index)(key_list(among, "among"))
            if len(rows) and rows.max() < 0:
                raise ValueError(f"no key of among is known; they should be like {self._some()}")
            (mask := np.zeros(len(self.wv), bool))[rows[rows >= 0]] = True
        if self.settings.concat:
            (mask := mask.copy())[self.weights.null_row()] = False
        return candidates(self.wv, matrix, None if mask.all() else mask)

    def _some(self) -> list[Key]:
        return list(self.wv.index_to_key[:3])

    def _blocks(self, sessions: Sentences) -> list[Encoded]:
        runs = as_source(sessions).by_row().runs(rows_in(self.wv.key_to_index))
        step = search.QUERY_BLOCK
        return [run.part(at, at + step) for run in runs for at in range(0, len(run.ends), step)]

    def _best(
        self, blocks: Iterable[Encoded], topn: int, among: Any, exclude_seen: bool, last: Any
    ) -> Iterator[search.Best]:
        chosen = self._candidates(self.outputs, among)
        reach = self.settings.sides[0] or self.settings.sides[1]
        last = reach if last is None else whole_number("last", last, 1)
        for block in blocks:
            seen = block.where(block.ids >= 0)
            known = seen.lengths() > 0
            seen = Encoded(seen.ids, seen.ends[known])
            barred = seen.where(np.full(len(seen.ids), bool(exclude_seen)))
            best = search.Best.empty(len(known), count := min(topn, len(chosen.rows)))
            found = chosen.best_of_each(self._inputs(seen, last), count, barred, unit=False)
            best.scores[known], best.rows[known] = found
            yield best

    def recommend(
        self, sessions: Sentences, topn: int, among: Any, exclude_seen: bool, last: Any
    ) -> tuple[Array, Array]:
        blocks, topn = self._blocks(sessions), whole_number("topn", topn, 0)
        if any(len(b.ids) for b in blocks) and all(b.ids.max(initial=-1) < 0 for b in blocks):
            logger.warning("no item of any session is known; keys are like %s", self._some())
        found = self._best(blocks, topn, among, exclude_seen, last)
        return as_arrays(self.wv.index_to_key, found, sum(len(b.ends) for b in blocks), topn)

    def _popular(
        self, blocks: list[Encoded], topn: int, among: Any, exclude_seen: bool
    ) -> Iterator[search.Best]:
        counts = self.weights.counts().astype(np.float32)[:, None]
        enough = min(topn + max(block.lengths().max() for block in blocks), len(counts))
        nothing, one = Encoded.of([[]]), np.ones((1, 1))
        (rows,) = self._candidates(counts, among).best_of_each(one, enough, nothing, False).rows
        leaders = Candidates(counts[rows[rows >= 0]], rows[rows >= 0])
        for block in blocks:
            barred = block.where((block.ids >= 0) & bool(exclude_seen))
            yield leaders.best_of_each(
                one.repeat(len(block.ends), 0), min(topn, enough), barred, False
            )

    def evaluate(
        self, sessions: Sentences, topn: int, among: Any, exclude_seen: bool, last: Any
    ) -> dict[str, dict[str, float]]:
        topn, blocks, wanted = whole_number("topn", topn, 1), [], []
        for block in self._blocks(sessions):
            if (usable := block.lengths() > 1).any():
                (given := usable[block.owners()])[block.ends[usable] - 1] = False
                history = block.where(given)
                blocks.append(Encoded(history.ids, history.ends[usable]))
                wanted.append(block.ids[block.ends[usable] - 1])
        if not any((rows >= 0).any() for rows in wanted):
            raise ValueError(
                f"no session of two or more items ends in a known one; keys are like {self._some()}"
            )
        among = list(among) if isinstance(among, Iterator) else among  # it is used twice
        found = {
            "model": self._best(blocks, topn, among, exclude_seen, last),
            "popular": self._popular(blocks, topn, among, exclude_seen),
        }
        return {name: _scores(each, wanted, len(self.wv)) for name, each in found.items()}


def _scores(found: Iterable[search.Best], wanted: list[Array], items: int) -> dict[str, float]:
    sums, offered = np.zeros(3), np.zeros(items, bool)
    for best, rows in zip(found, wanted, strict=True):
        ranks = np.nonzero((best.rows == rows[:, None]) & (best.rows >= 0))[1] + 1
        sums += len(ranks), (1 / np.log2(ranks + 1)).sum(), (1 / ranks).sum()
        offered[best.rows[best.rows >= 0]] = True
    values = np.append(sums / sum(map(len, wanted)), offered.mean())
    return dict(zip(METRICS, values.tolist(), strict=True))
