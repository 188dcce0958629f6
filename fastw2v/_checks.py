"""Checks on arguments, with errors that name them."""

import math
import warnings
from collections.abc import Iterable
from importlib import import_module
from numbers import Real
from typing import Any

import numpy as np

RENAMED_ARGUMENTS = {
    "size": "vector_size",
    "iter": "epochs",
    "sentences": "corpus_iterable",
    "threads": "workers",
}


def real_number(name: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    if not isinstance(value, Real | np.bool_):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not (math.isfinite(value) and least <= float(value) <= most):
        bounds = [f"at least {least:,}"] * (least > -math.inf)
        bounds += [f"at most {most:,}"] * (most < math.inf)
        raise ValueError(f"{name} must be {' and '.join(bounds) or 'finite'}, not {value!r}")
    return float(value)


def whole_number(name: str, value: Any, least: float = -math.inf, most: float = math.inf) -> int:
    """Like gensim, this takes digits from a command line, and drops a fraction."""
    if isinstance(value, str) and value.isdecimal():
        value = int(value)
    real_number(name, value, least, most)
    return int(value)


def refuse_arguments(function: str, arguments: Iterable[str]) -> None:
    for name in arguments:
        hint = (
            f"; it is now called {RENAMED_ARGUMENTS[name]!r}" if name in RENAMED_ARGUMENTS else ""
        )
        raise TypeError(f"{function}() got an unexpected keyword argument {name!r}{hint}")


def given(**options: Any) -> dict[str, Any]:
    """The options that are not None."""
    return {name: value for name, value in options.items() if value is not None}


def optional_module(name: str, extra: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(f"this needs {name}: pip install 'fastw2v[{extra}]'") from error


def deprecated(name: str, replacement: str) -> None:
    warnings.warn(f"{name} is deprecated; use {replacement}", DeprecationWarning, stacklevel=3)


class Moved:
    """Stands where gensim 3 had an attribute, to say what replaced it."""

    def __init__(self, replacement: str, why: str = "was removed in gensim 4") -> None:
        self.advice = f"{why}; use {replacement}"

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type) -> Any:
        raise AttributeError(f"{owner.__name__}.{self.name} {self.advice}")


class ClassOnly:
    """Refuses a class method on an instance, where the caller expects that instance to change."""

    def __init__(self, method: Any) -> None:
        self.method = method

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return self.method.__get__(None, owner)
        name = self.method.__name__

        def refuse(*arguments: object, **options: object) -> None:
            raise AttributeError(f"{name} returns a new model; call {owner.__name__}.{name}(...)")

        return refuse
