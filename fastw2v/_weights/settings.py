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

    @property
    def layer_size(self) -> int:
        """The width of the outputs."""
        return self.vector_size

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
    concat: bool
    deterministic: bool

    @property
    def sides(self) -> tuple[int, int]:
        """How far the context reaches before and after the predicted word."""
        return self.window if isinstance(self.window, tuple) else (self.window, self.window)

    @property
    def contexts(self) -> int:
        """About how many words a window holds."""
        return sum(self.sides) // (2 if self.shrink_windows else 1) + 1

    @property
    def tag_slots(self) -> int:
        """The tags in a concatenated input."""
        return 0

    @property
    def reads_words(self) -> bool:
        """Whether words are inputs, and not only what is predicted."""
        return True

    @property
    def layer_size(self) -> int:
        return self.vector_size * (self.tag_slots + sum(self.sides) if self.concat else 1)

    def __post_init__(self) -> None:
        if self.concat and self.sg:
            raise ValueError("concat=True joins the context for CBOW, so it needs sg=0")
        if self.layer_size > MAX_VECTOR_SIZE:
            raise ValueError(
                f"the concatenated input has {self.layer_size:,} values, and may have at most "
                f"{MAX_VECTOR_SIZE:,}. Lower window or vector_size."
            )

    @classmethod
    def of(cls, model: Any) -> "Settings":
        return cls(**_shared(model), window=_window(model.window))


def _shared(model: Any) -> dict[str, Any]:
    """The settings that documents and words have alike."""
    hs, softmax = (bool(whole_number(n, getattr(model, n), 0)) for n in ("hs", "softmax"))
    negative = whole_number("negative", model.negative, 0, MAX_NEGATIVE)
    if not (hs or negative or softmax):
        raise ValueError("hs and negative are both 0, so nothing would train; set one of them")
    if softmax and (hs or negative not in (0, DEFAULT_NEGATIVE)):
        raise ValueError("softmax=True replaces the other losses; leave out hs= and negative=")
    if model.deterministic and (model.workers == -1 or model.seed is None):
        raise ValueError(
            "with deterministic=True the seed and the number of workers fix the result, so "
            "workers cannot be -1, nor the seed None. Give a number for each."
        )
    return vars(Basics.of(model)) | {
        "sg": bool(whole_number("sg", model.sg, 0)),
        "hs": hs,
        "negative": 0 if softmax else negative,
        "softmax": softmax,
        "ns_exponent": real_number("ns_exponent", model.ns_exponent),
        "cbow_mean": bool(whole_number("cbow_mean", model.cbow_mean, 0)),
        "shrink_windows": bool(model.shrink_windows and not model.concat),
        "sample": real_number("sample", model.sample or 0, 0),
        "batch_words": min(whole_number("batch_words", model.batch_words, 1), 1 << 22),
        "concat": bool(model.concat),
        "deterministic": bool(model.deterministic),
    }


@dataclass(frozen=True)
class DocSettings(Settings):
    """Doc2Vec's. `sg` means DBOW."""

    dbow_words: bool
    dm_tag_count: int

    @property
    def tag_slots(self) -> int:
        return self.dm_tag_count if self.concat else 0

    @property
    def reads_words(self) -> bool:
        return self.dbow_words or not self.sg

    @classmethod
    def of(cls, model: Any) -> "DocSettings":
        if model.softmax or model.comm is not None:
            raise NotImplementedError("Doc2Vec trains in one process, and not by the exact softmax")
        return cls(
            **_shared(model),
            window=_window(model.window, 0),
            dbow_words=bool(whole_number("dbow_words", model.dbow_words, 0)),
            dm_tag_count=whole_number("dm_tag_count", model.dm_tag_count, 1),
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
