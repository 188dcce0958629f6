"""Reading and writing a model in the format that its file's suffix names."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import Any

from fastw2v._files import check_writable, format_suffix, local_path, name_of, read_block, reading
from fastw2v.models import FastText, KeyedVectors
from fastw2v.models.fasttext import load_facebook_model, save_facebook_model
from fastw2v.utils import SaveLoad

FORMATS = {".model": "native", ".kv": "native", ".bin": "binary", ".txt": "text", ".vec": "text"}
SUFFIXES = ".model (native), .bin (word2vec's or fastText's binary), .txt or .vec (text)"


def format_of(path: str) -> str:
    if (suffix := format_suffix(path)) not in FORMATS:
        raise ValueError(f"{name_of(path)} must end in {SUFFIXES}")
    return FORMATS[suffix]


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[Any]) -> None:
    """Find out now if an output cannot be written, or would destroy an input or another output."""
    taken = [_identity(file) for file in inputs if file is not None]
    for path in filter(None, outputs):
        check_writable(path)
        if (identity := _identity(path)) in taken:
            raise ValueError(f"{name_of(path)} is in use as another input or output; rename one")
        taken.append(identity)


def _identity(file: Any) -> object:
    path = local_path(file) if isinstance(file, str) else file.fileno()
    if not os.path.isfile(path):
        return os.path.realpath(path) if isinstance(path, str) else path
    return (status := os.stat(path)).st_dev, status.st_ino


def add_model_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=SUFFIXES)
    parser.add_argument("--encoding", default="utf-8", help="of the keys in a .bin or text file")


def load(path: str, encoding: str = "utf-8") -> Any:
    """A model, or only vectors if the file holds no more."""
    if (form := format_of(path)) == "native":
        loaded = SaveLoad.load(path)
        if not isinstance(vectors_of(loaded), KeyedVectors):
            raise ValueError(f"{name_of(path)} holds {type(loaded).__name__}, not word vectors")
        return loaded
    if form == "binary":
        with reading(path) as stream:
            start = read_block(stream, 8, name_of(path))
        if b"\0" in start:  # fastText starts with small integers, and word2vec with text
            return load_facebook_model(path, encoding)
    return KeyedVectors.load_word2vec_format(path, binary=form == "binary", encoding=encoding)


def load_vectors(options: Namespace) -> KeyedVectors:
    return vectors_of(load(options.model, options.encoding))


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
