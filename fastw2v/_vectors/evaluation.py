"""Scores on word analogies and on human similarity ratings."""

import logging
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any
from unicodedata import normalize

import numpy as np

from fastw2v._files.locations import name_of, within
from fastw2v._files.walking import is_file
from fastw2v._formats.questions import listed_analogies, listed_pairs, read_analogies, read_pairs
from fastw2v._types import Array, File, Key
from fastw2v._vectors import search
from fastw2v._vectors.pairwise import Pairwise

logger = logging.getLogger("fastw2v.models.keyedvectors")

SOLVERS = ("most_similar", "most_similar_cosmul")
QUESTION_BLOCK = 4096
GUESSES = 5  # neighbours examined for one that is not a question word in another case

Fold = Callable[[Key], Key]


class Evaluation(Pairwise):
    def _testable(
        self, restrict_vocab: int | None, ignore_case: bool
    ) -> tuple[dict[Key, int], Fold]:
        """The rows of the words that a test may use. Of case variants, the first row counts."""

        def fold(key: Key) -> Key:
            return normalize("NFC", str(key).upper() if ignore_case else str(key))

        keys = self.index_to_key[: self._filled()][:restrict_vocab]
        return {fold(keys[row]): row for row in reversed(range(len(keys)))}, fold

    def evaluate_word_analogies(
        self,
        analogies: File | Iterable[Any],
        restrict_vocab: int | None = 300000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str = "most_similar",
        *,
        encoding: str = "utf-8",
        member: str | None = None,
    ) -> tuple[float, list[dict[str, Any]]]:
        """Accuracy on questions `a b c d`, which mean that a is to b as c is to d.

        Parameters
        ----------
        analogies : path, URL or open file, or list
            A file has one question a line, under any `: section` headings. A list holds the
            questions themselves, and a dict such a list for each section.
        restrict_vocab : int, optional
            Use only this many of the first words.
        case_insensitive : bool
            Compare words in upper case.
        dummy4unknown : bool
            Count a question with an unknown word as wrong. By default it is skipped.
        similarity_function : {"most_similar", "most_similar_cosmul"}
        encoding : str
            The file's encoding.
        member : str, optional
            The file to read, if this is a zip or tar archive of several.

        Returns
        -------
        accuracy : float
        sections : list of dict
            Each has `section`, `correct` and `incorrect`. The last is the total.

        Examples
        --------
        >>> accuracy, sections = wv.evaluate_word_analogies([("man", "king", "woman", "queen")])
        """
        if similarity_function not in SOLVERS:
            raise ValueError(
                f"similarity_function must be one of {SOLVERS}, not {similarity_function!r}"
            )
        rows, fold = self._testable(restrict_vocab, case_insensitive)
        file = within(analogies, member) if is_file(analogies) else None
        listed = read_analogies(file, encoding) if file else listed_analogies(analogies)
        sections = [
            (name, [tuple(map(fold, question)) for question in questions])
            for name, questions in listed
        ]
        asked = {q: None for _, qs in sections for q in qs if all(map(rows.__contains__, q))}
        if not (asked or dummy4unknown):
            raise ValueError(f"every question in {_name(file)} has a word that is unknown")
        given = np.array([[rows[word] for word in q[:3]] for q in asked], np.int64).reshape(-1, 3)
        guesses = _guess(self._filled_matrix()[:restrict_vocab], given, similarity_function)
        right = set()
        for question, own, best in zip(asked, given.tolist(), guesses, strict=True):
            word = None
            for row in islice((row for row, _ in best if row not in own), GUESSES):
                if (word := fold(self.index_to_key[row])) not in question[:3]:
                    break
            if word == question[3]:
                right.add(question)

        results: list[dict[str, Any]] = []
        for name, questions in [
            *sections,
            ("Total accuracy", [q for _, qs in sections for q in qs]),
        ]:
            correct = [q for q in questions if q in right]
            wrong = [q for q in questions if q not in right and (dummy4unknown or q in asked)]
            results.append({"section": name, "correct": correct, "incorrect": wrong})
            logger.info("%s: %d of %d", name, len(correct), len(correct) + len(wrong))
        return len(correct) / (len(correct) + len(wrong) or 1), results

    def evaluate_word_pairs(
        self,
        pairs: File | Iterable[Any],
        delimiter: str = "\t",
        encoding: str = "utf8",
        restrict_vocab: int | None = 300000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        *,
        member: str | None = None,
    ) -> tuple[Any, Any, float]:
        """Correlate the cosines of some pairs of words with their ratings.

        Parameters
        ----------
        pairs : path, URL or open file, or list
            Each line or item has two words and a rating. In a file, `#` starts a comment.
        delimiter : str
            If it does not fit the file, a tab, a semicolon, a comma and spaces are tried.
        encoding : str
            The file's encoding.
        restrict_vocab : int, optional
            Use only this many of the first words.
        case_insensitive : bool
            Compare words in upper case.
        dummy4unknown : bool
            Give a pair with an unknown word a cosine of 0. By default it is skipped.
        member : str, optional
            The file to read, if this is a zip or tar archive of several.

        Returns
        -------
        pearson, spearman : SciPy results, each with `statistic` and `pvalue`
        unknown : float
            The percentage of pairs with an unknown word.

        Examples
        --------
        >>> rated = [("king", "queen", 9), ("king", "apple", 1), ("paris", "rome", 8)]
        >>> pearson, spearman, unknown = wv.evaluate_word_pairs(rated)
        """
        from scipy import stats

        rows, fold = self._testable(restrict_vocab, case_insensitive)
        matrix = self._filled_matrix()
        ratings, cosines, total, unknown = [], [], 0, 0
        file = within(pairs, member) if is_file(pairs) else None
        listed = read_pairs(file, delimiter, encoding) if file else listed_pairs(pairs)
        for first, second, rating in listed:
            a, b = rows.get(fold(first)), rows.get(fold(second))
            known = a is not None and b is not None
            total, unknown = total + 1, unknown + (not known)
            if known or dummy4unknown:
                ratings.append(rating)
                cosines.append(float(search.cosine(matrix[a], matrix[b])) if known else 0.0)
        if len(ratings) < 2:
            raise ValueError(
                f"{_name(file)} has {total} pairs, {unknown} with unknown words, which leaves "
                "too few"
            )
        pearson, spearman = stats.pearsonr(ratings, cosines), stats.spearmanr(ratings, cosines)
        logger.info("%s: Pearson %.4f, Spearman %.4f", _name(file), pearson[0], spearman[0])
        return pearson, spearman, 100 * unknown / total


def _name(file: Any) -> str:
    return name_of(file) if file else "the list"


def _guess(matrix: Array, given: Array, function: str) -> list[search.Ranking]:
    """The best rows for each question. Questions share few words, so each is compared once."""
    rankings: list[search.Ranking] = []
    for first in range(0, len(given), QUESTION_BLOCK):
        used, terms = np.unique(given[first : first + QUESTION_BLOCK], return_inverse=True)
        units = search.unit_rows(np.asarray(matrix[used], np.float32))
        terms = terms.reshape(-1, 3).astype(np.int64)
        best = search.Best.empty(len(terms), GUESSES + 3)
        for start, rows in search.unit_blocks(matrix, len(used)):
            best.offer(units @ rows.T, start, analogies=terms, multiply=function != SOLVERS[0])
        rankings += best.ranked()
    return rankings
