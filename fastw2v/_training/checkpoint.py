"""Saving a training run after each epoch, and going on from there.

A checkpoint is an ordinary saved model with one more attribute, `resume_point`. An epoch's random
numbers and rates depend only on its number, so nothing else is needed to repeat the rest exactly.
"""

import zlib
from typing import Any, cast

import numpy as np

from fastw2v._corpus.corpus import Corpus
from fastw2v._files.locations import local_path, regular_file
from fastw2v._files.writing import check_distinct, check_writable
from fastw2v._formats.native import SaveLoad, tensors_of
from fastw2v._training.call import Call
from fastw2v._training.cluster import Cluster, Disagreement
from fastw2v._types import Location
from fastw2v._vectors import locks
from fastw2v._weights.state import ModelState

START = "the checksum of the starting vectors"
COUNTERS = ("epochs_done", "kept", "read", "stopped")
# Attributes that resuming leaves as they are.
OWN = ("wv", "workers", "memory", "resume_point", "comm", "progress", "hashfxn")


def fingerprint(call: Call) -> dict[str, Any]:
    """What tells one training run from another, apart from its corpus."""
    schedule, model, wv = call.schedule, call.weights.model, call.weights.model.wv
    return call.weights.fingerprint() | {
        "alpha": schedule.alpha,
        "min_alpha": schedule.min_alpha,
        "epochs": schedule.epochs,
        "train_count": model.train_count,
        "the number of words": len(wv),
        "the checksum of the words": zlib.crc32(ascii(wv.index_to_key).encode()),
        "the checksum of the counts": zlib.crc32(call.weights.counts().astype("<f8").data),
        "the checksum of the locks": zlib.crc32(locks.of_words(wv, len(wv)).data),
        "total_examples or total_words": schedule.total_examples or schedule.total_words,
    }


class Checkpoint:
    """With no path, it does nothing. Of several ranks, only the first touches the file."""

    def __init__(
        self, path: Location | None, resume: bool, cluster: Cluster, corpus: Corpus
    ) -> None:
        self.path, self.resume, self.cluster = path, resume, cluster
        self.saved: Any = None
        if path is None:
            if resume:
                raise ValueError("resume=True needs checkpoint=, the file to go on from")
        elif local_path(path) is None:
            raise TypeError(f"checkpoint must be a local path, not {type(path).__name__} or a URL")
        elif cluster.rank == 0:
            check_writable(path)
            check_distinct([path], corpus.source.files())

    def prepare(self, call: Call) -> None:
        """Before anything changes: note which run this is, and refuse another run's file."""
        self.cluster.agree({"checkpoint": self.path is not None, "resume": bool(self.resume)})
        if self.path is None:
            return
        tensors_of(call.weights.model, set())  # if it cannot be saved, say so now
        if call.job:
            call.corpus.as_tokens()  # or the digest could use up an iterator
        self.run = fingerprint(call) | {"the number of ranks": self.cluster.size}
        self.run[START] = self._start(call.weights.model)
        self.corpus = self._digests(call)
        if self.resume and self.cluster.rank == 0 and regular_file(self.path):
            self.saved = SaveLoad.load(self.path, progress=call.progress)
        self.saved = self.cluster.bcast(self.saved)
        if self.saved is not None and (difference := self._difference(call)):
            raise Disagreement(
                f"cannot resume from {self.path}: {difference}. To start again, delete that file "
                "or name another."
            )

    def _start(self, model: ModelState) -> int | None:
        if self.resume and (point := getattr(model, "resume_point", None)):  # a loaded checkpoint
            return cast(int | None, point["run"][START])
        return (
            None if model.seed is None else zlib.crc32(np.ascontiguousarray(model.wv.vectors).data)
        )

    def _digests(self, call: Call) -> list[dict[str, int]]:
        return self.cluster.allgather(call.corpus.digest(call.weights.model.wv.key_to_index))

    def _difference(self, call: Call) -> str | None:
        if (point := getattr(self.saved, "resume_point", None)) is None:
            return "it is a saved model, but not a checkpoint"
        outdated = set() if "version" in point else self._outdated(point)
        for name, value in self.run.items():
            default = getattr(self.saved, name, None)  # of a setting that is newer than the file
            if (theirs := point["run"].get(name, default)) != value and name not in outdated:
                cause = "another corpus or model" if " " in name else "other settings"
                return f"it is from {cause} ({name} is {theirs!r} there, and {value!r} here)"
        if point["corpus"] != self.corpus and "corpus" not in outdated:
            # A corpus that shuffles or draws new walks on each pass can only be known by its size.
            sizes = [[part["sentences"] for part in c] for c in (point["corpus"], self.corpus)]
            if sizes[0] != sizes[1] or self._digests(call) == self.corpus:
                return "it is from another corpus"
        return None

    def _outdated(self, point: dict[str, Any]) -> set[str]:
        """What the same program gives another value than it did in format version 1."""
        names = set()
        if any(e["event"] == "load_facebook_model" for e in self.saved.lifecycle_events or ()):
            names.add("negative")  # it trained beside the tree
        pairs = list(zip(point["corpus"], self.corpus, strict=False))
        if all(old["sentences"] == new["sentences"] for old, new in pairs) and any(
            old["tokens"] > new["tokens"] for old, new in pairs
        ):  # missing values were tokens
            names |= {"corpus", *(name for name in self.run if " " in name and "ranks" not in name)}
        return names

    def restore(self, call: Call) -> bool:
        """Take on the saved state, if there is one."""
        if self.saved is None:
            return False
        saved, self.saved, model = self.saved, None, call.weights.model
        vars(model).update({name: value for name, value in vars(saved).items() if name not in OWN})
        if model.wv.index_to_key != saved.wv.index_to_key:
            call.corpus.refresh(new_rows=True)
        vars(model.wv).update(vars(saved.wv))
        vars(call).update({name: saved.resume_point[name] for name in COUNTERS})
        return True

    def save(self, call: Call) -> None:
        state = vars(call.weights.model)
        state.pop("resume_point", None)  # one that was loaded is now out of date
        if self.path is None or self.cluster.rank:
            return
        counters = {name: getattr(call, name) for name in COUNTERS}
        state["resume_point"] = {"version": 2, "run": self.run, "corpus": self.corpus, **counters}
        try:
            SaveLoad.save(call.weights.model, self.path)
        finally:
            del state["resume_point"]
