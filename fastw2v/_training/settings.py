"""A model's settings, checked and frozen for one call."""

from dataclasses import dataclass
from typing import Any

from fastw2v._checks import real_number, whole_number
from fastw2v._threads import usable_cores

MAX_VECTOR_SIZE = 1 << 20
MAX_NEGATIVE = 100_000
MAX_WORKERS = 4096


def worker_count(workers: Any) -> int:
    return usable_cores() if workers == -1 else whole_number("workers", workers, 1, MAX_WORKERS)


@dataclass(frozen=True)
class Settings:
    vector_size: int
    sg: bool
    hs: bool
    negative: int
    ns_exponent: float
    cbow_mean: bool
    window: int
    shrink_windows: bool
    sample: float
    seed: int | None
    workers: int
    batch_words: int

    @classmethod
    def of(cls, model: Any) -> "Settings":
        """Read the settings from a model's attributes, which users may change at any time."""
        settings = cls(
            vector_size=whole_number("vector_size", model.vector_size, 1, MAX_VECTOR_SIZE),
            sg=bool(whole_number("sg", model.sg, 0)),
            hs=bool(whole_number("hs", model.hs, 0)),
            negative=whole_number("negative", model.negative, 0, MAX_NEGATIVE),
            ns_exponent=real_number("ns_exponent", model.ns_exponent),
            cbow_mean=bool(whole_number("cbow_mean", model.cbow_mean, 0)),
            # A huge window is a common way to say "the whole sentence".
            window=min(whole_number("window", model.window, 1), 1 << 30),
            shrink_windows=bool(model.shrink_windows),
            sample=real_number("sample", model.sample or 0, 0),
            seed=None if model.seed is None else whole_number("seed", model.seed, 0, 2**32 - 1),
            workers=worker_count(model.workers),
            batch_words=min(whole_number("batch_words", model.batch_words, 1), 1 << 22),
        )
        if not (settings.hs or settings.negative):
            raise ValueError("hs and negative are both 0, so nothing would train; set one of them")
        return settings
