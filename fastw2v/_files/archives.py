"""Reading the files of a zip or tar archive, as streams."""

import io
import posixpath
import tarfile
import zipfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import IO, Any

from fastw2v._advice import Advice, advised

MOST_LISTED = 20
CHOOSE = Advice(
    "Choose one with member=, which for a corpus is an argument of LineSentence.",
    "Choose one with --member, or for a test set --test-member.",
)


def _is_content(name: str) -> bool:
    """Unlike a folder, or what macOS adds when it packs a file."""
    base = posixpath.basename(name)
    return not (base in ("", ".DS_Store") or base.startswith("._") or name.startswith("__MACOSX/"))


def no_choice(archive: str, names: list[str], wanted: str | None = None) -> ValueError:
    names = list(filter(_is_content, names))
    listed = ", ".join(map(repr, names[:MOST_LISTED])) + ", ..." * (len(names) > MOST_LISTED)
    lacks = "" if wanted is None else f"no file {wanted!r}, but "
    return advised(ValueError(f"{archive} holds {lacks}{len(names)} files: {listed}."), CHOOSE)


def only_member(archive: str, names: list[str]) -> str:
    if len(files := list(filter(_is_content, names))) != 1:
        raise no_choice(archive, names)
    return files[0]


def _zip(stream: IO[bytes]) -> zipfile.ZipFile:
    if not stream.seekable():
        raise io.UnsupportedOperation("a zip's index is at its end; save it to a local file first")
    return zipfile.ZipFile(stream)


def zip_files(stream: IO[bytes]) -> Generator[tuple[str, Any], None, None]:
    """As `tar_files`, in name order."""
    with _zip(stream) as files:
        for name in sorted(filter(_is_content, files.namelist())):
            with files.open(name) as content:
                yield name, content


@contextmanager
def in_zip(stream: IO[bytes], archive: str, member: str | None) -> Iterator[tuple[str, IO[bytes]]]:
    with _zip(stream) as files:
        if member is None:
            member = only_member(archive, files.namelist())
        elif member not in files.namelist():
            raise no_choice(archive, files.namelist(), member)
        with files.open(member) as content:
            yield member, content


def tar_files(stream: Any) -> Generator[tuple[str, Any], None, None]:
    """Each file's name and content, which can be read until the next is asked for."""
    with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as files:
        for entry in files:
            if entry.isfile():
                yield posixpath.normpath(entry.name), files.extractfile(entry)
