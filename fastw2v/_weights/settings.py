"""A model's settings, checked and frozen for one call."""

from dataclasses import dataclass
from typing import Any

from fastw2v._checks import real_number, whole_number
from fastw2v._threads import worker_count

MAX_VECTOR_SIZE = 1 << 20
MAX_NEGATIVE = 100_000
DEFAULT_NEGATIVE = 5


def _reach(value: Any, least: int) -> int:
    """A huge window is a common way to say "the whole sentence"."""
    return min(whole_number("window", value, least), 1 << 30)


def _window(value: Any, least: int = 1) -> int | tuple[int, int]:
    if not isinstance(value, tuple | list):
        return _reach(value, least)
    if len(value) != 2 or max(_reach(side, 0) for side in value) < least:
        raise ValueError(f"window must be a number or (before, after), not both 0; got {value!r}")
    return _reach(value[0], 0), _reach(value[1], 0)


@dataclass(frozen=True)
class Basics:
    """What every kind of model has."""

    vector_size: int
    seed: int | None
    workers: int

    @classmethod
    def of(cls, model: Any) -> "Basics":
        """Read the settings from a model's attributes, which users may change at any time."""
        return Basics(
            vector_size=whole_number("vector_size", model.vector_size, 1, MAX_VECTOR_SIZE),
            seed=None if model.seed is None else whole_number("seed", model.seed, 0, 2**32 - 1),
            workers=worker_count(model.workers),
        )


@dataclass(frozen=True)
class Settings(Basics):
    """Those of Word2Vec and FastText."""

    window: int | tuple[int, int]
    sg: bool
    hs: bool
    negative: int
    softmax: bool
    ns_exponent: float
    cbow_mean: bool
    shrink_windows: bool
    sample: float
    batch_words: int

    @property
    def sides(self) -> tuple[int, int]:
        """How far the context reaches before and after the predicted word."""
        return self.window if isinstance(self.window, tuple) else (self.window, self.window)

    @property
    def contexts(self) -> int:
        """About how many words a window holds."""
        return sum(self.sides) // (2 if self.shrink_windows else 1) + 1

    @classmethod
    def of(cls, model: Any) -> "Settings":
        hs, softmax = (bool(whole_number(n, getattr(model, n), 0)) for n in ("hs", "softmax"))
        negative = whole_number("negative", model.negative, 0, MAX_NEGATIVE)
        if not (hs or negative or softmax):
            raise ValueError("hs and negative are both 0, so nothing would train; set one of them")
        if softmax and (hs or negative not in (0, DEFAULT_NEGATIVE)):
            raise ValueError("softmax=True replaces the other losses; leave out hs= and negative=")
        return cls(
            **vars(Basics.of(model)),
            window=_window(model.window),
            sg=bool(whole_number("sg", model.sg, 0)),
            hs=hs,
            negative=0 if softmax else negative,
            softmax=softmax,
            ns_exponent=real_number("ns_exponent", model.ns_exponent),
            cbow_mean=bool(whole_number("cbow_mean", model.cbow_mean, 0)),
            shrink_windows=bool(model.shrink_windows),
            sample=real_number("sample", model.sample or 0, 0),
            batch_words=min(whole_number("batch_words", model.batch_words, 1), 1 << 22),
        )


@dataclass(frozen=True)
class GloVeSettings(Basics):
    window: int
    x_max: float
    memory: int  # bytes

    @classmethod
    def of(cls, model: Any) -> "GloVeSettings":
        if model.comm is not None:
            raise NotImplementedError("GloVe trains in one process; comm is for the other models")
        return cls(
            **vars(Basics.of(model)),
            window=_reach(model.window, 1),
            x_max=real_number("x_max", model.x_max, 1e-9),
            memory=int(real_number("memory", model.memory, 0.001) * 2**30),
        )
