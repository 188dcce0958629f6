"""Reading a model of any format, and writing one in the format that its suffix names."""

import os
import secrets
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from fastw2v._files.kinds import Kind
from fastw2v._files.locations import (
    can_be_read_again,
    format_suffix,
    name_of,
    within,
    without_secrets,
)
from fastw2v._files.reading import reading
from fastw2v._files.writing import check_distinct, check_writable
from fastw2v.models import FastText, KeyedVectors
from fastw2v.models.fasttext import load_facebook_model, save_facebook_model
from fastw2v.utils import SaveLoad

WRITTEN = {".model": "native", ".kv": "native", ".bin": "binary", ".txt": "text", ".vec": "text"}
SUFFIXES = ".model (native), .bin (word2vec's or fastText's binary), .txt or .vec (text)"
READ = {
    Kind.NATIVE: "native",
    Kind.PICKLE: "native",
    Kind.FACEBOOK: "facebook",
    Kind.BINARY: "binary",
}
FORMATS = ("native", "facebook", "binary", "text", "headerless")


def format_of(path: str) -> str:
    if (suffix := format_suffix(path)) not in WRITTEN:
        raise ValueError(f"{name_of(path)} must end in {SUFFIXES}")
    return WRITTEN[suffix]


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[Any]) -> None:
    """Find out now if an output cannot be written, or would destroy an input or another output."""
    for path in (paths := list(filter(None, outputs))):
        check_writable(path)
    check_distinct(paths, inputs)


def add_model_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="saved by fastw2v, gensim, word2vec, GloVe or fastText")
    add("--format", choices=FORMATS, help="default: known from the content")
    add("--member", metavar="NAME", help="the file to read, if MODEL is an archive of several")
    add("--limit", type=int, metavar="N", help="read only the first N rows of a vector file")
    add("--encoding", default="utf-8", help="of the keys in a .bin or text file")
    errors = "strict", "replace", "ignore", "backslashreplace"
    add("--unicode-errors", choices=errors, default="strict", help="for keys that are not valid")


def load(
    path: Any,
    form: str | None = None,
    encoding: str = "utf-8",
    unicode_errors: str = "strict",
    limit: int | None = None,
) -> Any:
    """A model, or only vectors if the file holds no more."""
    if form is None and can_be_read_again(path):
        with reading(path) as source:
            form, path = READ.get(source.kind), source.file  # which names an archive's one file
    if form not in ("native", "facebook"):
        binary, headerless = form == "binary", form == "headerless"
        return KeyedVectors.load_word2vec_format(
            path, None, binary, encoding, unicode_errors, limit, no_header=headerless
        )
    if limit is not None:
        raise ValueError(f"--limit is for word2vec's formats, and {name_of(path)} is a whole model")
    loaded = SaveLoad.load(path) if form == "native" else load_facebook_model(path, encoding)
    if not isinstance(vectors_of(loaded), KeyedVectors):
        raise ValueError(f"{name_of(path)} holds {type(loaded).__name__}, not word vectors")
    return loaded


def load_given(options: Namespace) -> Any:
    file = within(options.model, options.member)
    return load(file, options.format, options.encoding, options.unicode_errors, options.limit)


def vectors_of(model: Any) -> KeyedVectors:
    wv: KeyedVectors = getattr(model, "wv", model)
    return wv


def save(model: Any, path: str) -> None:
    if (form := format_of(path)) == "native":
        model.save(path)
    elif form == "binary" and isinstance(model, FastText):
        save_facebook_model(model, path, model.wv.encoding)
    else:
        vectors_of(model).save_word2vec_format(path, binary=form == "binary")


@contextmanager
def rescuing(model: SaveLoad, output: str | None) -> Iterator[None]:
    """If the block cannot write a newly trained model, keep that in a file of its own."""
    try:
        yield
    except BrokenPipeError:
        raise
    except Exception as error:
        problem = f"the output could not be written: {without_secrets(error, output)}"
        for folder in os.getcwd(), tempfile.gettempdir():
            try:
                kept = os.path.join(folder, f"fastw2v-rescued-{secrets.token_hex(4)}.model")
                model.save(kept)
            except OSError:
                continue
            raise OSError(f"{problem}. The model is kept in {kept}") from None
        raise OSError(problem) from None
