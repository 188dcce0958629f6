"""Between a FastText model's weights and the contents of fastText's `.bin` file."""

import logging
from typing import Any

import numpy as np

from fastw2v._corpus.subwords import Ngrams
from fastw2v._formats import facebook
from fastw2v._formats.facebook import Arguments, Contents
from fastw2v._types import Array
from fastw2v._weights.outputs import MAX_SOFTMAX
from fastw2v._weights.weights import Weights

logger = logging.getLogger("fastw2v.models.fasttext")

COPIED = ("window", "epochs", "min_count", "negative", "sample", "min_n", "max_n")
TREE_IN_DOUBT = "_tree_in_doubt"  # a model's attribute: the file did not say which tree it is for


def settings_of(contents: Contents) -> dict[str, Any]:
    arguments = contents.arguments
    settings = {name: getattr(arguments, name) for name in COPIED}
    if arguments.loss == facebook.SOFTMAX and len(contents.words) <= MAX_SOFTMAX:
        settings |= {"softmax": True, "negative": 0}
    elif arguments.loss != facebook.HS:
        settings["negative"] = max(arguments.negative, 1)
    sg, hs = arguments.model == facebook.SKIP_GRAM, arguments.loss == facebook.HS
    return settings | {"vector_size": arguments.dim, "sg": int(sg), "hs": int(hs)}


def fill(weights: Weights, contents: Contents, encoding: str) -> None:
    model, wv = weights.model, weights.model.wv
    keys = [word.decode(encoding, "backslashreplace") for word in contents.words]
    if len(set(keys)) < len(keys):
        raise ValueError("a word occurs twice in its dictionary")
    with weights.in_step(), np.errstate(all="ignore"):
        weights.set_words(keys, contents.counts.copy(), contents.arguments.sample)
        wv.encoding, wv.bucket = encoding, contents.arguments.bucket
        spellings = zip(keys, contents.words, strict=True)
        wv._raw_keys = {key: word for key, word in spellings if wv._spelling(key) != word}
        wv.vectors_vocab, wv.vectors_ngrams = contents.word_rows, contents.ngram_rows
        if not contents.versioned and (end := wv.key_to_index.get("</s>")) is not None:
            # It had n-grams then. Its own row takes them in, since it has none now.
            ngrams = Ngrams.of([b"</s>"], wv.min_n, wv.max_n, wv.bucket, None)
            rows = np.vstack([wv.vectors_vocab[end], wv.vectors_ngrams[ngrams.buckets]])
            wv.vectors_vocab[end] = rows.mean(0)
        wv.adjust_vectors()
        vars(model).update(corpus_total_words=contents.tokens, raw_vocab={})
        if contents.output_rows is not None:
            weights.outputs.fit()
            hs = contents.arguments.loss == facebook.HS
            vars(model).update(
                {"syn1" if hs else "syn1neg": contents.output_rows, TREE_IN_DOUBT: hs}
            )


def contents_of(weights: Weights, encoding: str, update_rate: int, word_ngrams: int) -> Contents:
    model, wv, settings = weights.model, weights.model.wv, weights.settings()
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
    with weights.in_step():
        weights.for_training()
    arguments = Arguments(
        dim=wv.vectors.shape[1],
        window=max(settings.sides),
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
    counts, tables = weights.counts(), (wv.vectors_vocab, wv.vectors_ngrams)
    tokens = model.corpus_total_words or int(counts.sum())
    outputs = _tree_weights(weights) if settings.hs else model.syn1neg
    return Contents(arguments, tokens, words, counts, *tables, outputs)


def _tree_weights(weights: Weights) -> Array | None:
    # The file has no tree: readers build one from the counts.
    if weights.outputs.has_tree(*weights.outputs.fresh_tree()):
        return weights.model.syn1[: len(weights.model.wv)]
    logger.warning("the tree no longer follows from the counts, so its weights are saved as zeros")
    return None
