"""The pretrained vectors of gensim-data, and the corpus text8, by gensim's names.

It needs the extra `download`. Files are kept in gensim's folder, and no downloaded code is run.
"""

import json
import logging
import os
import re
import tempfile
from pathlib import Path
from typing import Any

from fastw2v._checks import optional_module
from fastw2v._corpus.readers import Text8Corpus
from fastw2v._files.kinds import Kind
from fastw2v._files.reading import reading
from fastw2v._progress import is_watched
from fastw2v.models import KeyedVectors

__all__ = ["BASE_DIR", "info", "load"]

logger = logging.getLogger(__name__)

BASE_DIR = os.environ.get("GENSIM_DATA_DIR") or os.path.expanduser("~/gensim-data")
DATA_LIST_URL = "https://raw.githubusercontent.com/piskvorky/gensim-data/master/list.json"
DOWNLOAD_BASE_URL = "https://github.com/piskvorky/gensim-data/releases/download"

# gensim takes a folder for a whole download, and imports it. So ours each get a loader.
LOADER = """\
def load_data():
    import os
    from gensim.models import keyedvectors, word2vec

    path = os.path.join(os.path.dirname(__file__), {file!r})
    return {call}
"""


def _retrieve(url: str, checksum: str | None, folder: str, file: str) -> Path:
    pooch = optional_module("pooch", "download")
    shown = checksum is not None and is_watched()
    return Path(pooch.retrieve(url, checksum, file, folder, progressbar=shown))


def _listing(refresh: bool) -> dict[str, Any]:
    """The list of downloads. Without a network, the copy from last time serves."""
    kept = Path(BASE_DIR, "information.json")
    if refresh or not kept.exists():
        os.makedirs(BASE_DIR, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=BASE_DIR) as folder:
            try:
                fresh = _retrieve(DATA_LIST_URL, None, folder, kept.name)
                json.loads(fresh.read_bytes())  # a proxy may have sent its own page
                fresh.replace(kept)
            except (OSError, ValueError) as error:
                if not kept.exists():
                    raise OSError(f"cannot get the list at {DATA_LIST_URL}: {error}") from error
                logger.warning("using the earlier list of downloads: %s", error)
    listing = json.loads(kept.read_bytes())
    corpora = {name: each for name, each in listing["corpora"].items() if name == "text8"}
    return {"corpora": corpora, "models": listing["models"]}


def _entry(name: str, refresh: bool) -> dict[str, Any]:
    listing = _listing(refresh)
    entries: dict[str, dict[str, Any]] = listing["corpora"] | listing["models"]
    if name in entries:
        return entries[name]
    if not refresh:
        return _entry(name, refresh=True)
    names = ", ".join(each for each in entries if not each.startswith("__"))
    raise ValueError(f"{name!r} is not one of {names}. For other corpora, use gensim.downloader.")


def info(
    name: str | None = None, show_only_latest: bool = True, name_only: bool = False
) -> dict[str, Any]:
    """Describe one download, or all.

    Parameters
    ----------
    name : str, optional
        Such as "glove-wiki-gigaword-100" or "text8".
    show_only_latest : bool
        Leave out those that a newer version has replaced.
    name_only : bool
        List only their names.

    Returns
    -------
    dict
        The size, licence and source of that download, or all such under "corpora" and "models".
    """
    if name is not None:
        return _entry(name, refresh=True)
    found = {
        kind: {n: e for n, e in entries.items() if e.get("latest", True) or not show_only_latest}
        for kind, entries in _listing(refresh=True).items()
    }
    return {kind: list(entries) for kind, entries in found.items()} if name_only else found


def _is_binary(path: Path) -> bool:
    with reading(path) as source:
        return source.kind is Kind.BINARY


def _download(name: str, path: Path) -> None:
    checksum = f"md5:{_entry(name, refresh=False)['checksum']}"
    with tempfile.TemporaryDirectory(dir=BASE_DIR) as folder:
        file = _retrieve(f"{DOWNLOAD_BASE_URL}/{name}/{path.name}", checksum, folder, path.name)
        call = "word2vec.Text8Corpus(path)"
        if name != "text8":
            call = (
                f"keyedvectors.KeyedVectors.load_word2vec_format(path, binary={_is_binary(file)})"
            )
        path.parent.mkdir(exist_ok=True)
        file.replace(path)
    if not (loader := path.with_name("__init__.py")).exists():
        loader.write_text(LOADER.format(file=path.name, call=call), "utf-8")


def load(name: str, return_path: bool = False) -> Any:
    """Download some vectors or text8, unless that was done before, and open them.

    A download that does not match its published checksum is refused, and not kept.

    Parameters
    ----------
    name : str
        One of `info(name_only=True)`, such as "glove-wiki-gigaword-100".
    return_path : bool
        Return the file's path, and do not open it.

    Returns
    -------
    KeyedVectors, Text8Corpus or str
    """
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError(f"{name!r} is not the name of a download; info() lists them")
    path = Path(BASE_DIR, name, f"{name}.gz")
    if not path.exists():
        _download(name, path)
    elif Path(BASE_DIR, "information.json").exists():
        _entry(name, refresh=False)  # gensim may have put another kind of corpus there
    if return_path:
        return str(path)
    if name == "text8":
        return Text8Corpus(path)
    return KeyedVectors.load_word2vec_format(path, binary=_is_binary(path))
