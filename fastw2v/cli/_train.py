"""`fastw2v train`."""

import inspect
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable
from typing import Any

from fastw2v._checks import given, optional_module
from fastw2v._training.cluster import Cluster
from fastw2v.cli import _corpora, _models
from fastw2v.models import Doc2Vec, FastText, FastTextKeyedVectors, GloVe, Word2Vec
from fastw2v.models.callbacks import EarlyStopping

# Each model's class, then any whose arguments it also takes.
MODELS: dict[str, tuple[Any, ...]] = {
    "word2vec": (Word2Vec,),
    "fasttext": (FastText, Word2Vec),
    "doc2vec": (Doc2Vec,),
    "glove": (GloVe,),
}


def epochs(text: str) -> int | str:
    return text if text == "auto" else int(text)


def window(text: str) -> int | tuple[int, ...]:
    return tuple(map(int, text.split(","))) if "," in text else int(text)


SETTINGS: dict[str, tuple[Callable[[str], Any], str]] = {
    "vector_size": (int, "values in a vector"),
    "window": (window, "the furthest context word, or BEFORE,AFTER for each side"),
    "min_count": (int, "drop rarer words"),
    "epochs": (epochs, "passes over the corpus, or auto to pick them from its size"),
    "alpha": (float, "the learning rate"),
    "min_alpha": (float, "the rate at the end"),
    "seed": (int, "with one worker, it fixes the result"),
    "sg": (int, "1 for skip-gram, 0 for CBOW"),
    "hs": (int, "1 for hierarchical softmax"),
    "negative": (int, "noise words for each prediction"),
    "softmax": (int, "1 for the exact softmax"),
    "ns_exponent": (float, "noise words are drawn by their count to this power"),
    "sample": (float, "thin out words more frequent than this share"),
    "cbow_mean": (int, "1 to average the context, 0 to sum it"),
    "shrink_windows": (int, "0 to always use the whole window"),
    "max_vocab_size": (int, "the most words held while counting"),
    "max_final_vocab": (int, "the most words kept"),
    "sorted_vocab": (int, "0 to keep words in the order first seen"),
    "null_word": (int, "1 to add the key \\0"),
    "batch_words": (int, "the fewest tokens handed to a thread"),
    "compute_loss": (int, "1 to measure the loss on every word"),
    "min_n": (int, "the shortest n-gram"),
    "max_n": (int, "the longest n-gram"),
    "bucket": (int, "rows for n-grams"),
    "concat": (int, "1 to join the context end to end, so that its order counts"),
    "dm": (int, "1 for DM, 0 for DBOW"),
    "dbow_words": (int, "1 to train word vectors too in DBOW"),
    "dm_concat": (int, "1 to join the inputs of DM end to end"),
    "x_max": (float, "the count from which a pair has its full weight"),
    "memory": (float, "gigabytes for the counts"),
}


def _defaults(model: str) -> dict[str, Any]:
    signatures = map(inspect.signature, reversed(MODELS[model]))
    return {name: p.default for each in signatures for name, p in each.parameters.items()}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="OUT", help=_models.SUFFIXES)
    add("--model", choices=MODELS, help="default: that of --pretrained, or word2vec")
    _corpora.add_arguments(parser)
    add("--workers", type=int, metavar="N", help="threads (default: all cores)")
    add("--deterministic", action="store_true", help="repeat exactly; by default on 4 workers")
    add("--pretrained", metavar="MODEL", help="start from these vectors")
    add("--freeze", action="store_true", help="and leave them as they are")
    add("--checkpoint", metavar="FILE", help="save here after each epoch")
    add("--resume", action="store_true", help="go on from the checkpoint, if it exists")
    add("--patience", type=int, metavar="N", help="stop after N epochs without a lower loss")
    add("--mpi", action="store_true", help="train one model on all ranks of mpiexec")
    add("--progress", action=BooleanOptionalAction, help="default: for long jobs in a terminal")
    add("-v", "--verbose", action="store_true", help="log each step")
    group = parser.add_argument_group("settings, with each model's default")
    defaults = {model: _defaults(model) for model in MODELS}
    for name, (kind, meaning) in SETTINGS.items():
        values = {model: each[name] for model, each in defaults.items() if name in each}
        shown = ", ".join(f"{model} {value}" for model, value in values.items())
        if len(values) == len(MODELS) and len(set(values.values())) == 1:
            shown = str(values["word2vec"])
        group.add_argument(_flag(name), type=kind, metavar="N", help=f"{meaning} ({shown})")
    parser.epilog = "It also takes word2vec.c's flags: see `fastw2v train -train FILE --help`."


def _settings(options: Namespace) -> dict[str, Any]:
    chosen = given(**{name: getattr(options, name) for name in SETTINGS})
    for name in sorted(chosen.keys() - _defaults(options.model)):
        raise ValueError(f"{_flag(name)} does not apply to --model {options.model}")
    if options.freeze and not options.pretrained:
        raise ValueError("--freeze needs --pretrained")
    if options.resume and not options.checkpoint:
        raise ValueError("--resume needs --checkpoint")
    if options.mpi and (options.model in ("glove", "doc2vec") or "-" in options.corpus):
        raise ValueError("--mpi cannot be used with --model glove or doc2vec, or standard input")
    if options.deterministic and options.model != "glove":  # which always is
        chosen["deterministic"] = True
    if options.workers is None:  # a repeatable result must not depend on the machine
        options.workers = (1 if options.mpi else 4) if options.deterministic else -1
    if options.verbose and options.progress is None:  # the log reports progress too
        options.progress = False
    callbacks = [] if options.patience is None else [EarlyStopping(options.patience)]
    copied = "workers", "progress", "checkpoint", "resume"
    return chosen | {name: getattr(options, name) for name in copied} | {"callbacks": callbacks}


def _kind_of(start: Any) -> str:
    if isinstance(_models.vectors_of(start), FastTextKeyedVectors):
        return "fasttext"
    return next((name for name, (cls, *_) in MODELS.items() if type(start) is cls), "word2vec")


def run(options: Namespace) -> None:
    """Train a model on text, or on a table of events."""
    comm = optional_module("mpi4py.MPI", "mpi").COMM_WORLD if options.mpi else None
    with (cluster := Cluster(comm)).all_or_none():
        form, files = (
            _models.format_of(options.output),
            _corpora.corpus_files(options.corpus, options.member),
        )
        start = _models.load(options.pretrained) if options.pretrained else None
        options.model = options.model or _kind_of(start)
        settings, cls = _settings(options) | given(comm=comm), MODELS[options.model][0]
        if options.null_word and cls is FastText and form == "binary":
            raise ValueError("Facebook's format cannot hold the key that --null-word adds")
        if cls is Doc2Vec and form != "native":
            raise ValueError("only a .model file holds the documents' vectors and the words'")
        if cluster.rank == 0:
            outputs = (
                options.output,
                options.checkpoint,
                options.phrases and _corpora.phrases_file(options),
            )
            _models.check_outputs(outputs, [*files, options.pretrained])
        corpus = _corpora.corpus_of(options, files, cluster)
        if start is not None:
            model = cls.from_pretrained(start, corpus, freeze=options.freeze, **settings)
        else:
            model = cls(corpus, **settings)
        if cluster.rank == 0:
            with _models.rescuing(model, options.output):
                _models.save(model, options.output)
            if (done := len(model.loss_history)) < model.epochs:
                print(f"fastw2v: stopped after {done} of {model.epochs} epochs", file=sys.stderr)


COMMAND = run, add_arguments
