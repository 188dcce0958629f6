"""Train with word2vec.c's flags and defaults."""

from argparse import ArgumentParser, Namespace

import numpy as np

from fastw2v._corpus.shards import TextFiles
from fastw2v._files.writing import writing
from fastw2v._formats.counts import read_counts
from fastw2v._vectors.search import QUERY_BLOCK, best_of_each
from fastw2v.cli._corpora import corpus_files
from fastw2v.cli._models import check_outputs, rescuing
from fastw2v.models import KeyedVectors, Word2Vec

FLAGS = {
    "size": (100, "values in a vector"),
    "window": (5, "the furthest context word"),
    "sample": (1e-3, "thin out words more frequent than this share"),
    "hs": (0, "1 for hierarchical softmax"),
    "negative": (5, "noise words for each prediction"),
    "threads": (12, "threads"),
    "iter": (5, "passes over the corpus"),
    "min-count": (5, "drop rarer words"),
    "cbow": (1, "0 for skip-gram"),
    "binary": (0, "1 to write the binary format"),
    "classes": (0, "write each word's cluster among this many, instead of its vector"),
    "debug": (2, "below 2, show no progress"),
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-train", required=True, metavar="FILE", help="the corpus")
    add("-output", metavar="FILE", help="the vectors, whatever the suffix")
    add("-save-vocab", metavar="FILE", help="write each word and its count")
    add("-read-vocab", metavar="FILE", help="read those, instead of counting")
    add("-alpha", type=float, metavar="N", help="the rate (0.05 for CBOW, 0.025 for skip-gram)")
    for flag, (default, meaning) in FLAGS.items():
        text = f"{meaning} ({default})"
        add(f"-{flag}", type=type(default), default=default, metavar="N", help=text)
    add("--encoding", default="utf-8", help="of the corpus (utf-8)")
    add("--member", metavar="NAME", help="the file to read, if the corpus is an archive of several")
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    files = corpus_files([options.train], options.member)
    if not (options.output or options.save_vocab):
        raise ValueError("give -output or -save-vocab, or nothing would be written")
    check_outputs([options.output, options.save_vocab], [*files, options.read_vocab])
    model = _trained(options, TextFiles(files, options.encoding, 0, 1))
    with rescuing(model, options.output):
        _write(options, model.wv)


def _write(options: Namespace, wv: KeyedVectors) -> None:
    if options.save_vocab:
        _write_column(options.save_vocab, wv, wv.expandos["count"].tolist())
    if options.output and options.classes > 0:
        _write_column(options.output, wv, _clusters(wv, options.classes))
    elif options.output:
        wv.save_word2vec_format(options.output, binary=bool(options.binary))


def _trained(options: Namespace, corpus: TextFiles) -> Word2Vec:
    alpha = (0.05 if options.cbow else 0.025) if options.alpha is None else options.alpha
    model = Word2Vec(
        None if options.read_vocab or not options.output else corpus,
        vector_size=options.size,
        sg=int(not options.cbow),
        alpha=alpha,
        min_alpha=alpha * 1e-4,
        epochs=options.iter,
        workers=options.threads,
        progress=None if options.debug > 1 else False,
        **{
            name: getattr(options, name)
            for name in ("window", "sample", "hs", "negative", "min_count")
        },
    )
    if options.read_vocab:
        counts = {
            word.strip(" \t"): n for word, n in read_counts(options.read_vocab, options.encoding)
        }
        counts.pop("</s>", None)  # word2vec.c's line ends
        _, sentences = model.scan_vocab(corpus)  # those counts leave out the rare words
        model.build_vocab_from_freq(counts)
        if options.output:
            model.train(corpus, total_examples=sentences, epochs=model.epochs)
    elif not options.output:
        model.build_vocab(corpus)
    return model


def _write_column(path: str, wv: KeyedVectors, values: list[int]) -> None:
    with writing(path) as stream:
        stream.writelines(
            f"{k} {v}\n".encode() for k, v in zip(wv.index_to_key, values, strict=True)
        )


def _clusters(wv: KeyedVectors, count: int) -> list[int]:
    """Ten rounds of k-means by cosine, as in word2vec.c."""
    labels = [row % count for row in range(len(wv))]
    for _ in range(10):
        centres = np.zeros((min(count, len(wv)), wv.vector_size), np.float32)
        np.add.at(centres, labels, wv.vectors)
        blocks = np.split(wv.vectors, range(QUERY_BLOCK, len(wv), QUERY_BLOCK))
        labels = np.concatenate(
            [best_of_each(centres, each, 1).rows[:, 0] for each in blocks]
        ).tolist()
    return labels
