"""Test sets as they are published: analogy questions, and rated pairs of words."""

import csv
import math
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from fastw2v._files.locations import Member, name_of
from fastw2v._files.text import text_lines
from fastw2v._inputs import token_list
from fastw2v._types import File

DELIMITERS = "\t;, "  # in the order tried


def _warn_skipped(file: File | Member, lines: list[int], expected: str) -> None:
    if lines:
        warnings.warn(
            f"{name_of(file)}, line {lines[0]}: skipped this and {len(lines) - 1} more lines that "
            f"are not {expected}",
            stacklevel=4,
        )


def read_analogies(file: File | Member, encoding: str) -> list[tuple[str, list[list[str]]]]:
    """Each section's name and questions. Those before any `: section` line make one too."""
    sections: list[tuple[str, list[list[str]]]] = []
    skipped = []
    for number, line in text_lines(file, encoding):
        words = line.split()
        if words[0] == ":":
            sections.append((line.strip()[1:].strip(), []))
        elif len(words) == 4 and words[0] != "#":
            sections = sections or [("Questions", [])]
            sections[-1][1].append(words)
        else:
            skipped.append(number)
    if not sections:
        raise ValueError(f"{name_of(file)} is empty, or has no line of four words")
    _warn_skipped(file, skipped, "four words")
    return sections


def _fields(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return line.split()
    if len(delimiter) == 1 and line.count('"') > 1:
        return [field.strip() for field in next(csv.reader([line], delimiter=delimiter))]
    return [field.strip() for field in line.split(delimiter)]


def _rating(field: str) -> float | None:
    try:
        rating = float(field.replace(",", "."))
    except ValueError:
        return None
    return rating if math.isfinite(rating) else None


def _rating_column(rows: Iterable[list[str]]) -> tuple[int, int]:
    """Where most rows have their first number after two words, and how many rows those are."""
    firsts = (next((i for i in range(2, len(r)) if _rating(r[i]) is not None), 0) for r in rows)
    return max(Counter(filter(None, firsts)).items(), key=lambda found: found[1], default=(2, 0))


def holds_analogies(text: str, delimiter: str) -> bool:
    """Unlike rated pairs, in which most lines have a number after their words."""
    lines = [line for line in text.splitlines() if line.strip() and line[0] != "#"]
    tried = delimiter, *DELIMITERS
    rated = max(_rating_column(_fields(line, each) for line in lines)[1] for each in tried)
    return text.lstrip().startswith(":") or 2 * rated < len(lines)


def read_pairs(file: File | Member, delimiter: str, encoding: str) -> list[tuple[str, str, float]]:
    """The rating is the first number after the two words, as in SimLex-999's ten columns."""
    lines = {number: line for number, line in text_lines(file, encoding) if line[0] != "#"}
    for tried in delimiter, *DELIMITERS:
        rows = {number: _fields(line, tried) for number, line in lines.items()}
        if rows and not next(iter(rows.values()))[0]:  # a column with no name numbers the rows
            rows = {number: row[1:] for number, row in rows.items()}
        column, rated = _rating_column(rows.values())
        if 2 * rated >= len(rows):
            break
    else:
        raise ValueError(f"{name_of(file)} has few lines of two words and a rating")
    pairs: list[tuple[str, str, float]] = []
    skipped: list[int] = []
    for number, row in rows.items():
        if len(row) > column and all(row[:2]) and (rating := _rating(row[column])) is not None:
            pairs.append((row[0], row[1], rating))
        elif any(row) and (pairs or len(row) <= column or row[column][:1].isdigit()):  # no header
            skipped.append(number)
    _warn_skipped(file, skipped, "two words and a rating")
    return pairs


def _rows(given: Any, length: int, expected: str) -> list[list[Any]]:
    rows = given.to_numpy().tolist() if hasattr(given, "columns") else list(given)
    for at, row in enumerate(rows):
        rows[at] = row.split() if isinstance(row, str) else token_list(row, expected)
        if len(rows[at]) != length:
            raise ValueError(f"each item must be {expected}, and item {at} is {row!r}")
    return rows


def listed_analogies(given: Any) -> list[tuple[str, list[list[Any]]]]:
    """From a list of questions, or a mapping from each section's name to such a list."""
    sections = given if isinstance(given, Mapping) else {"Questions": given}
    return [(name, _rows(questions, 4, "four words")) for name, questions in sections.items()]


def listed_pairs(given: Any) -> list[tuple[Any, Any, float]]:
    rows = _rows(given, 3, "two words and a rating")
    if unrated := [row for row in rows if _rating(str(row[2])) is None]:
        raise ValueError(f"a rating must be a number, unlike that of {unrated[0]!r}")
    return [(first, second, _rating(str(rating)) or 0.0) for first, second, rating in rows]
