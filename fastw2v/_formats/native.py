"""`save` and `load`: one versioned file of arrays and JSON, with no pickle in it."""

import json
import logging
import time
import warnings
from abc import ABCMeta
from collections.abc import Collection
from inspect import getattr_static
from typing import Any, TypeVar, cast

import numpy as np

from fastw2v._checks import Moved
from fastw2v._files.kinds import Kind
from fastw2v._files.locations import name_of, within
from fastw2v._files.reading import reading, watched_reading
from fastw2v._files.writing import writing
from fastw2v._formats.gensim_models import load_gensim
from fastw2v._formats.tensors import TensorReader, write_tensors
from fastw2v._formats.values import MALFORMED, STATE, Decoder, Encoder, imported, qualified_name
from fastw2v._types import Array, File
from fastw2v._version import __version__

logger = logging.getLogger("fastw2v.utils")

FORMAT_VERSION = 2  # it adds kinds of value to version 1, so one reader serves both

Saved = TypeVar("Saved", bound="SaveLoad")


class _HidesMoved(ABCMeta):
    """Names that only say what replaced them stay out of `help` and of completions."""

    def __dir__(cls) -> list[str]:
        return [n for n in super().__dir__() if not isinstance(getattr_static(cls, n, 0), Moved)]


class SaveLoad(metaclass=_HidesMoved):
    """Gives `save` and `load` to a class whose attributes are arrays and plain values.

    Examples
    --------
    >>> wv.save("words.kv")
    >>> len(KeyedVectors.load("words.kv")) == len(wv)
    True
    """

    def __dir__(self) -> list[str]:
        return sorted({*dir(type(self)), *vars(self)})

    def save(
        self,
        fname_or_handle: File,
        separately: object = None,
        sep_limit: int = 10485760,
        ignore: Collection[str] = frozenset(),
        pickle_protocol: int = 4,
    ) -> None:
        """Write one file. An earlier file of that name stays intact until the new one is whole.

        Parameters
        ----------
        fname_or_handle : path, URL or open binary file
        ignore : collection of str
            Attributes to leave out, at any depth. They load as None.
        separately, sep_limit, pickle_protocol
            Accepted as in gensim; there are no side files and no pickle.

        Examples
        --------
        >>> model.save("words.model")
        """
        tensors = tensors_of(self, {ignore} if isinstance(ignore, str) else set(ignore))
        with writing(fname_or_handle, sync=True) as stream:
            write_tensors(stream, tensors, {"format": "fastw2v", "version": str(FORMAT_VERSION)})
        logger.info("saved %s", name_of(fname_or_handle))

    @classmethod
    def load(
        cls: type[Saved],
        fname: File,
        mmap: str | None = None,
        *,
        member: str | None = None,
        progress: bool | None = None,
    ) -> Saved:
        """Open a file written by `save`, here or in gensim 0.13.4 to 4.4. No code in it is run.

        Parameters
        ----------
        fname : path, URL or open binary file
        mmap : {None, "r", "c"}
            Map the arrays of a local, uncompressed file: read-only, or copied on write.
        member : str, optional
            The file to read, if `fname` is a zip or tar archive of several.
        progress : bool, optional
            Show a bar. By default, a long job has one in a terminal or notebook.

        Returns
        -------
        object
            The model, vectors or phrases that the file holds.

        Examples
        --------
        >>> model.save("words.model")
        >>> mapped = Word2Vec.load("words.model", mmap="r")
        """
        file = within(fname, member)
        if mmap not in (None, "r", "c"):
            raise ValueError(f"mmap must be None, 'r' or 'c', not {mmap!r}")
        with watched_reading("Loading", [file], progress), reading(file) as source:
            if len(source.head) < 9:
                raise EOFError(f"{source.name} is cut short: it has {len(source.head)} bytes")
            source.require("a saved model", Kind.NATIVE, Kind.PICKLE)
            if mmap and not source.size:
                raise OSError(f"mmap needs a local, uncompressed file, not {source.name}")
            if source.kind is Kind.NATIVE:
                loaded = _load_native(TensorReader(source), mmap)
            else:
                loaded = load_gensim(source, mmap, rebuild)
        if not isinstance(loaded, kind := cls._family()):
            found = type(loaded).__name__
            raise AttributeError(
                f"{source.name} holds {found}, not {kind.__name__}; use {found}.load"
            )
        return cast(Saved, loaded)

    @classmethod
    def _family(cls) -> Any:
        """The class whose instances `load` accepts."""
        return SaveLoad

    def add_lifecycle_event(
        self, event_name: str, log_level: int = logging.INFO, **event: Any
    ) -> None:
        """Log an event and append it to `lifecycle_events`, unless that was set to None.

        Parameters
        ----------
        event_name : str
        log_level : int
            The level of the line in the log; 0 for none.
        **event
            Further facts to keep with it.
        """
        when = time.strftime("%Y-%m-%dT%H:%M:%S")
        event.update(event=event_name, datetime=when, fastw2v=__version__)
        if log_level:
            logger.log(log_level, "%s: %s", type(self).__name__, event)
        if (events := vars(self).setdefault("lifecycle_events", [])) is not None:
            events.append(event)

    def _saved_state(self) -> dict[str, Any]:
        """The attributes to save."""
        return dict(vars(self))

    def _restore(self, state: dict[str, Any]) -> None:
        """Take on saved attributes, in place of `__init__`."""
        vars(self).update(state)


def tensors_of(root: SaveLoad, ignored: set[str]) -> dict[str, Array]:
    """What `save` writes. The arrays are not copied."""
    encoder = Encoder(lambda value: _describe(value, ignored))
    try:
        state = json.dumps(encoder.encode(root, ""), separators=(",", ":"))
    except RecursionError:
        raise TypeError("cannot save an attribute that contains itself; use ignore=") from None
    if ignored:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                Decoder(encoder.tensors, rebuild).decode(json.loads(state))
        except MALFORMED as error:
            raise ValueError(f"without {sorted(ignored)}, the file could not be loaded") from error
    return {**encoder.tensors, STATE: np.frombuffer(state.encode(), np.uint8)}


def _describe(value: object, ignored: set[str]) -> tuple[list[str], dict[str, Any]] | None:
    if not isinstance(value, SaveLoad):
        return None
    lineage = [cls for cls in type(value).__mro__ if issubclass(cls, SaveLoad)]
    # Private paths may change between releases, so they stay out of the file.
    names = list(map(qualified_name, lineage))
    names = [name for name in names if not (name.startswith("fastw2v.") and "._" in name)]
    state = value._saved_state()
    return names, state | dict.fromkeys(ignored & state.keys())


def _find_class(name: str) -> type[SaveLoad] | None:
    found = imported(name)
    return found if isinstance(found, type) and issubclass(found, SaveLoad) else None


def rebuild(classes: list[str], state: dict[str, Any]) -> SaveLoad:
    """An instance of the first of `classes` that is already imported."""
    cls = next(filter(None, map(_find_class, classes)), SaveLoad)
    if classes and cls is not _find_class(classes[0]):
        warnings.warn(f"{classes[0]} is not imported; loading a {cls.__name__}", stacklevel=2)
    instance = object.__new__(cls)
    instance._restore(state)
    return instance


def _load_native(reader: TensorReader, mmap: str | None) -> SaveLoad:
    if reader.metadata.get("format") != "fastw2v":
        raise ValueError(f"{reader.name} is a safetensors file, but fastw2v did not write it")
    version = reader.metadata.get("version")
    if version not in [str(known) for known in range(1, FORMAT_VERSION + 1)]:
        raise ValueError(f"{reader.name} has format version {version}; upgrade fastw2v to open it")
    tensors = reader.tensors(mmap, unmapped=STATE)
    try:
        loaded = Decoder(tensors, rebuild).decode(json.loads(tensors[STATE].tobytes()))
        if not isinstance(loaded, SaveLoad):
            raise ValueError("it holds no object")
    except MALFORMED as error:
        raise ValueError(f"{reader.name}: its state is malformed ({error!r})") from error
    return loaded
