"""Raw text as a corpus, from files, tables and columns."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from itertools import chain
from typing import Any
from unicodedata import normalize

from fastw2v._advice import Advice, advised
from fastw2v._corpus import tables
from fastw2v._corpus.batches import Encoded, grouper, token_lists
from fastw2v._corpus.lexicons import Convert, as_objects
from fastw2v._corpus.readers import MAX_WORDS_IN_BATCH, split_lines, whole_sentences
from fastw2v._corpus.sources import Source
from fastw2v._corpus.tokenizers import segment_chinese, simple_preprocess
from fastw2v._files.locations import Member, can_be_read_again, format_suffix, version_of
from fastw2v._files.reading import OpenFile
from fastw2v._files.text import BLOCK, plain_text
from fastw2v._files.walking import Files, each_file, files_of, is_file
from fastw2v._inputs import is_missing, is_table, plain, token_list
from fastw2v._text import only_words
from fastw2v._types import Key

logger = logging.getLogger("fastw2v.models.word2vec")

Tokenizer = Callable[[str], Iterable[Key]]

FUNCTIONS: dict[str, Tokenizer] = {"simple": simple_preprocess, "jieba": segment_chinese}
TOKENIZERS = ("words", "whitespace", *FUNCTIONS)
GROUP = 1 << 10  # texts that are handled at once
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u4e00-\u9fff]{12,}")


class Texts(Source):
    """Raw text as a corpus for any model, and for `Phrases`. It is streamed on each pass.

    Each line of a plain file, or each row of a table, is one text and gives one sentence. Missing
    values are skipped and counted. Where a result has a row for each text, as in `Doc2Vec` and
    `get_mean_vectors`, a missing or empty text keeps its row.

    Parameters
    ----------
    source : path, URL, open file, table, or collection of strings
        A file may be compressed. A folder tree, a pattern such as `"news/*.txt"` or an archive
        stands for its files, except for hidden ones. A list of strings holds the texts themselves,
        as does a Series, an Arrow column or a Hugging Face dataset. A list of `Path` objects
        names files.
    field : str, optional
        The column that holds the text, in CSV, TSV, JSON Lines, Parquet, a table or a dataset.
        Files and tables need the extra `tables`.
    tokenize : {"words", "whitespace", "simple", "jieba"} or callable
        "words" lower-cases, composes (NFC) and finds the words of any script that has spaces.
        "whitespace" only splits. "simple" is `utils.simple_preprocess`, and "jieba" segments
        Chinese. A function gets one text, and returns its tokens.
    encoding : str
        That of the files.

    Attributes
    ----------
    missing : int
        How many values the latest pass skipped.

    Examples
    --------
    >>> list(Texts(["The king's men.", None, "हिन्दी भाषा"]))
    [['the', "king's", 'men'], ['हिन्दी', 'भाषा']]
    """

    def __init__(
        self,
        source: Any,
        field: str | None = None,
        tokenize: str | Tokenizer = "words",
        encoding: str = "utf-8",
    ) -> None:
        if not (callable(tokenize) or tokenize in TOKENIZERS):
            raise ValueError(
                f"tokenize must be a function or one of {TOKENIZERS}, not {tokenize!r}"
            )
        self.source, self.field, self.tokenize, self.encoding = source, field, tokenize, encoding
        self._missing, self._keeps_rows = [0], False  # a list, which `by_row` then shares
        self._files = files_of(_named_files(source))
        if isinstance(source, Mapping) or not (
            self._files or hasattr(source, "__iter__") or is_table(source)
        ):
            raise TypeError(
                f"source must be a file or a collection of texts, not {type(source).__name__}. Of "
                "a dict of splits or columns, choose one, such as source['train']."
            )

    @property
    def missing(self) -> int:
        return self._missing[0]

    def __iter__(self) -> Iterator[list[Key]]:
        return token_lists(self.runs(as_objects))

    def runs(self, convert: Convert, workers: int = 1) -> Iterator[Encoded]:
        function = FUNCTIONS.get(self.tokenize) if isinstance(self.tokenize, str) else self.tokenize
        if function is None:
            lines = split_lines(self._blocks(), convert, workers)
        else:
            texts = chain.from_iterable(self._strings())
            tokens = (token_list(function(t), "tokenize's result") if t else () for t in texts)
            lines = Source(tokens).runs(convert)
        return whole_sentences(lines, None if self._keeps_rows else MAX_WORDS_IN_BATCH)

    def _blocks(self) -> Iterator[str]:
        """A line for each text, whose words lie between spaces."""
        for number, texts in enumerate(self._strings()):
            block = "\n".join([text.replace("\n", " ") for text in texts]) + "\n"
            if self.tokenize == "words":
                block = normalize("NFC", only_words(block.lower()))
            if not number and 4 * sum(map(len, UNSPACED.findall(start := block[:5000]))) > len(
                start
            ):
                logger.warning(
                    "this text has no spaces between its words, so whole clauses become tokens. "
                    'For Chinese, pass tokenize="jieba"; for another script, a function.'
                )
            yield block

    def _strings(self) -> Iterator[list[str]]:
        """Groups of texts, in which a missing one is empty."""
        self._missing[0] = 0
        for group in filter(None, self._groups()):
            yield group if set(map(type, group)) == {str} else list(map(self._checked, group))
        if self.missing:
            logger.warning("skipped %d missing texts", self.missing)

    def _checked(self, value: Any) -> str:
        if isinstance(value := plain(value), str):
            return str(value)
        if not is_missing(value):
            remedy = "Name its text with field=." if isinstance(value, Mapping) else "Convert it."
            raise TypeError(f"a text must be a string, not {repr(value)[:60]}. {remedy}")
        self._missing[0] += 1
        return ""

    def _groups(self) -> Iterator[list[Any]]:
        source, field = self.source, self.field
        if self._files:
            yield from chain.from_iterable(map(self._of_file, each_file(self._files)))
        elif hasattr(source, "select_columns") and hasattr(source, "iter"):  # Hugging Face's
            tables.check_columns("the dataset", source.column_names or [field], [field])
            batches = source.select_columns([field]).with_format(None).iter(GROUP)
            yield from (batch[field] for batch in batches)
        elif is_table(source):
            yield from _listed(tables.from_memory(source, [field]))
        elif type(source).__module__.startswith("pyarrow"):
            yield from _listed([[source]])
        elif field is None:
            yield from grouper(source, GROUP)
        else:
            yield from grouper((_value(record, field) for record in source), GROUP)

    def _of_file(self, file: OpenFile) -> Iterator[list[Any]]:
        if self.field is not None:
            return _listed(tables.from_file(file, [self.field], self.encoding))
        name = file.file.name if isinstance(file.file, Member) else file.name
        if format_suffix(name) in (".csv", ".tsv"):
            advice = Advice(
                "Name the column with field=, or to take whole lines use LineSentence.",
                "Name the column with --field, or to take whole lines use --tokenize whitespace.",
            )
            raise advised(ValueError(f"{file.name} is a table, and not all of it is text."), advice)
        return self._lines(plain_text(file, self.encoding))

    def _lines(self, blocks: Iterable[str]) -> Iterator[list[str]]:
        unfinished = ""
        for block in blocks:
            *lines, unfinished = (unfinished + block).split("\n")
            if len(unfinished) > BLOCK and not self._keeps_rows:  # it is to be cut in any case
                cut = unfinished.rfind(" ") + 1 or len(unfinished)
                lines, unfinished = [*lines, unfinished[:cut]], unfinished[cut:]
            yield lines
        yield [unfinished] if unfinished else []

    def by_row(self) -> Source:
        (whole := copy(self))._keeps_rows = True
        return whole

    def is_one_shot(self) -> bool:
        if self._files:
            return not all(map(can_be_read_again, self._files))
        return isinstance(self.source, Iterator) or hasattr(self.source, "read_next_batch")

    def is_replayable(self) -> bool:
        return True

    def stamp(self) -> object:
        settings = self.field, self.tokenize, self.encoding
        return (settings, list(map(version_of, self._files))) if self._files else None

    def files(self) -> list[Any]:
        return self._files

    def total(self) -> int | None:
        return len(self.source) if not self._files and hasattr(self.source, "__len__") else None


def _named_files(source: Any) -> list[Any]:
    if is_file(source):
        return [source]
    first = source[0] if isinstance(source, list | tuple) and source else None
    return source if isinstance(source, Files) or isinstance(first, os.PathLike) else []


def _listed(batches: Iterable[list[Any]]) -> Iterator[list[Any]]:
    for (column,) in batches:
        yield from (column[at : at + GROUP].to_pylist() for at in range(0, len(column), GROUP))


def _value(record: Any, field: str) -> Any:
    if not isinstance(record, Mapping):
        raise TypeError(f"field= is for tables and records, and this is {repr(record)[:60]}")
    tables.check_columns("a record", record, [field])
    return record[field]
