"""All the files that a path stands for: a folder's, a pattern's or an archive's."""

import errno
import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from typing import Any

from fastw2v._files.kinds import Kind
from fastw2v._files.locations import Member, local_path
from fastw2v._files.reading import OpenFile, member_of, named_failures, opened

LEFT_OVER = ("_SUCCESS", "_metadata", "_common_metadata", "__MACOSX", "Thumbs.db", "desktop.ini")


class Files(list[Any]):
    """Files, where a plain list of strings would be taken for texts."""


def _is_hidden(name: str) -> bool:
    """Also what Spark, Windows and macOS leave beside the data."""
    return name.startswith(".") or name in LEFT_OVER


def _in_folder(folder: str, seen: set[str]) -> Iterator[str]:
    if (real := os.path.realpath(folder)) in seen:  # through a link
        return
    seen.add(real)
    for name in sorted(os.listdir(folder)):
        if not _is_hidden(name):
            path = os.path.join(folder, name)
            yield from _in_folder(path, seen) if os.path.isdir(path) else [path]


def is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) or callable(getattr(source, "read", None))


def files_of(sources: Iterable[Any]) -> list[Any]:
    """Folders and patterns give their files in name order. URLs and open files stay as they are."""
    files: list[Any] = []
    for source in sources:
        if (path := local_path(source)) is None:
            files.append(source)
            continue
        paths = [path] if os.path.exists(path) else sorted(glob.glob(path, recursive=True))
        if not paths:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path[:200])
        seen: set[str] = set()
        found = (_in_folder(each, seen) if os.path.isdir(each) else [each] for each in paths)
        if not (distinct := dict.fromkeys(file for group in found for file in group)):
            raise ValueError(f"{path} holds no files")
        files += distinct
    return files


def each_file(files: Iterable[Any]) -> Iterator[OpenFile]:
    """Open each in turn, and of an archive each of its files."""
    for file in files:
        stream: Any = file.archive if isinstance(file, Member) else file
        if hasattr(stream, "seekable") and stream.seekable():
            stream.seek(0)
        with ExitStack() as stack:
            source = opened(file, stack)
            yield from _members(source) if source.kind in (Kind.ZIP, Kind.TAR) else [source]


def _members(archive: OpenFile) -> Iterator[OpenFile]:
    from fastw2v._files import archives

    is_zip = archive.kind is Kind.ZIP
    entries = archives.zip_files(archive.stream) if is_zip else archives.tar_files(archive)
    with closing(entries), named_failures(archive.file):
        for name, stream in entries:
            if not any(_is_hidden(part) for part in name.split("/") if part != "."):
                with ExitStack() as stack:
                    yield member_of(archive.file, name, stream, stack)
