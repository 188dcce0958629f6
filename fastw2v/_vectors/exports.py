"""Handing vectors to other tools: matplotlib, the Embedding Projector, PyTorch and Keras."""

import os
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from fastw2v._arrays import grown
from fastw2v._checks import optional_module, whole_number
from fastw2v._corpus.batches import grouper
from fastw2v._files.locations import local_path
from fastw2v._files.writing import writing
from fastw2v._formats._rows import format_rows
from fastw2v._inputs import token_list
from fastw2v._types import Array, Key, Location
from fastw2v._vectors.evaluation import Evaluation
from fastw2v._vectors.plots import MOST_POINTS, plot_map
from fastw2v._vectors.summary import describe, summary_table

PADDING = ("", "<pad>", "<PAD>", "[PAD]")
ESCAPES = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r"})
PROJECTOR_CONFIG = (
    b'embeddings {\n  tensor_path: "vectors.tsv"\n  metadata_path: "metadata.tsv"\n}\n'
)


class Exports(Evaluation):
    def plot(
        self,
        words: Iterable[Key] | Mapping[Any, Any] = (),
        neighbours: int = 0,
        pairs: Iterable[Iterable[Key]] = (),
        ax: Any = None,
    ) -> Any:
        """Draw a labelled map, by PCA or at `vector_size=2` by the vectors themselves.

        Parameters
        ----------
        words : list of keys, or mapping
            A mapping from each group's name to its keys, or from each key to its group's name,
            gives every group a colour and a line in the legend.
        neighbours : int
            Also draw this many of each word's nearest, in its colour.
        pairs : list of (key, key)
            Also draw these, with an arrow from the first of each pair to the second.
        ax : matplotlib Axes, optional
            By default, those of a new pyplot figure. Labels are placed for the present size.

        Returns
        -------
        matplotlib Axes
            `ax.figure.savefig("map.png")` saves the picture.
        """
        member_of = self._groups(words) if isinstance(words, Mapping) else {}
        named = list(member_of) or self._keys_or_all(words)
        legend = list(dict.fromkeys(member_of.values()))
        arrows = [token_list(pair, "a pair") for pair in pairs]
        if any(len(pair) != 2 for pair in arrows):
            raise ValueError("each of pairs must hold two keys, such as ('man', 'king')")
        each = whole_number("neighbours", neighbours, 0)
        groups = {word: number if each else 0 for number, word in enumerate(named)}
        groups |= {word: legend.index(name) for word, name in member_of.items()}
        first = len(legend) or len(named)  # the colour of an arrow's start
        for pair in arrows:
            groups |= {key: first + side for side, key in enumerate(pair) if key not in groups}
        asked = len(groups)
        if not 0 < (points := asked + len(named) * min(each, len(self))) <= MOST_POINTS:
            raise ValueError(
                f"a map takes 1 to {MOST_POINTS} words, not {points}; for more, use save_projector"
            )
        centres = named if each else []  # a search reads the whole matrix
        found = self.most_similar_batch([[word] for word in centres], each)
        for word, nearest in zip(centres, found, strict=True):
            groups |= {key: groups[word] for key, _ in nearest if key not in groups}
        return plot_map(groups, asked, self[list(groups)], arrows, legend, ax)

    def _groups(self, groups: Mapping[Any, Any]) -> dict[Key, Any]:
        """Each key's group."""
        if all(map(self._is_one_key, groups.values())):
            is_counted = all(isinstance(value, Real) for value in groups.values())
            # A dict of scores or counts only chooses its keys.
            return {} if is_counted else dict(groups)
        return {key: name for name, keys in groups.items() for key in self._keys_or_all(keys)}

    def to_frame(self) -> Any:
        """A copy of the vectors as a pandas DataFrame.

        Returns
        -------
        DataFrame
            Its index holds the keys, and it has a column for each dimension.

        Examples
        --------
        >>> wv.to_frame().loc["king"].shape
        (32,)
        """
        pandas, matrix = optional_module("pandas", "frames"), self._filled_matrix()
        index = pandas.Index(self.index_to_key[: len(matrix)], name="key", tupleize_cols=False)
        return pandas.DataFrame(matrix, index, copy=True)

    def _repr_html_(self) -> str:
        return summary_table(self, describe(self))

    def save_projector(self, folder: Location, limit: int | None = None) -> None:
        """Write the first `limit` rows for the Embedding Projector, on the web or in TensorBoard.

        The files are `vectors.tsv`, `metadata.tsv` and `projector_config.pbtxt`.

        Parameters
        ----------
        folder : path or URL
        limit : int, optional
            By default, all rows are written.
        """
        matrix = self._filled_matrix()[: None if limit is None else whole_number("limit", limit, 1)]
        counts = grown(self._attributes().get("count", np.zeros(0, int)), len(matrix)).tolist()
        if (path := local_path(folder)) is not None:
            os.makedirs(path, exist_ok=True)
        with (
            writing(f"{folder}/vectors.tsv") as vectors,
            writing(f"{folder}/metadata.tsv") as metadata,
            writing(f"{folder}/projector_config.pbtxt") as config,
        ):
            # With a second column there is a header, and a blank key cannot make a blank line.
            metadata.write(b"word\tcount\n")
            for rows in grouper(range(len(matrix)), 1024):
                text = format_rows([b"\0"] * len(rows), np.array(matrix[rows], np.float32), False)
                vectors.write(text.replace(b"\0 ", b"").replace(b" ", b"\t"))
                lines = (
                    f"{str(self.index_to_key[r]).translate(ESCAPES)}\t{counts[r]}\n" for r in rows
                )
                metadata.write("".join(lines).encode(errors="backslashreplace"))
            config.write(PROJECTOR_CONFIG)

    def embedding_matrix(
        self,
        word_index: Mapping[Key, int] | Iterable[Key],
        unknown: str = "mean",
        padding: Iterable[Key] = PADDING,
    ) -> Array:
        """A float32 matrix for `torch.nn.Embedding.from_pretrained` or Keras's `Embedding`.

        Parameters
        ----------
        word_index : mapping from word to row, or list of words
            Rows that it does not name are zeros, such as row 0 of an index that starts at 1.
        unknown : {"mean", "zeros"}
            The row of a word that has no vector, such as "<unk>": by default the others' mean.
        padding : list of keys
            These get zeros.

        Returns
        -------
        ndarray
            A row for each number from 0 to the highest in `word_index`.

        Examples
        --------
        >>> wv.embedding_matrix(["<pad>", "king"]).shape
        (2, 32)
        """
        if unknown not in ("mean", "zeros"):
            raise ValueError(f"unknown must be 'mean' or 'zeros', not {unknown!r}")
        if isinstance(word_index, Mapping):
            words = {whole_number(f"the row of {w!r}", r, 0): w for w, r in word_index.items()}
            if len(words) < len(word_index):
                word = next(w for w, row in word_index.items() if words[int(row)] != w)
                raise ValueError(f"{word!r} shares its row with {words[int(word_index[word])]!r}")
        else:
            words = dict(enumerate(token_list(word_index, "word_index")))
        matrix = np.zeros((max(words, default=-1) + 1, self.vectors.shape[1]), np.float32)
        blank = {padding} if isinstance(padding, str) else set(padding)
        words = {row: word for row, word in words.items() if word not in blank}
        # An integer that is not a key is no word here, though elsewhere it can stand for a row.
        known = [
            r
            for r, w in words.items()
            if w in self.key_to_index or (isinstance(w, str) and w in self)
        ]
        if not known:
            raise ValueError("no word of word_index has a vector; it should map words to rows")
        matrix[known] = self[[words[row] for row in known]]
        if unknown == "mean":
            matrix[list(words.keys() - known)] = matrix[known].mean(0)
        return matrix
