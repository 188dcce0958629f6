"""Opening a file for its bytes, whatever it is wrapped in."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from typing import IO, Any

from fastw2v._files.kinds import HEAD, Kind, kind_of, wrong_kind
from fastw2v._files.locations import (
    Member,
    can_be_read_again,
    compression_of,
    is_location,
    local_path,
    name_of,
    regular_file,
    without_secrets,
)
from fastw2v._progress import Progress
from fastw2v._types import File

# How other libraries say that the data ends too soon.
CUT_SHORT = {"EOFError", "IncompleteRead", "ReadError"}

_bar: ContextVar[Progress | None] = ContextVar("bar", default=None)


@contextmanager
def named_failures(file: Any, doing: str = "read") -> Iterator[None]:
    """Decompressors and network clients each have their own errors, and quote secret URLs."""
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        named = getattr(error, "filename", None) or hasattr(error, "advice")
        if named or isinstance(file, io.TextIOBase):  # which raises its own decoding errors
            raise
        causes = {type(each).__name__ for each in (error, error.__cause__)}
        reason = without_secrets(error, file)
        if causes & CUT_SHORT or reason == "File is not a zip file":
            raise EOFError(f"{name_of(file)} is cut short: {reason}") from None
        kind = type(error) if isinstance(error, FileNotFoundError | PermissionError) else OSError
        raise kind(f"{name_of(file)} cannot be {doing}: {reason}") from None


def wrapped(target: Any, mode: str, compression: str) -> IO[bytes]:
    """A URL or an open file, with any compression."""
    import smart_open.compression  # takes longer to import than NumPy does

    opener = smart_open.open if is_location(target) else smart_open.compression.compression_wrapper
    stream: IO[bytes] = opener(target, mode, compression=compression or "disable")
    return stream


class OpenFile:
    """An open file whose kind is known. It gives bytes, unless the user opened it as text."""

    def __init__(self, file: Any, stream: IO[Any], size: int = 0) -> None:
        self.file, self.name, self.stream = file, name_of(file), stream
        self.size = size  # of a local file that is read as it lies on disk, or else 0
        self.position, self._unread = 0, self._fetch(HEAD)
        while 0 < len(self._unread) < HEAD and (more := self._fetch(HEAD - len(self._unread))):
            self._unread += more
        self.is_text = isinstance(self._unread, str)
        self.head: bytes = self._unread.encode(errors="replace") if self.is_text else self._unread
        self.kind = kind_of(self.head)

    def _fetch(self, size: int) -> Any:
        with named_failures(self.file):
            return self.stream.read(size)

    def read(self, size: int = -1) -> Any:
        """Up to `size` bytes, or all. Only at the end are there none."""
        if size < 0:
            data, self._unread = self._unread + self._fetch(-1), self._unread[:0]
        else:
            data, self._unread = self._unread[:size] or self._fetch(size), self._unread[size:]
        self.position += len(data)
        if bar := _bar.get():
            bar.advance(len(data))
        return data

    def seek(self, position: int) -> None:
        self.position, self._unread = position, b""
        self.stream.seek(position)

    def unread(self, data: bytes) -> None:
        self.position, self._unread = self.position - len(data), data + self._unread

    def give_back(self) -> None:
        """Leave the user's own stream where reading ended, since more may follow in it."""
        with suppress(OSError, ValueError):  # the user may have closed it
            if self._unread and not self.is_text and can_be_read_again(self.stream):
                self.stream.seek(-len(self._unread), os.SEEK_CUR)

    def require(self, wanted: str, *kinds: Kind) -> None:
        if self.is_text and Kind.TEXT not in kinds:
            raise TypeError(f"{self.name} must be opened in binary mode")
        if self.kind not in kinds:
            raise wrong_kind(self.name, self.kind, wanted)


@contextmanager
def reading(file: File | Member) -> Iterator[OpenFile]:
    """Open a path, a URL or an open file. Of an archive, open its one file or that `Member`."""
    with ExitStack() as stack:
        yield _unpacked(file, stack)


def _unpacked(file: Any, stack: ExitStack) -> OpenFile:
    outer, member = file if isinstance(file, Member) else (file, None)
    source = opened(outer, stack)
    if source.kind not in (Kind.ZIP, Kind.TAR):
        if member is None:
            return source
        if source.kind is Kind.POINTER:
            source.require("an archive")
        raise ValueError(f"{source.name} is no archive, so it has no member {member!r}")
    with named_failures(outer):
        unpack = _from_zip if source.kind is Kind.ZIP else _from_tar
        member, stream = unpack(source, member, stack)
    return member_of(outer, member, stream, stack)


def member_of(archive: Any, name: str, stream: IO[bytes], stack: ExitStack) -> OpenFile:
    if compression := compression_of(name):
        with named_failures(archive):
            stream = stack.enter_context(wrapped(stream, "rb", compression))
    return OpenFile(Member(archive, name), stream)


def opened(file: Any, stack: ExitStack) -> OpenFile:
    """Unlike `reading`, this leaves an archive packed."""
    if isinstance(file, Member):
        return _unpacked(file, stack)
    if not is_location(file):
        if not hasattr(file, "read"):
            raise TypeError(f"expected a path, a URL or an open file, not {type(file).__name__}")
        source = OpenFile(file, file)
        stack.callback(source.give_back)
        return source
    path, compression = local_path(file), compression_of(file)
    with named_failures(file):
        target: Any = file if path is None else stack.enter_context(open(path, "rb"))  # noqa: SIM115
        if path is not None and compression and kind_of(target.peek(64)) is Kind.POINTER:
            raise wrong_kind(path, Kind.POINTER, "compressed")
        if path is None or compression:
            return OpenFile(file, stack.enter_context(wrapped(target, "rb", compression)))
    return OpenFile(file, target, os.path.getsize(path) if os.path.isfile(path) else 0)


def _from_zip(source: OpenFile, member: str | None, stack: ExitStack) -> tuple[str, IO[bytes]]:
    from fastw2v._files import archives

    return stack.enter_context(archives.in_zip(source.stream, source.name, member))


def _from_tar(source: OpenFile, member: str | None, stack: ExitStack) -> tuple[str, IO[bytes]]:
    from fastw2v._files import archives

    if member is None:  # a tar has no index, so it takes a pass to see what is in it
        names = [name for name, _ in archives.tar_files(source)]
        member = archives.only_member(source.name, names)
        if not can_be_read_again(source.file):
            raise archives.no_choice(f"{source.name}, which cannot be read twice,", names)
        if not is_location(source.file):
            source.seek(0)
        source = opened(source.file, stack)
    names = []
    for name, content in stack.enter_context(closing(archives.tar_files(source))):
        if name == member.removeprefix("./"):
            return name, content
        names.append(name)
    raise archives.no_choice(source.name, names, member)


def plain_size(file: Any) -> int:
    """The size of a local file that is neither compressed nor an archive, or else 0."""
    if regular_file(file) is None or compression_of(file):
        return 0
    with ExitStack() as stack:
        source = opened(file, stack)
        return 0 if source.kind in (Kind.ZIP, Kind.TAR) else source.size


@contextmanager
def watched_reading(
    label: str, files: Iterable[Any], progress: bool | None, shards: int = 1
) -> Iterator[None]:
    """Show a bar for the bytes that are read meanwhile, from one shard of these files."""
    sizes = list(map(plain_size, files))
    with Progress(label, "B", sum(sizes) // shards if all(sizes) else None, progress) as bar:
        bar.callback(_bar.set, _bar.get())
        _bar.set(bar)
        yield
