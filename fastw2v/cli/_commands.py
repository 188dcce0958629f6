"""The commands that read a model."""

import io
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

from fastw2v._checks import optional_module, whole_number
from fastw2v._corpus.tables import arrow
from fastw2v._files.locations import format_suffix, name_of, within
from fastw2v._files.text import text_blocks
from fastw2v._files.writing import writing
from fastw2v._formats.neighbours import write_neighbours
from fastw2v._formats.questions import holds_analogies
from fastw2v._progress import Progress
from fastw2v._types import Key
from fastw2v._vectors.candidates import in_use
from fastw2v._vectors.spelling import printable
from fastw2v._vectors.summary import describe
from fastw2v.cli import _models
from fastw2v.cli._train import SETTINGS
from fastw2v.models import Doc2Vec, KeyedVectors
from fastw2v.similarities import UsearchIndexer


def _print_row(*cells: object) -> None:
    print(*(f"{c:.4f}" if isinstance(c, float) else printable(c) for c in cells), sep="\t")


def _keys(wv: KeyedVectors, words: Iterable[str]) -> list[Key]:
    """Arguments are strings, but a model's keys may be numbers."""
    others = {str(key): key for key in wv.index_to_key if not isinstance(key, str)}
    return [word if word in wv.key_to_index else others.get(word, word) for word in words]


def similar(options: Namespace) -> None:
    """Print the words nearest to the sum of some words."""
    wv = _models.vectors_of(_models.load_given(options))
    positive, negative = _keys(wv, options.words), _keys(wv, options.negative)
    for word, score in wv.most_similar(
        positive, negative, topn=whole_number("--topn", options.topn, 1)
    ):
        _print_row(word, score)


def _similar_arguments(parser: ArgumentParser) -> None:
    _models.add_model_arguments(parser)
    add = parser.add_argument
    add("words", nargs="+", metavar="WORD")
    add("--negative", nargs="+", action="extend", default=[], metavar="WORD", help="subtract these")
    add("--topn", type=int, default=10, metavar="N", help="how many to print (10)")


def evaluate(options: Namespace) -> None:
    """Score a model on analogy questions or on rated word pairs."""
    wv = _models.vectors_of(_models.load_given(options))
    delimiter = options.delimiter.replace(r"\t", "\t")
    shared = {"restrict_vocab": options.restrict_vocab, "encoding": options.encoding}
    for file in (within(file, options.test_member) for file in options.files):
        text = io.StringIO("".join(text_blocks(file, options.encoding)))  # it may be a pipe
        text.name = file = name_of(file)
        if not holds_analogies(text.getvalue(), delimiter):
            pearson, spearman, unknown = wv.evaluate_word_pairs(text, delimiter, **shared)
            _print_row(file, "Pearson", float(pearson[0]))
            _print_row(file, "Spearman", float(spearman[0]))
            _print_row(file, "Unknown pairs", unknown / 100)
            continue
        sections = wv.evaluate_word_analogies(text, **shared)[1]
        for section in sections:
            right, wrong = len(section["correct"]), len(section["incorrect"])
            if asked := right + wrong:
                _print_row(file, section["section"], right / asked, f"{right}/{asked}")


def _evaluate_arguments(parser: ArgumentParser) -> None:
    _models.add_model_arguments(parser)
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="analogy questions, or rated pairs")
    add("--test-member", metavar="NAME", help="the file to read, if FILE is an archive of several")
    add("--restrict-vocab", type=int, default=300000, metavar="N", help="use the first N words")
    add("--delimiter", default="\t", help="between a pair's fields, if it is an unusual one")


def convert(options: Namespace) -> None:
    """Write a model in another format."""
    _models.format_of(options.output)
    _models.check_outputs([options.output], [options.model])
    model = _models.load_given(options)
    _models.save(_models.vectors_of(model) if options.vectors_only else model, options.output)


def _convert_arguments(parser: ArgumentParser) -> None:
    _models.add_model_arguments(parser)
    add = parser.add_argument
    add("output", metavar="OUT", help="its suffix picks the format")
    add("--vectors-only", action="store_true", help="leave out what only training needs")


def info(options: Namespace) -> None:
    """Describe a model."""
    model = _models.load_given(options)
    _print_row("class", type(model).__name__)
    for name, value in describe(model, [*SETTINGS, "corpus_count", "corpus_total_words"]).items():
        _print_row(name, value)


def nearest(options: Namespace) -> None:
    """Write the neighbours of every key to a Parquet file."""
    if format_suffix(options.output) != ".parquet":
        raise ValueError(f"{name_of(options.output)} must end in .parquet")
    arrow("parquet")  # if it is missing, say so before the search
    _models.check_outputs([options.output], [options.model])
    model, topn = _models.load_given(options), whole_number("--topn", options.topn, 1)
    wv = model.dv if isinstance(model, Doc2Vec) else _models.vectors_of(model)
    indexer = UsearchIndexer(wv) if options.approximate else None
    with Progress("Searching", "keys", len(wv), None) as bar:
        found = wv._nearest(wv.index_to_key, topn, None, indexer)
        write_neighbours(options.output, wv.index_to_key, found, in_use(wv), bar)


def _nearest_arguments(parser: ArgumentParser) -> None:
    _models.add_model_arguments(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="FILE", help="such as neighbours.parquet")
    add("--topn", type=int, default=10, metavar="N", help="for each key (10)")
    add("--approximate", action="store_true", help="use an index, which is faster for millions")


def plot(options: Namespace) -> None:
    """Draw a map of some words, or the loss curve."""
    optional_module("matplotlib", "plot").use("agg")
    if options.loss == bool(options.words or options.pair):
        raise ValueError("give either words and pairs to draw, or --loss")
    _models.check_outputs([options.output], [options.model])
    model = _models.load_given(options)
    if options.loss:
        if not hasattr(model, "plot_loss"):
            raise ValueError("this file has only vectors; a .model file from train has the loss")
        axes = model.plot_loss()
    else:
        wv = _models.vectors_of(model)
        pairs = [_keys(wv, pair) for pair in options.pair]
        axes = wv.plot(_keys(wv, options.words), options.neighbours, pairs)
    with writing(options.output) as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # already reported, with a remedy
        form = format_suffix(options.output)[1:] or "png"
        axes.figure.savefig(stream, format=form, dpi=150, bbox_inches="tight")
    optional_module("matplotlib.pyplot", "plot").close(axes.figure)


def _plot_arguments(parser: ArgumentParser) -> None:
    _models.add_model_arguments(parser)
    add = parser.add_argument
    add("words", nargs="*", metavar="WORD")
    add("-o", "--output", required=True, metavar="FILE", help="such as map.png, .svg or .pdf")
    add("--neighbours", type=int, default=0, metavar="N", help="add each word's N nearest")
    add("--pair", nargs=2, action="append", default=[], metavar="WORD", help="add an arrow")
    add("--loss", action="store_true", help="draw the loss of each epoch instead")


COMMANDS = {
    "similar": (similar, _similar_arguments),
    "nearest": (nearest, _nearest_arguments),
    "evaluate": (evaluate, _evaluate_arguments),
    "convert": (convert, _convert_arguments),
    "info": (info, _models.add_model_arguments),
    "plot": (plot, _plot_arguments),
}
