"""From the arguments of `fastw2v train` to a corpus."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import Any

from fastw2v._corpus.sessions import Sessions
from fastw2v._corpus.shards import TextFiles
from fastw2v._corpus.sources import Dealt, Source, as_source
from fastw2v._corpus.texts import TOKENIZERS, Texts
from fastw2v._files.locations import format_suffix, name_of, sibling, within
from fastw2v._files.walking import Files, files_of
from fastw2v._training.cluster import Cluster
from fastw2v.models import Phrases

READING = ("tokenize", "field", "phrases", "by", "item", "order", "gap")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus", nargs="+", metavar="CORPUS", help="a file, folder, pattern or URL; - for stdin")
    add("--encoding", default="utf-8", help="of the corpus (default: utf-8)")
    add("--member", metavar="NAME", help="read only this file of an archive")
    add = parser.add_argument_group("text, with a sentence a line or row").add_argument
    add("--tokenize", choices=TOKENIZERS, help="default: words with --field, else whitespace")
    add("--field", metavar="NAME", help="the column of text in CSV, TSV, JSON Lines or Parquet")
    add("--phrases", action="store_true", help="join phrases first, and save them as OUT.phrases")
    add = parser.add_argument_group("a table of events").add_argument
    add("--by", action="append", metavar="NAME", help="a column that tells sessions apart")
    add("--item", metavar="NAME", help="the column of items")
    add("--order", metavar="NAME", help="the column to sort each session by")
    add("--gap", metavar="TIME", help="start a new session after a longer pause, such as 30min")


def corpus_files(names: list[str], member: str | None) -> Files:
    files = files_of(sys.stdin.buffer if name == "-" else name for name in names)
    return Files(within(file, member) for file in files)


def phrases_file(options: Namespace) -> Any:
    return sibling(options.output, ".phrases")


def _sessions(options: Namespace, files: Files) -> Sessions:
    if not (options.by and options.item):
        raise ValueError("a table of events needs both --by and --item")
    if options.tokenize or options.field or options.phrases:
        raise ValueError("--tokenize, --field and --phrases are for text, not for --by and --item")
    gap = options.gap
    with suppress(TypeError, ValueError):
        gap = float(gap)
    return Sessions(files, options.by, options.item, options.order, gap, encoding=options.encoding)


def corpus_of(options: Namespace, files: Files, cluster: Cluster) -> Any:
    """This rank's part."""
    cluster.agree({f"--{name}": getattr(options, name) for name in READING})
    is_plain = options.tokenize in (None, "whitespace") and options.field is None
    if not options.tokenize and any(format_suffix(name_of(file)) == ".csv" for file in files):
        is_plain = False  # and `Texts` asks for the column
    corpus: Source
    if options.by or options.item or options.order or options.gap:
        corpus = _sessions(options, files)
    elif not is_plain:
        corpus = Texts(files, options.field, options.tokenize or "words", options.encoding)
    elif options.phrases:
        corpus = as_source(TextFiles(files, options.encoding, 0, 1))
    else:
        return TextFiles(files, options.encoding, cluster.rank, cluster.size)
    if options.phrases:
        if corpus.is_one_shot():
            raise ValueError("--phrases reads the corpus twice, so that cannot be a pipe")
        phrases = Phrases(corpus, progress=False if cluster.rank else options.progress).freeze()
        if cluster.rank == 0:
            phrases.save(phrases_file(options))
        corpus = phrases[corpus]
    return Dealt(corpus, cluster.rank, cluster.size) if cluster.size > 1 else corpus
