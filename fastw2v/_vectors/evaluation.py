"""Scores on word analogies and on human similarity ratings."""

import logging
import math
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any
from unicodedata import normalize

import numpy as np

from fastw2v._files import name_of, text_lines
from fastw2v._types import Array, File, Key
from fastw2v._vectors import search
from fastw2v._vectors.queries import Queries

logger = logging.getLogger("fastw2v.models.keyedvectors")

SOLVERS = ("most_similar", "most_similar_cosmul")
QUESTION_BLOCK = 4096
GUESSES = 5  # neighbours examined for one that is not a question word in another case

Fold = Callable[[Key], Key]


class Evaluation(Queries):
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
        analogies: File,
        restrict_vocab: int | None = 300000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str = "most_similar",
        *,
        encoding: str = "utf-8",
    ) -> tuple[float, list[dict[str, Any]]]:
        """Accuracy on lines `a b c d` (a is to b as c is to d), under `: section` headings.

        Questions with an unknown word are skipped, or with `dummy4unknown` counted as wrong.
        `similarity_function` is "most_similar" or "most_similar_cosmul".

        Returns
        -------
        accuracy : float
        sections : list of dict
            Each has `section`, `correct` and `incorrect`. The last is the total.
        """
        if similarity_function not in SOLVERS:
            raise ValueError(
                f"similarity_function must be one of {SOLVERS}, not {similarity_function!r}"
            )
        rows, fold = self._testable(restrict_vocab, case_insensitive)
        sections = _read_analogies(analogies, encoding, fold)
        asked = {q: None for _, qs in sections for q in qs if all(map(rows.__contains__, q))}
        if not (asked or dummy4unknown):
            raise ValueError(f"every question in {name_of(analogies)} has a word that is unknown")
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
        pairs: File,
        delimiter: str = "\t",
        encoding: str = "utf8",
        restrict_vocab: int | None = 300000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[Any, Any, float]:
        """Correlate cosines with the ratings in lines `word, word, rating`. `#` starts a comment.

        Pairs with an unknown word are skipped, or with `dummy4unknown` given a cosine of 0.

        Returns
        -------
        pearson, spearman : SciPy results, each with `statistic` and `pvalue`
        unknown : float
            The percentage of pairs with an unknown word.
        """
        from scipy import stats

        rows, fold = self._testable(restrict_vocab, case_insensitive)
        matrix = self._filled_matrix()
        ratings, cosines, total, unknown = [], [], 0, 0
        for first, second, rating in _read_pairs(pairs, delimiter, encoding):
            a, b = rows.get(fold(first)), rows.get(fold(second))
            known = a is not None and b is not None
            total, unknown = total + 1, unknown + (not known)
            if known or dummy4unknown:
                ratings.append(rating)
                cosines.append(float(search.cosine(matrix[a], matrix[b])) if known else 0.0)
        if len(ratings) < 2:
            raise ValueError(
                f"{name_of(pairs)} has {total} pairs, {unknown} with unknown words, which leaves "
                f"too few. Check delimiter={delimiter!r}, and that ratings use a decimal point."
            )
        pearson, spearman = stats.pearsonr(ratings, cosines), stats.spearmanr(ratings, cosines)
        logger.info("%s: Pearson %.4f, Spearman %.4f", name_of(pairs), pearson[0], spearman[0])
        return pearson, spearman, 100 * unknown / total


def _guess(matrix: Array, given: Array, function: str) -> list[search.Ranking]:
    """The best rows for each question. Questions share few words, so each is compared once."""
    rankings: list[search.Ranking] = []
    for first in range(0, len(given), QUESTION_BLOCK):
        used, terms = np.unique(given[first : first + QUESTION_BLOCK], return_inverse=True)
        units = search.unit_rows(np.asarray(matrix[used], np.float32))
        terms = terms.reshape(-1, 3).astype(np.int64)
        best = search.Best(len(terms), GUESSES + 3)
        for start, rows in search.unit_blocks(matrix, len(used)):
            best.offer(units @ rows.T, start, terms, function == "most_similar_cosmul")
        rankings += best.ranked()
    return rankings


def _warn_skipped(file: File, lines: list[int], expected: str) -> None:
    if lines:
        warnings.warn(
            f"{name_of(file)}, line {lines[0]}: skipped this and {len(lines) - 1} more lines that "
            f"are not {expected}",
            stacklevel=4,
        )


def _read_analogies(
    file: File, encoding: str, fold: Fold
) -> list[tuple[str, list[tuple[Key, ...]]]]:
    sections: list[tuple[str, list[tuple[Key, ...]]]] = []
    skipped = []
    for number, line in text_lines(file, encoding):
        words = line.split()
        if words[0] == ":":
            sections.append((line.strip()[1:].strip(), []))
        elif not sections:
            raise ValueError(f"{name_of(file)}, line {number}: expected a ': section' line first")
        elif len(words) == 4:
            sections[-1][1].append(tuple(fold(line).split()))
        else:
            skipped.append(number)
    if not sections:
        raise ValueError(f"{name_of(file)} is empty")
    _warn_skipped(file, skipped, "four words")
    return sections


def _unquoted(field: str) -> str:
    field = field.strip()
    return field[1:-1] if len(field) > 2 and field[0] == field[-1] == '"' else field


def _read_pairs(file: File, delimiter: str, encoding: str) -> Iterator[tuple[str, str, float]]:
    skipped = []
    lines = [(number, line) for number, line in text_lines(file, encoding) if line[0] != "#"]
    for number, line in lines:
        try:
            first, second, rating = map(_unquoted, line.strip().rstrip(delimiter).split(delimiter))
            if not math.isfinite(float(rating)):
                raise ValueError(rating)
        except ValueError:
            if number != lines[0][0] or any(map(str.isdigit, line.split(delimiter)[-1][:1])):
                skipped.append(number)  # a first line without a rating names the columns
        else:
            yield first, second, float(rating)
    _warn_skipped(file, skipped, f"two words and a rating, split by {delimiter!r}")
