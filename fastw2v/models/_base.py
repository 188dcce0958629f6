"""What every model has: vectors, weights that follow its words, and a saved state."""

import secrets
from threading import RLock
from typing import Any, NoReturn, TypeVar, cast

import numpy as np

from fastw2v._arrays import grown
from fastw2v._checks import class_only
from fastw2v._corpus.vocabulary import keep_probabilities, keep_thresholds
from fastw2v._files.locations import within
from fastw2v._formats.native import SaveLoad
from fastw2v._training.cluster import Cluster
from fastw2v._training.settings import Basics
from fastw2v._types import Array, File, Key
from fastw2v._vectors.alignment import Alignment
from fastw2v.models.keyedvectors import KeyedVectors

Loaded = TypeVar("Loaded", bound="Model")

TRANSIENT = (
    "_alignment",
    "_memo",
    "_lock",
    "comm",
    "progress",
)  # caches, and facts about this process


class Model(SaveLoad):
    wv: KeyedVectors
    alpha: float
    loss_history: list[float]
    comm: Any = None
    progress: bool | None = None
    # The arrays that training makes beside `wv`. The first has a row for each word.
    _outputs: tuple[str, ...]
    _alignment: Alignment | None = None
    _sampled_at: float | None = None  # the `sample` that gave the words their `sample_int`

    def __str__(self) -> str:
        shape = f"vocab={len(self.wv)}, vector_size={self.wv.vector_size}, alpha={self.alpha}"
        return f"{type(self).__name__}<{shape}>"

    def __getitem__(self, key: Key) -> NoReturn:
        raise TypeError(f"a model cannot be indexed or iterated; use model.wv[{key!r}]")

    def __contains__(self, key: Key) -> NoReturn:
        raise TypeError(f"a model holds no keys itself; use {key!r} in model.wv")

    def _editing(self) -> RLock:
        """Held while the words and their weights may be out of step."""
        lock: RLock = vars(self).setdefault("_lock", RLock())
        return lock

    def _settings(self) -> Basics:
        raise NotImplementedError

    def _fit_outputs(self) -> None:
        """Make sure that `_outputs` exist, for every word."""
        raise NotImplementedError

    def _cluster(self) -> Cluster:
        return Cluster(self.comm)

    def _shared_seed(self) -> int:
        """The same seed on all ranks, even if the model has none."""
        seed = self._settings().seed
        return self._cluster().bcast(secrets.randbits(32) if seed is None else seed)

    def _shown(self, progress: bool | None) -> bool | None:
        """Whether a call with this `progress` argument shows a bar."""
        return False if self._cluster().rank else self.progress if progress is None else progress

    def prepare_weights(self, update: bool = False) -> None:
        """Make weights for the prepared vocabulary; with `update`, only for its new words."""
        if update:
            self.update_weights()
        else:
            self.init_weights()

    def init_weights(self) -> None:
        """Give random vectors to the words that have none, and set the output weights to zero."""
        settings = self._settings()
        if not len(self.wv.vectors):
            self.wv.vector_size = self.layer1_size = settings.vector_size
        self.wv.resize_vectors(self._shared_seed())
        for name in self._outputs:
            vars(self).pop(name, None)
        self._fit_outputs()
        self.loss_history = []

    def update_weights(self) -> None:
        """Add weights for new words, and keep all that was learnt."""
        self._settings()
        if not len(self.wv.vectors):
            raise RuntimeError("there are no weights to update; call build_vocab without update")
        self._realign()
        self.wv.resize_vectors(self._shared_seed())
        self._fit_outputs()

    def _word_counts(self) -> Array:
        counts = self.wv.expandos.get("count")
        counts = (
            np.ones(len(self.wv), int)
            if counts is None
            else grown(np.asarray(counts), len(self.wv))
        )
        numbers = counts.ndim == 1 and counts.dtype.kind in "iuf"
        if not (numbers and 0 <= counts.min(initial=0) <= counts.max(initial=0) < 2**63):
            raise ValueError("each word's count must be a number that is 0 or more")
        return counts

    def _set_sampling(self, counts: Array, sample: float) -> None:
        self.wv.expandos["sample_int"] = keep_thresholds(keep_probabilities(counts, sample))
        self._sampled_at = sample

    def _realign(self) -> None:
        """Bring the output rows and the words' attributes into step with any edits to `wv`."""
        with self._editing():
            outputs = getattr(self, self._outputs[0], None)
            if self._alignment:
                (moved,) = self._alignment.follow(self.wv, [(outputs, 0)])
                if moved is not outputs:
                    setattr(self, self._outputs[0], outputs := moved)
            self._alignment = Alignment(self.wv, [outputs])
            self.wv._follow_keys()

    @class_only
    @classmethod
    def load(
        cls: type[Loaded],
        fname: File,
        mmap: str | None = None,
        *,
        member: str | None = None,
        progress: bool | None = None,
    ) -> Loaded:
        """Open a saved model, which can go on training. See `SaveLoad.load`."""
        return cast(Loaded, cls._load_one_of(cls._stock(), within(fname, member), mmap, progress))

    @classmethod
    def _stock(cls) -> Any:
        """This class, or for a user's subclass the one of ours that it extends."""
        return next(base for base in cls.__mro__ if base.__module__.startswith("fastw2v."))

    def _overrides(self, method: str) -> bool:
        """Whether a subclass or an assignment has replaced this method."""
        found = getattr(self, method, self._overrides)
        return getattr(found, "__globals__", {}).get("__package__") != __package__

    def __getstate__(self) -> dict[str, Any]:
        if "wv" in vars(self) and isinstance(self.wv, KeyedVectors):
            self._realign()
        return {name: value for name, value in vars(self).items() if name not in TRANSIENT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The state may be gensim's, which lacks some of our attributes and has some of its own.
        state = vars(self._stock()()) | {"lifecycle_events": []} | state
        dropped = "load", "load_fasttext_format", "cum_table"
        vars(self).update({name: value for name, value in state.items() if name not in dropped})
        self._alignment = None
        if hasattr(self.wv, "index_to_key"):
            self._realign()

    def _saved_state(self) -> dict[str, Any]:
        state: dict[str, Any] = self._stock().__getstate__(self)
        state.pop("hashfxn", None)  # code, and without effect
        return state

    def _restore(self, state: dict[str, Any]) -> None:
        Model.__setstate__(self, state)
