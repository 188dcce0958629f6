"""The error for an unknown key, which suggests near spellings."""

import re
from collections.abc import Mapping
from string import ascii_lowercase
from typing import Any

from fastw2v._types import Key

LONGEST_WORD = 40
# Controls, line and paragraph ends, changes of direction, and halves of characters.
UNPRINTABLE = re.compile(r"[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def near_spellings(word: Key, index: Mapping[Key, int]) -> list[Key]:
    """Known keys that differ by case, type or one edit. The cost does not grow with `index`."""
    if not isinstance(word, str):
        return [str(word)] if str(word) in index else []
    if len(word) > LONGEST_WORD:
        return []
    forms: list[Key] = [word.lower(), word.capitalize(), word.upper(), "_".join(word.split())]
    if word.isdecimal():
        forms.append(int(word))
    letters, edits = {"", *ascii_lowercase, *word}, set()
    for at in range(len(word) + 1):
        head, tail = word[:at], word[at:]
        edits.add(head + tail[1:2] + tail[:1] + tail[2:])
        edits.update(head + letter + rest for letter in letters for rest in (tail, tail[1:]))
    by_frequency = sorted((edit for edit in edits if edit in index), key=index.__getitem__)
    return list(dict.fromkeys([form for form in forms if form in index] + by_frequency))[:3]


class UnknownKeyError(KeyError):
    """Looks for suggestions only when it is shown, so that catching it stays cheap."""

    __slots__ = ("index", "key")
    key: Key
    index: Mapping[Key, int]

    def __str__(self) -> str:
        near = " or ".join(map(repr, near_spellings(self.key, self.index)))
        return f"{self.args[0]}. Did you mean {near}?" if near else str(self.args[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return KeyError, (str(self),)  # without the vocabulary


def printable(key: Key) -> str:
    """The key as text, with escapes for what would move a cursor or break a line."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(key))
