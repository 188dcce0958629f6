"""From bytes to text. Byte-order marks and line ends are dealt with here, for every reader."""

import codecs
import io
from collections.abc import Callable, Iterator

from fastw2v._advice import Advice, advised
from fastw2v._files.kinds import HEAD, Kind, kind_of, wrong_kind
from fastw2v._files.locations import Member
from fastw2v._files.reading import OpenFile, reading
from fastw2v._text import count_lines
from fastw2v._types import File

BOM = "\ufeff"
BLOCK = 1 << 22
OTHER_ENCODING = Advice(
    "If the file is in another encoding, name it with encoding=.",
    "If the file is in another encoding, name it with --encoding.",
)


def undecodable(error: UnicodeDecodeError, place: str, advice: Advice) -> UnicodeDecodeError:
    error.reason += f" ({place})."
    return advised(error, advice)


def decoded(
    source: OpenFile,
    encoding: str,
    errors: str = "strict",
    has_keys: bool = False,
    block_size: Callable[[], int] = lambda: BLOCK,
) -> Iterator[str]:
    """Yield the text in blocks, with every line end as "\\n" and without byte-order marks.

    Files that were joined end to end have marks in the middle too. With `has_keys`, those marks and
    any CR in a file of LF lines stay, as they may belong to a key.
    """
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    translate = not (has_keys and b"\n" in source.head)
    newlines = io.IncrementalNewlineDecoder(None, translate)
    line, first = 1, True

    def cleaned(text: str, final: bool) -> str:
        text = newlines.decode(text.removeprefix(BOM) if first else text, final)
        return text if has_keys else text.replace(BOM, "")

    while True:
        data = source.read(block_size())
        try:
            text = data if source.is_text else decoder.decode(data, not data)
        except UnicodeDecodeError as error:
            before = cleaned(error.object[: error.start].decode(encoding, "replace"), True)
            lines, ended, _ = before.rpartition("\n")
            if ended:  # a reader that wants only the first lines never meets the error
                yield f"{lines}\n"
                line += count_lines(lines) + 1
            raise undecodable(error, f"{source.name}, line {line}", OTHER_ENCODING) from None
        if first and "\0" in text[:2]:  # UTF-16 without its mark can be valid UTF-8
            problem = f"{source.name}, line 1 starts with a zero byte."
            raise advised(UnicodeError(problem), OTHER_ENCODING)
        text, first = cleaned(text, not data), first and not text
        if text:
            line += count_lines(text)
            yield text
        if not data:
            return


def plain_text(
    source: OpenFile, encoding: str, errors: str = "strict", has_keys: bool = False
) -> Iterator[str]:
    """`decoded`, for a file that must be neither binary nor records."""
    # A line of two numbers, and then other scripts, can look like word2vec's binary format.
    source.require("plain text", Kind.OTHER, Kind.TEXT, Kind.BINARY)
    blocks = decoded(source, encoding, errors, has_keys)
    for first in blocks:
        if kind_of(first[:HEAD].encode(errors="replace")) is Kind.JSON:  # in UTF-16, say
            raise wrong_kind(source.name, Kind.JSON, "plain text")
        yield first
        yield from blocks


def text_blocks(
    file: File | Member, encoding: str, errors: str = "strict", has_keys: bool = False
) -> Iterator[str]:
    """Open a file of plain text, and yield it as `decoded` does."""
    with reading(file) as source:
        yield from plain_text(source, encoding, errors, has_keys)


def text_lines(
    file: File | Member, encoding: str, errors: str = "strict", has_keys: bool = False
) -> Iterator[tuple[int, str]]:
    """Yield the number and the text of each line that is not blank."""
    lines = "".join(text_blocks(file, encoding, errors, has_keys)).split("\n")
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())
