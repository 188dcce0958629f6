"""Keys, their vectors and their attributes: looking up, adding, removing and reordering."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fastw2v._arrays import grown, with_random_rows
from fastw2v._checks import Moved, whole_number
from fastw2v._corpus.vocabulary import by_falling_count
from fastw2v._formats.native import SaveLoad
from fastw2v._inputs import key_list
from fastw2v._types import Array, Key
from fastw2v._vectors import locks
from fastw2v._vectors.alignment import Alignment
from fastw2v._vectors.search import row_norms, unit_rows, unit_vector
from fastw2v._vectors.spelling import UnknownKeyError

INTEGERS = (int, np.integer)
MADE_OF_INTEGERS = (*INTEGERS, tuple, frozenset)  # keys that row numbers could be taken for
NUMBERS = (int, float, np.number, np.bool_)
ALWAYS_KEPT = 2**32 - 1  # as a `sample_int`, where 0 would mean "never train"
SINGLE_KEYS = (str, bytes, int, float, np.generic)


def index_of(keys: Sequence[Key]) -> dict[Key, int]:
    return dict(zip(keys, range(len(keys)), strict=True))


class VectorStore(SaveLoad):
    """Users assign and edit the public attributes freely, so nothing derived from them is kept."""

    __slots__ = ("_alignment", "_last_edit")  # not in vars(), which some clients write as JSON
    _alignment: Alignment

    if not TYPE_CHECKING:
        vocab = Moved("key_to_index, index_to_key, get_vecattr() and set_vecattr()")
        index2word = Moved("index_to_key")
        index2entity = Moved("index_to_key")
        vectors_norm = Moved("get_normed_vectors()")
        syn0 = Moved("vectors")
    next_index = 0

    def __init__(
        self, vector_size: int, count: int = 0, dtype: Any = np.float32, mapfile_path: object = None
    ) -> None:
        self.vector_size = whole_number("vector_size", vector_size, 0)
        self.index_to_key: list[Key] = [None] * whole_number("count", count, 0)
        self.next_index = 0
        self.key_to_index: dict[Key, int] = {}
        self.vectors: Array = np.zeros((len(self.index_to_key), self.vector_size), dtype)
        self.norms: Array | None = None
        self.expandos = {}
        self.mapfile_path = mapfile_path
        self._alignment = Alignment(self, [])

    @cached_property
    def expandos(self) -> dict[str, Array]:
        """Only reached when a client has swapped in an instance dict that lacks it."""
        return {}

    def __str__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    def __getstate__(self) -> dict[str, Any]:
        self._follow_keys()
        return dict(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._follow_keys()

    def _saved_state(self) -> dict[str, Any]:
        state = VectorStore.__getstate__(self) | {"norms": None}
        if self.key_to_index == index_of(self.index_to_key):
            del state["key_to_index"]
        return state

    def _restore(self, state: dict[str, Any]) -> None:
        VectorStore.__init__(self, 0)
        super()._restore(state)
        if "key_to_index" not in state:
            self.key_to_index = index_of(self.index_to_key)
        self._follow_keys()

    # Looking up

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __iter__(self) -> Iterator[Array]:
        return (self.get_vector(key) for key in self.index_to_key[: self._filled()])

    def has_index_for(self, key: Key) -> bool:
        """Whether `get_index` would find the key.

        Parameters
        ----------
        key : hashable

        Returns
        -------
        bool
        """
        return key in self.key_to_index or self._is_row_number(key)

    __contains__ = has_index_for  # a subclass that infers vectors overrides only this

    def _is_row_number(self, key: Key) -> bool:
        keys = self.index_to_key
        return (
            isinstance(key, INTEGERS)
            and bool(0 <= key < len(keys))
            # gensim's document vectors have integer keys that are missing from key_to_index.
            and (not isinstance(keys[0], MADE_OF_INTEGERS) or bool(keys[key] == key))
        )

    def get_index(self, key: Key, default: int | None = None) -> int:
        """The key's row. Unless the keys are integers, an integer stands for its own row.

        Parameters
        ----------
        key : hashable
        default : int, optional
            The result for an unknown key, which otherwise raises KeyError.

        Returns
        -------
        int
        """
        index = self.key_to_index.get(key)
        if index is not None:
            return index
        if self._is_row_number(key):
            return int(key)
        if default is not None:
            return default
        raise self._unknown(key)

    def _unknown(self, key: Key) -> KeyError:
        error = UnknownKeyError(f"Key '{key}' not present")
        error.key, error.index = key, self.key_to_index
        return error

    def _is_one_key(self, value: Any) -> bool:
        if isinstance(value, SINGLE_KEYS) or not isinstance(value, Iterable):
            return True
        try:
            return value in self.key_to_index  # a tuple may be a key
        except TypeError:
            return False

    def __getitem__(self, key_or_keys: Any) -> Array:
        """One key's vector as a read-only view, or a new matrix for several keys."""
        if type(key_or_keys) is str or self._is_one_key(key_or_keys):
            return self.get_vector(key_or_keys)
        rows = [self.get_vector(key) for key in key_list(key_or_keys, "keys")]
        return np.array(rows) if rows else self.vectors[:0].copy()

    def get_vector(self, key: Key, norm: bool = False) -> Array:
        """The vector of one key.

        Parameters
        ----------
        key : hashable
        norm : bool
            Return a copy of length 1.

        Returns
        -------
        ndarray
            A read-only view of its row, unless `norm` is set.

        Examples
        --------
        >>> wv.get_vector("king").shape
        (32,)
        """
        vector: Array = self.vectors[self.get_index(key)]
        if norm:
            vector = unit_vector(vector)
        vector.setflags(False)  # type: ignore[call-arg]  # a keyword takes twice as long
        return vector

    def _filled(self) -> int:
        """The number of rows in use. Preallocated ones follow them."""
        keys = self.index_to_key
        if isinstance(keys, list) and keys and keys[-1] is None and None not in self.key_to_index:
            return max(self.next_index, len(self.key_to_index))
        return len(keys)

    def _filled_matrix(self) -> Array:
        """The rows in use, checked against the keys."""
        vectors = np.asarray(self.vectors)
        if vectors.ndim != 2 or len(vectors) != len(self):
            raise ValueError(f"there are {len(self)} keys, but vectors has shape {vectors.shape}")
        return vectors[: self._filled()]

    def _require_writable(self, needed: bool = True) -> None:
        if needed and not self.vectors.flags.writeable:
            raise ValueError("the vectors are read-only; to edit them, load with mmap='c'")

    # Lengths

    def fill_norms(self, force: bool = False) -> None:
        """Set `norms` to each vector's present length. Queries neither need nor read it.

        Parameters
        ----------
        force : bool
            Has no effect, since the lengths are always worked out again.
        """
        self.norms = row_norms(self.vectors)

    def get_normed_vectors(self) -> Array:
        """A copy of `vectors` with rows of length 1. A row of zeros stays zero.

        Returns
        -------
        ndarray
        """
        self.fill_norms()
        return unit_rows(self.vectors, self.norms)

    def unit_normalize_all(self) -> None:
        """Scale every vector to length 1, in place."""
        self._require_writable()
        unit_rows(self.vectors, out=self.vectors)
        self.fill_norms()

    # Attributes of each key

    def _follow_keys(self) -> None:
        """If new keys were assigned, move the attributes and lock factors after them."""
        if not {"index_to_key", "vectors"} <= vars(self).keys():  # as in gensim 3's pickles
            return
        places = [(vars(self), n, 1) for n in locks.BY_WORD if np.size(vars(self).get(n, 1)) > 1]
        places += [(self.expandos, a, ALWAYS_KEPT * (a == "sample_int")) for a in self.expandos]
        if hasattr(self, "_alignment"):
            moved = self._alignment.follow(self, [(at[name], fill) for at, name, fill in places])
            for (at, name, _), array in zip(places, moved, strict=True):
                at[name] = array
        self._alignment = Alignment(self, [at[name] for at, name, _ in places])

    def _attributes(self) -> dict[str, Array]:
        """`expandos`, in the order of the present keys."""
        if not hasattr(self, "_alignment") or self._alignment.keys is not self.index_to_key:
            self._follow_keys()
        return self.expandos

    def allocate_vecattrs(
        self, attrs: Sequence[str] | None = None, types: Sequence[Any] | None = None
    ) -> None:
        """Make sure that each attribute has an entry for every key.

        Parameters
        ----------
        attrs : list of str, optional
            By default, all that exist.
        types : list of NumPy types, optional
            One for each of `attrs`.
        """
        self._attributes()
        attrs = list(self.expandos) if attrs is None else attrs
        types = [self.expandos[attr].dtype for attr in attrs] if types is None else types
        for attr, kind in zip(attrs, types, strict=True):
            # NumPy's own strings would cut longer values short.
            dtype = object if np.dtype(kind).kind in "US" else kind
            known = self.expandos.get(attr, np.empty(0, dtype))
            self.expandos[attr] = grown(known, len(self))
            if attr == "sample_int" and len(known) < len(self):
                self.expandos[attr][len(known) :] = ALWAYS_KEPT
        self._follow_keys()

    def get_vecattr(self, key: Key, attr: str) -> Any:
        """One attribute of one key.

        Parameters
        ----------
        key : hashable
        attr : str
            Such as "count".

        Returns
        -------
        object
            Its value.
        """
        return self._attributes()[attr][self.get_index(key)]

    def set_vecattr(self, key: Key, attr: str, val: Any) -> None:
        """Set one key's attribute. Its array is widened if it could not hold the value.

        Parameters
        ----------
        key : hashable
        attr : str
            The attribute's name. A new one is zero or None for the other keys.
        val : object
        """
        row = self.get_index(key)
        dtype = np.asarray(val).dtype if isinstance(val, NUMBERS) else object
        if len(self._attributes().get(attr, ())) < len(self):
            self.allocate_vecattrs([attr], [dtype])
        values = self.expandos[attr]
        if values.dtype != dtype and not _holds(values.dtype, val):
            values = self.expandos[attr] = values.astype(np.promote_types(values.dtype, dtype))
            self._follow_keys()
        values[row], self._last_edit = val, object()  # by which a kept plan knows that it is stale

    # Editing

    def __setitem__(self, keys: Any, weights: Any) -> None:
        """Set the vector of one key or of several, adding those that are new."""
        if isinstance(keys, tuple | frozenset) and np.ndim(weights) == 1:
            keys = [keys]
        self.add_vectors(keys, weights, replace=True)

    def add_vector(self, key: Key, vector: Any) -> int:
        """Add one key, in a preallocated row if there is one, and return its row.

        Parameters
        ----------
        key : hashable
            A key that is already there keeps its vector.
        vector : array

        Returns
        -------
        int
            The key's row.
        """
        if key not in self.key_to_index and self._filled() == len(self):
            warnings.warn(
                "add_vector has no preallocated row left, so it grows the matrix. Pass count= to "
                "the constructor, or add many keys at once with add_vectors.",
                stacklevel=2,
            )
        self.add_vectors([key], [vector])
        return self.key_to_index[key]

    def add_vectors(
        self,
        keys: Any,
        weights: Any,
        extras: Mapping[str, Any] | None = None,
        replace: bool = False,
    ) -> None:
        """Append new keys with their vectors.

        Parameters
        ----------
        keys : list of keys
        weights : matrix
            A row for each key.
        extras : dict, optional
            For each attribute, such as "count", a value for each key.
        replace : bool
            Overwrite the vector of a key that is known, or given twice. By default the first stays.

        Examples
        --------
        >>> wv.add_vectors(["monarch"], [wv["king"] + wv["queen"]])
        """
        keys = [keys] if self._is_one_key(keys) else key_list(keys, "keys")
        weights = self._as_rows(weights, len(keys))
        extras = {attr: list(values) for attr, values in (extras or {}).items()}
        for attr, values in extras.items():
            if len(values) != len(keys):
                raise ValueError(f"extras[{attr!r}] has {len(values)} values for {len(keys)} keys")

        filled = len(self._filled_matrix())
        new: dict[Key, int] = {}
        places: dict[int, int] = {}  # for each row to write, its place in `weights`
        for place, key in enumerate(keys):
            row = self.key_to_index.get(key, new.get(key))
            if row is None and self._is_row_number(key) and self.index_to_key[key] == key:
                row = int(key)  # one of gensim's document vectors
            if row is None:
                row = new[key] = filled + len(new)
            elif not replace:
                continue
            places[row] = place

        if places:
            self._require_writable(filled + len(new) <= len(self))
            vectors = self.vectors if len(self.vectors) else weights[:0]
            vectors = grown(vectors, max(len(self), filled + len(new)))
            vectors[list(places)] = (
                weights if len(places) == len(keys) else weights[list(places.values())]
            )
            self.vectors, self.norms = vectors, None
        if new:
            self._append_keys(new, filled)
        for attr, values in extras.items():
            for place in places.values():
                self.set_vecattr(keys[place], attr, values[place])

    def _as_rows(self, weights: Any, count: int) -> Array:
        rows: Array = np.asarray(weights, self.vectors.dtype)
        shape = count, self.vectors.shape[1] if len(self.vectors) else self.vector_size
        if rows.shape != shape and (count > 1 or rows.size != count * shape[1]):
            raise ValueError(f"{count} keys need weights of shape {shape}, not {rows.shape}")
        return rows.reshape(shape)

    def _append_keys(self, new: dict[Key, int], first_row: int) -> None:
        self._attributes()
        self.next_index = first_row + len(new)
        locks.extend(self, len(self), self.next_index)
        self.index_to_key[first_row : self.next_index] = new
        self.key_to_index.update(new)
        self.allocate_vecattrs()

    def resize_vectors(self, seed: int | None = 0) -> None:
        """Give `vectors` one row a key. New rows are uniform within 1 / vector_size of zero.

        Parameters
        ----------
        seed : int or None
            It fixes the new rows.
        """
        kept = min(len(self.vectors), len(self))
        self.vectors = with_random_rows(self.vectors, (len(self), self.vector_size), seed)
        self.norms = None
        locks.extend(self, kept, len(self))
        self.allocate_vecattrs()

    def remove_keys(self, keys: Any) -> None:
        """Remove one key or several, keeping the order. Each call copies the rows that remain.

        Parameters
        ----------
        keys : key or list of keys
        """
        keys = [keys] if self._is_one_key(keys) else key_list(keys, "keys")
        removed = [self.get_index(key) for key in keys]
        self._keep_rows(np.delete(np.arange(self._filled()), removed))

    def __delitem__(self, keys: Any) -> None:
        self.remove_keys(keys)

    def sort_by_descending_frequency(self) -> None:
        """Reorder the rows by falling `count`."""
        if len(self):
            self._keep_rows(by_falling_count(self._attributes()["count"][: self._filled()]))

    def _keep_rows(self, rows: Array) -> None:
        self.allocate_vecattrs()
        vectors = self._filled_matrix()[rows] if len(self.vectors) else self.vectors
        locks.keep(self, len(self), rows)
        self.vectors, self.norms, self.next_index = vectors, None, len(rows)
        self.expandos = {attr: values[rows] for attr, values in self.expandos.items()}
        # A new list tells the model that owns these vectors to reorder its output weights.
        self.index_to_key = [self.index_to_key[row] for row in rows.tolist()]
        self.key_to_index = index_of(self.index_to_key)
        self._follow_keys()


def _holds(dtype: Any, value: Any) -> bool:
    """Whether an array of this type can store the value. Floats may round, as they always do."""
    if dtype.hasobject or not isinstance(value, NUMBERS):
        return bool(dtype.hasobject)
    if dtype.kind in "iu":
        return bool(np.iinfo(dtype).min <= value <= np.iinfo(dtype).max and value == int(value))
    return bool(dtype.kind == "f")
