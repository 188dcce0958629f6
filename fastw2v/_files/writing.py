"""Opening a file to write it, so that a failure loses nothing."""

import errno
import io
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, cast

from fastw2v._files.locations import (
    WEB,
    compression_of,
    identity,
    is_location,
    local_path,
    name_of,
    regular_file,
)
from fastw2v._files.reading import named_failures, reading, wrapped
from fastw2v._files.staging import check_replaceable, replacing
from fastw2v._types import File, Location


def _is_replaceable(path: str) -> bool:
    """Pipes and devices are not."""
    return os.path.isfile(path) or not os.path.exists(path)


def check_writable(location: Location) -> None:
    """Raise now what `writing` would, as far as that is known without the network."""
    if compression := compression_of(location):
        wrapped(io.BytesIO(), "wb", compression).close()
    if (path := local_path(location)) is None:
        from smart_open.transport import get_transport

        if str(location).startswith(WEB[:2]):
            raise ValueError(f"{name_of(location)} cannot be written, since HTTP is read-only")
        get_transport(str(location).partition("://")[0])
    elif os.path.isdir(path) or path.endswith(os.sep) or not path:
        raise IsADirectoryError(errno.EISDIR, "Expected the name of a file, not a directory", path)
    elif _is_replaceable(path):
        check_replaceable(os.path.realpath(path))


def check_distinct(outputs: Iterable[Any], inputs: Iterable[Any] = ()) -> None:
    """Refuse an output that would destroy an input or another output."""
    taken = [identity(file) for file in inputs if file is not None]
    for file in filter(is_location, outputs):
        if (own := identity(file)) in taken:
            raise ValueError(f"{name_of(file)} is in use as another input or output; rename one")
        taken.append(own)


@contextmanager
def writing(file: File, append: bool = False, sync: bool = False) -> Iterator[IO[bytes]]:
    """Open `file` for writing. If that fails midway, a local file is left as it was."""
    if not is_location(file):
        if not hasattr(file, "write"):
            raise TypeError(f"expected a path, a URL or an open file, not {type(file).__name__}")
        yield cast(IO[bytes], file)
        return
    path, compression = local_path(file), compression_of(cast(Location, file))
    mode = "ab" if append else "wb"
    if path is None:  # object stores publish only whole uploads
        with named_failures(file, "written"):
            remote = wrapped(file, mode, compression)
        with remote:
            yield remote
        return
    with ExitStack() as stack:
        if _is_replaceable(path) and not (append and os.path.exists(path)):
            stream = stack.enter_context(replacing(os.path.realpath(path), sync))
        else:
            if append and os.path.isfile(path):
                stack.enter_context(_cut_back_on_failure(path))
            stream = stack.enter_context(open(path, mode))
        yield stack.enter_context(wrapped(stream, mode, compression)) if compression else stream


@contextmanager
def writing_lines(file: File, append: bool) -> Iterator[IO[bytes]]:
    """`writing`, from the start of a line."""
    last = b"\n"
    if append and regular_file(file):
        with reading(file) as source:
            if source.size:
                source.seek(source.size - 1)
            while block := source.read(1 << 20):
                last = block[-1:]
    with writing(file, append) as stream:
        stream.write(b"" if last == b"\n" else b"\n")
        yield stream


@contextmanager
def _cut_back_on_failure(path: str) -> Iterator[None]:
    size = os.path.getsize(path)
    try:
        yield
    except BaseException:
        os.truncate(path, size)
        raise
