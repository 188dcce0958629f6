"""Phrases (Mikolov et al., 2013): joining words that occur together far more than by chance."""

import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from operator import itemgetter
from typing import Any, cast

from fastw2v._checks import real_number, whole_number
from fastw2v._corpus._joining import join_phrases
from fastw2v._corpus.corpus import watched
from fastw2v._corpus.phrase_counts import Candidate, PhraseCounts
from fastw2v._corpus.phrase_tables import ReadOnlyCounts, Scores
from fastw2v._corpus.readers import TextReader
from fastw2v._corpus.sources import Source, Transformed, as_source
from fastw2v._formats.native import SaveLoad
from fastw2v._formats.values import imported, qualified_name
from fastw2v._inputs import check_corpus, key_list, plain, token_list, unpacked
from fastw2v._threads import helper_count
from fastw2v._types import Sentences

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "FrozenPhrases",
    "Phraser",
    "Phrases",
    "npmi_scorer",
    "original_scorer",
]

Scorer = Callable[..., float]

PAIRS_A_SENTENCE = 2000  # that are scored together in the time that one sentence takes alone
CACHES = ("_exported", "_spelt", "_joined")

ENGLISH_CONNECTOR_WORDS = frozenset(
    {"a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to"}
    | {"with", "without"}
)


def original_scorer(
    worda_count: int,
    wordb_count: int,
    bigram_count: int,
    len_vocab: int,
    min_count: int,
    corpus_word_count: int,
) -> float:
    """`(bigram_count - min_count) / (worda_count * wordb_count) * len_vocab`.

    Parameters
    ----------
    worda_count, wordb_count, bigram_count : int
        How often each word occurs, and the pair.
    len_vocab : int
        The number of distinct words and pairs.
    min_count : int
        That of the model.
    corpus_word_count : int
        The number of tokens counted.

    Returns
    -------
    float
    """
    if not (worda_count and wordb_count):
        return -math.inf
    return (bigram_count - min_count) / float(worda_count * wordb_count) * len_vocab


def npmi_scorer(
    worda_count: int,
    wordb_count: int,
    bigram_count: int,
    len_vocab: int,
    min_count: int,
    corpus_word_count: int,
) -> float:
    """Normalised pointwise mutual information (Bouma, 2009), from -1 to 1.

    Parameters
    ----------
    worda_count, wordb_count, bigram_count : int
        How often each word occurs, and the pair.
    len_vocab : int
        The number of distinct words and pairs.
    min_count : int
        That of the model.
    corpus_word_count : int
        The number of tokens counted.

    Returns
    -------
    float
    """
    if bigram_count < min_count or not (worda_count and wordb_count and bigram_count):
        return -math.inf
    first, second, both = (n / corpus_word_count for n in (worda_count, wordb_count, bigram_count))
    return math.log(both / (first * second)) / -math.log(both)


SCORERS: dict[str, Scorer] = {"default": original_scorer, "npmi": npmi_scorer}


def _checked_scorer(scoring: Any) -> Scorer:
    scorer = SCORERS.get(scoring) if isinstance(scoring, str) else scoring
    if not callable(scorer):
        raise ValueError(f"scoring must be 'default', 'npmi' or a function, not {scoring!r}")
    taken = inspect.signature(scorer).parameters
    if missing := [name for name in inspect.signature(npmi_scorer).parameters if name not in taken]:
        raise ValueError(f"the scoring function lacks the parameters {missing}")
    return cast(Scorer, scorer)


def _listed(sentence: Any) -> Any:
    return list(sentence) if hasattr(sentence, "__next__") else sentence


class _Joiner(SaveLoad):
    """Joins phrases by their spelling, so that a live model and its frozen copy agree."""

    connector_words: frozenset[str]
    delimiter: str
    threshold: float
    min_count: float
    scoring: Any

    def _table(self) -> dict[str, float] | None:
        """Every phrase and its score, unless `_score` is the quicker way for now."""
        raise NotImplementedError

    def _score(self, phrase: str) -> float:
        raise NotImplementedError

    def score_candidate(
        self, word_a: str, word_b: str, in_between: list[str]
    ) -> tuple[str, float] | tuple[None, None]:
        """Judge whether some words make a phrase.

        Parameters
        ----------
        word_a, word_b : str
            The first and the last.
        in_between : list of str
            Any connector words between them.

        Returns
        -------
        (str, float)
            The phrase and its score, or two Nones if they make none.
        """
        score = self._score(phrase := self.delimiter.join([word_a, *in_between, word_b]))
        return (phrase, score) if score > self.threshold else (None, None)

    def _has_own_judge(self) -> bool:
        return type(self).score_candidate is not _Joiner.score_candidate

    def _join(self, sentence: Iterable[str], scores: dict[int, float] | None = None) -> list[str]:
        table = None if self._has_own_judge() else self._table()
        judge = self.score_candidate if table is None else table
        words = sentence if type(sentence) is list else token_list(sentence, "a sentence")
        connectors = frozenset(self.connector_words)
        sieve = table.sieve(connectors) if isinstance(table, Scores) else None
        return join_phrases(words, judge, connectors, self.delimiter, self.threshold, sieve, scores)

    def __getitem__(self, sentence: Any) -> Any:
        """A sentence with its phrases joined; or for a corpus, a lazy corpus of such sentences."""
        if type(sentence) is list and sentence and type(sentence[0]) is str:
            return self._join(sentence)
        if isinstance(sentence, Source | TextReader):  # a look at its start could use that up
            return Transformed(self._join, sentence)
        items = iter(sentence := unpacked(sentence, "a sentence"))
        for first in items:
            if not isinstance(start := plain(first), Iterable) or isinstance(start, str):
                return self._join(chain([first], items))
            whole = chain([first], items) if items is sentence else check_corpus(sentence)
            return Transformed(self._join, whole)
        return []

    def analyze_sentence(self, sentence: Iterable[str]) -> Iterator[tuple[str, float | None]]:
        """Join a sentence's phrases, and give their scores.

        Parameters
        ----------
        sentence : list of str

        Returns
        -------
        iterator of (str, float or None)
            Each token of the joined sentence, with its score if it is a phrase.
        """
        scores: dict[int, float] = {}
        return ((word, scores.get(at)) for at, word in enumerate(self._join(sentence, scores)))

    def find_phrases(self, sentences: Sentences) -> dict[str, float]:
        """The phrases that these sentences hold, and their scores.

        Parameters
        ----------
        sentences : iterable of lists of str

        Returns
        -------
        dict
        """
        found: dict[str, float] = {}
        for sentence in check_corpus(sentences):
            scores: dict[int, float] = {}
            joined = self._join(sentence, scores)
            found.update((joined[at], score) for at, score in scores.items())
        return found

    @classmethod
    def _family(cls) -> Any:
        return _Joiner

    def _saved_state(self) -> dict[str, Any]:
        # A function is saved by name, and is found again only if its module is imported.
        name = qualified_name(self.scoring) if callable(self.scoring) else self.scoring
        return super()._saved_state() | {"scoring": name}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        if isinstance(self.scoring, str) and (found := imported(self.scoring)) is not None:
            self.scoring = _checked_scorer(found)


class Phrases(_Joiner):
    """Counts words and neighbouring pairs, and joins the pairs that score above a threshold.

    `phrases[sentence]` joins greedily from the left. A second model on top finds longer phrases.

    Parameters
    ----------
    sentences : iterable of lists of str, optional
    min_count : float
        Rarer pairs are never phrases.
    threshold : float
        Above 0 for the default scorer, and from -1 to 1 for NPMI. Higher means fewer phrases.
    max_vocab_size : int
        Drop the rarest words and pairs whenever more than this many are counted.
    delimiter : str
    progress_per : int
        Has no effect.
    scoring : "default", "npmi" or a function with the parameters of `original_scorer`
    connector_words : collection of str
        These may stand inside a phrase, as in "bank_of_america", and do not affect its score.
    progress : bool, optional
        Show a bar. By default, a long job has one in a terminal or notebook.

    Examples
    --------
    >>> phrases = Phrases([["new", "york"]] * 9, min_count=1, threshold=0.1)
    >>> phrases[["in", "new", "york"]]
    ['in', 'new_york']
    """

    _exported: tuple[object, dict[str, float]] | None = None
    _spelt: dict[str, int] | None = None
    _joined = 0  # sentences, since the counts last changed

    def __init__(
        self,
        sentences: Sentences | None = None,
        min_count: float = 5,
        threshold: float = 10.0,
        max_vocab_size: int = 40000000,
        delimiter: str = "_",
        progress_per: int = 10000,
        scoring: str | Scorer = "default",
        connector_words: Iterable[str] = frozenset(),
        *,
        progress: bool | None = None,
    ) -> None:
        self.scoring = _checked_scorer(scoring)
        if real_number("min_count", min_count) <= 0:
            raise ValueError(f"min_count must be above 0, not {min_count}")
        if scoring == "default" and real_number("threshold", threshold) <= 0:
            raise ValueError(f"threshold must be above 0 with the default scorer, not {threshold}")
        if scoring == "npmi":
            real_number("threshold, with NPMI,", threshold, -1, 1)
        if not isinstance(delimiter, str):
            raise TypeError(f"delimiter must be a string, not {delimiter!r}")
        self.min_count, self.threshold, self.delimiter = min_count, threshold, delimiter
        self.max_vocab_size = max_vocab_size
        self.connector_words = frozenset(key_list(connector_words, "connector_words"))
        self.progress_per, self.corpus_word_count = progress_per, 0
        self._counts = PhraseCounts(self.connector_words, self._cap())
        if sentences is not None:
            self.add_vocab(sentences, progress=progress)
            self.add_lifecycle_event("created", params=str(self))

    def __str__(self) -> str:
        settings = f"min_count={self.min_count}, threshold={self.threshold}"
        return f"{type(self).__name__}<{len(self._counts)} vocab, {settings}>"

    def _cap(self) -> int:
        return whole_number("max_vocab_size", min(self.max_vocab_size, 1 << 62), 1)

    def add_vocab(self, sentences: Sentences, *, progress: bool | None = None) -> None:
        """Count more sentences. If reading them fails, none is counted.

        Parameters
        ----------
        sentences : iterable of lists of str
        progress : bool, optional
            Show a bar. By default, a long job has one in a terminal or notebook.
        """
        counts, source = self._counts, as_source(sentences)
        if counts.connectors != frozenset(self.connector_words):
            raise ValueError("connector_words cannot change between counts; make a new Phrases")
        counts.cap = self._cap()
        if type(source) is Source and (source.is_one_shot() or not source.is_replayable()):
            source = Transformed(_listed, source)  # a sentence may be a generator
        with counts.all_or_nothing():
            runs = watched(source.runs(counts.ids_of, helper_count()), source, progress)
            self.corpus_word_count += sum(map(counts.add, runs))
        self._exported, self._spelt, self._joined = None, None, 0

    @property
    def vocab(self) -> Mapping[str, int]:
        """The counts of words and of pairs, read-only. Spelling them out takes time and memory."""
        if self._spelt is None:
            self._spelt = ReadOnlyCounts(self._counts.spelt_out(self.delimiter))
        return self._spelt

    @property
    def min_reduce(self) -> int:
        """Words and pairs that were rarer than this may have been dropped."""
        return self._counts.floor

    def export_phrases(self) -> dict[str, float]:
        """Every phrase and its score. Of pairs that are spelt alike, the best score counts.

        Returns
        -------
        dict
        """
        return dict(self._phrases())

    def freeze(self) -> "FrozenPhrases":
        """A small model that gives the same phrases, and cannot learn more.

        Returns
        -------
        FrozenPhrases
        """
        return FrozenPhrases(self)

    def _table(self) -> dict[str, float] | None:
        # Scoring every pair pays only if many sentences follow before the counts change again.
        if self._exported is None:
            self._joined += 1
            if self._joined * PAIRS_A_SENTENCE < len(self._counts):
                return None
        return self._phrases()

    def _score(self, phrase: str) -> float:
        readings = self._counts.spelt(phrase, self.delimiter)
        return max((score for _, score in self._scored(readings)), default=-math.inf)

    def _scored(self, candidates: Iterable[Candidate]) -> Iterator[tuple[str, float]]:
        scorer = SCORERS[self.scoring] if isinstance(self.scoring, str) else self.scoring
        totals = {"len_vocab": len(self._counts), "corpus_word_count": self.corpus_word_count}
        for parts, a, b, both in candidates:
            score = scorer(
                worda_count=a, wordb_count=b, bigram_count=both, min_count=self.min_count, **totals
            )
            if score > self.threshold:
                yield self.delimiter.join(parts), score

    def _phrases(self) -> dict[str, float]:
        settings = self.scoring, self.min_count, self.threshold, self.delimiter
        if self._exported is None or self._exported[0] != settings:
            self._exported = settings, Scores(sorted(self._score_all(), key=itemgetter(1)))
        return self._exported[1]

    def _score_all(self) -> Iterable[tuple[Any, Any]]:
        if self._has_own_judge():
            every = (parts for parts, *_ in self._counts.candidates(1))
            judged = (self.score_candidate(parts[0], parts[-1], parts[1:-1]) for parts in every)
            return (verdict for verdict in judged if verdict[1] is not None)
        default = self.scoring is original_scorer and self.threshold >= 0
        least = self.min_count if default or self.scoring is npmi_scorer else 1
        return self._scored(self._counts.candidates(least))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in CACHES}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({k: v for k, v in state.items() if k not in ("vocab", "min_reduce")})
        if "vocab" in state:  # gensim's
            self._counts = PhraseCounts(self.connector_words, self._cap())
            self._counts.take_gensims(state["vocab"], self.delimiter)

    def _saved_state(self) -> dict[str, Any]:
        state = super()._saved_state()
        state["counts"] = self._counts.__getstate__()
        if imported(state["scoring"]) is None and state["scoring"] not in SCORERS:
            raise TypeError(
                f"cannot save the scorer {state['scoring']}, which cannot be found by its name. "
                "Define it at the top level of a module, or save freeze()."
            )
        return {k: v for k, v in state.items() if k not in ("_counts", *CACHES)}

    def _restore(self, state: dict[str, Any]) -> None:
        if "counts" in state:
            self._counts = object.__new__(PhraseCounts)
            self._counts.__setstate__(state.pop("counts"))
        self.__setstate__(state)
        super()._restore({})
        if isinstance(self.scoring, str) and self.scoring not in SCORERS:
            raise ImportError(f"import or define the scorer {self.scoring} before loading")


class FrozenPhrases(_Joiner):
    """The phrases of a `Phrases` model, without its counts.

    Parameters
    ----------
    phrases_model : Phrases

    Attributes
    ----------
    phrasegrams : dict
        Each phrase and its score. Add or delete entries to force or forbid a phrase.

    Examples
    --------
    >>> frozen = Phrases([["new", "york"]] * 9, min_count=1, threshold=0.1).freeze()
    >>> list(frozen.phrasegrams)
    ['new_york']
    """

    def __init__(self, phrases_model: Phrases) -> None:
        for name in "threshold", "min_count", "delimiter", "scoring", "connector_words":
            setattr(self, name, getattr(phrases_model, name))
        self.phrasegrams: dict[str, float] = Scores(phrases_model.export_phrases())
        self.add_lifecycle_event("created", params=str(self))

    def __str__(self) -> str:
        settings = f"min_count={self.min_count}, threshold={self.threshold}"
        return f"{type(self).__name__}<{len(self.phrasegrams)} phrases, {settings}>"

    def _table(self) -> dict[str, float]:
        return self.phrasegrams

    def _score(self, phrase: str) -> float:
        return self.phrasegrams.get(phrase, -math.inf)

    def _saved_state(self) -> dict[str, Any]:
        return super()._saved_state() | {"phrasegrams": dict(self.phrasegrams)}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state | {"phrasegrams": Scores(state["phrasegrams"])})


Phraser = FrozenPhrases
