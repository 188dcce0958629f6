"""Between a FastText model and the contents of fastText's `.bin` file."""

import logging
from typing import TYPE_CHECKING

import numpy as np

from fastw2v._corpus.subwords import Ngrams
from fastw2v._files.locations import name_of
from fastw2v._files.reading import watched_reading
from fastw2v._formats import facebook
from fastw2v._formats.facebook import Arguments, Contents, read_facebook, write_facebook
from fastw2v._training import tree
from fastw2v._training.plan import MAX_SOFTMAX
from fastw2v._types import Array, File

if TYPE_CHECKING:
    from fastw2v.models.fasttext import FastText

logger = logging.getLogger("fastw2v.models.fasttext")

COPIED = ("window", "epochs", "min_count", "negative", "sample", "min_n", "max_n")


def load(
    cls: "type[FastText]", file: File, encoding: str, trainable: bool, progress: bool | None
) -> "FastText":
    with watched_reading("Loading", [file], progress):
        contents = read_facebook(file, trainable)
    try:
        model = _model_for(cls, contents, encoding)
        if contents.output_rows is not None:
            model._fit_outputs()
            setattr(model, "syn1" if model.hs else "syn1neg", contents.output_rows)
            model._tree_in_doubt = bool(model.hs)
            model._realign()
    except ValueError as error:
        raise ValueError(f"{name_of(file)} is damaged: {error}") from error
    model.add_lifecycle_event("load_facebook_model", file=name_of(file))
    return model


def _model_for(cls: "type[FastText]", contents: Contents, encoding: str) -> "FastText":
    arguments = contents.arguments
    settings = {name: getattr(arguments, name) for name in COPIED}
    if arguments.loss == facebook.SOFTMAX and len(contents.words) <= MAX_SOFTMAX:
        settings |= {"softmax": True, "negative": 0}
    elif arguments.loss != facebook.HS:
        settings["negative"] = max(arguments.negative, 1)
    model = cls(
        vector_size=arguments.dim,
        sg=int(arguments.model == facebook.SKIP_GRAM),
        hs=int(arguments.loss == facebook.HS),
        **settings,
    )
    wv, keys = model.wv, [word.decode(encoding, "backslashreplace") for word in contents.words]
    model._set_words(keys)
    if len(wv.key_to_index) < len(keys):
        raise ValueError("a word occurs twice in its dictionary")
    wv.encoding, wv.bucket = encoding, arguments.bucket
    wv._raw_keys = {k: w for k, w in zip(keys, contents.words, strict=True) if wv._spelling(k) != w}
    wv.vectors_vocab, wv.vectors_ngrams = contents.word_rows, contents.ngram_rows
    with np.errstate(all="ignore"):
        if not contents.versioned and (end := wv.key_to_index.get("</s>")) is not None:
            # It had n-grams then. Its own row takes them in, since it has none now.
            rows = wv.vectors_ngrams[
                Ngrams.of([b"</s>"], wv.min_n, wv.max_n, wv.bucket, None).buckets
            ]
            wv.vectors_vocab[end] = (wv.vectors_vocab[end] + rows.sum(0)) / (len(rows) + 1)
        wv.adjust_vectors()
    wv.expandos["count"] = contents.counts.copy()
    model._set_sampling(model._word_counts(), arguments.sample)
    model.corpus_total_words, model.raw_vocab = contents.tokens, {}
    return model


def save(model: "FastText", file: File, encoding: str, update_rate: int, word_ngrams: int) -> None:
    wv, settings = model.wv, model._settings()
    if wv.vectors_ngrams is None:
        raise RuntimeError("the model has no weights yet; call build_vocab")
    words = list(map(wv._spelling, wv.index_to_key))
    for key, word in zip(wv.index_to_key, words, strict=True):
        if b"\0" in word:
            raise ValueError(f"the key {key!r} holds a zero byte, which ends a word in this format")
        if key not in wv._raw_keys and word.decode(encoding, "replace") != str(key):
            raise ValueError(
                f"{key!r} had its n-grams hashed as {word!r}, so in {encoding} fastText would give "
                f"it another vector. Save strings with encoding={wv.encoding!r}."
            )
    if len(set(words)) < len(words):
        raise ValueError("two keys are spelt alike, which this format cannot store; use save()")
    model._fit_outputs()
    wv._absorb_edits()
    arguments = Arguments(
        dim=wv.vectors.shape[1],
        window=settings.window,
        epochs=int(model.epochs),
        min_count=int(model.min_count or 0),
        negative=settings.negative,
        word_ngrams=word_ngrams,
        loss=facebook.HS if settings.hs else facebook.SOFTMAX if settings.softmax else facebook.NS,
        model=facebook.SKIP_GRAM if settings.sg else facebook.CBOW,
        bucket=wv.bucket,
        min_n=wv.min_n,
        max_n=wv.max_n if wv.bucket else 0,  # or fastText would divide by zero
        lr_update_rate=update_rate,
        sample=settings.sample,
    )
    counts, tables = model._word_counts(), (wv.vectors_vocab, wv.vectors_ngrams)
    tokens = model.corpus_total_words or int(counts.sum())
    write_facebook(file, Contents(arguments, tokens, words, counts, *tables, _outputs(model)))


def _outputs(model: "FastText") -> Array | None:
    if not model.hs:
        return model.syn1neg
    # The file has no tree: readers build one from the counts.
    if tree.same(model._flat_tree(), tree.flatten(*model._build_tree())):
        return model.syn1[: len(model.wv)]
    logger.warning("the tree no longer follows from the counts, so its weights are saved as zeros")
    return None
