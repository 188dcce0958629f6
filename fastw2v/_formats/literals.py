"""The value types that are saved as a short spelling, such as dates and UUIDs."""

import datetime as dt
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Literal(NamedTuple):
    kind: type
    spell: Callable[[Any], Any]
    parse: Callable[[Any], Any]


@functools.cache
def literals() -> dict[str, Literal]:
    """By the name that a file gives them. A subclass comes before its base."""
    import ipaddress
    import pathlib
    from decimal import Decimal
    from fractions import Fraction
    from uuid import UUID

    def by_fields(kind: type, *names: str) -> Literal:
        return Literal(kind, lambda v: [getattr(v, name) for name in names], lambda f: kind(*f))

    addresses = (
        getattr(ipaddress, f"IPv{version}{name}")
        for version in (4, 6)
        for name in ("Interface", "Address", "Network")
    )
    paths = type(pathlib.Path()), pathlib.PurePosixPath, pathlib.PureWindowsPath
    table = {k.__name__: Literal(k, str, k) for k in (UUID, Decimal, complex, *addresses, *paths)}
    for foreign in "Posix", "Windows":  # a path from another system cannot be a concrete one
        table.setdefault(f"{foreign}Path", table[f"Pure{foreign}Path"])
    for kind in dt.datetime, dt.date, dt.time:
        table[kind.__name__] = Literal(kind, kind.isoformat, kind.fromisoformat)
    return table | {
        "timedelta": by_fields(dt.timedelta, "days", "seconds", "microseconds"),
        "Fraction": by_fields(Fraction, "numerator", "denominator"),
        "range": by_fields(range, "start", "stop", "step"),
        "datetime64": Literal(np.datetime64, str, np.datetime64),
    }


def spelt(value: Any) -> list[Any] | None:
    """The name of the value's type, and its spelling; None unless that gives it back."""
    for name, (kind, spell, parse) in literals().items():
        if isinstance(value, kind):
            spelling = spell(value)
            return [name, spelling] if parse(spelling) == value or value != value else None
    return None
