"""Turns the `.model` and `.kv` files of gensim 0.13.4 to 4.4 into our objects."""

import io
import pickle
import warnings
from tokenize import TokenError
from typing import Any, cast

import numpy as np

from fastw2v._arrays import grown
from fastw2v._files.kinds import Kind, wrong_kind
from fastw2v._files.locations import Member, is_location, name_of, sibling, within
from fastw2v._files.reading import OpenFile, reading
from fastw2v._formats.unpickler import ForeignObject, Record, plain, unpickle
from fastw2v._formats.values import MALFORMED, Rebuild
from fastw2v._types import Array, File

MODEL = "fastw2v.models.word2vec:Word2Vec"
VECTORS = "fastw2v.models.keyedvectors:KeyedVectors"
DOC2VEC = "fastw2v.models.doc2vec:Doc2Vec"
FASTTEXT = "fastw2v.models.fasttext:FastText"
FASTTEXT_VECTORS = "fastw2v.models.fasttext:FastTextKeyedVectors"
PHRASES = "fastw2v.models.phrases:Phrases"
FROZEN_PHRASES = "fastw2v.models.phrases:FrozenPhrases"
# Bookkeeping, caches, and objects that have no effect here or are made anew.
DROPPED = {
    *("__numpys", "__scipys", "__ignoreds", "__recursive_saveloads", "load", "hashfxn", "random"),
    *("cum_table", "norms", "vectors_norm", "callbacks", "model_trimmed_post_training"),
    *("buckets_word", "vectors_vocab_norm", "vectors_ngrams_norm", "load_fasttext_format"),
    *("syn0norm", "load_word2vec_format", "vectors_docs_norm"),
}
# The names from before gensim 3.3.
RENAMED = {"syn0": "vectors", "syn0_lockf": "vectors_lockf", "iter": "epochs"}


class OtherModel(Exception):
    pass


def load_gensim(source: OpenFile, mmap: Any, rebuild: Rebuild) -> Any:
    file, name, data = source.file, source.name, source.read()
    try:
        return _Importer(file, mmap, rebuild).convert(unpickle(data), "")
    except OtherModel as error:
        raise ValueError(
            f"{name} holds a {error} model, which fastw2v does not load. "
            "Open it in gensim 3.8, and save it again."
        ) from None
    except EOFError as error:
        raise EOFError(f"{name} is cut short: {error}") from error
    except (*MALFORMED, pickle.UnpicklingError) as error:
        if hasattr(error, "advice"):
            raise
        raise ValueError(f"{name} cannot be loaded as a gensim file: {error}") from error


class _Importer:
    def __init__(self, file: File | Member, mmap: Any, rebuild: Rebuild) -> None:
        self.file, self.mmap, self.rebuild = file, mmap, rebuild

    def convert(self, record: Any, stem: str) -> Any:
        state = self._attributes(record, stem)
        if "docvecs" in state and "trainables" not in state:
            raise OtherModel("Doc2Vec (from before gensim 3.3)")
        if "wv" in state and "window" in state:
            return self._model(state, stem)
        if "syn0_ngrams" in state or "ngrams" in state or {"vectors", "window"} <= state.keys():
            raise OtherModel("FastText (from before gensim 3.8) or Word2Vec (before 0.13.4)")
        if "phrasegrams" in state or {"vocab", "threshold"} <= state.keys():
            return _phrases(state, self.rebuild)
        if "bucket" in state or "vectors_ngrams" in state:
            return self._subword_vectors(state)
        if "index_to_key" in state or "index2word" in state:
            return self._vectors(state)
        raise ValueError(f"it holds a {record.origin}, not word vectors")

    def _attributes(self, record: Any, stem: str) -> dict[str, Any]:
        if not isinstance(record, Record) or not isinstance(record.state, dict):
            raise ValueError(f"it holds a {type(record).__name__}, not word vectors")
        state = {name: value for name, value in record.state.items() if name not in DROPPED}
        for name in record.state.get("__numpys", ()):
            if not name.isidentifier():
                raise ValueError(f"{name!r} cannot name a side file")
            if name not in DROPPED:
                state[name] = self._side_file(f"{stem}.{name}")
        return {
            RENAMED.get(name, name): v
            for name, v in state.items()
            if RENAMED.get(name) not in state
        }

    def _side_file(self, stem: str) -> Array:
        if not (is_location(self.file) or isinstance(self.file, Member)):
            raise ValueError("its arrays are in side files, so it must be loaded by its path")
        own = self.file.name if isinstance(self.file, Member) else name_of(self.file)
        packed = own.endswith((".gz", ".bz2"))
        file = sibling(self.file, f"{stem}.{'npz' if packed else 'npy'}")
        with reading(within(file, "val.npy" if packed else None)) as source:
            if source.kind is Kind.POINTER:
                raise wrong_kind(source.name, source.kind, "an array")
            try:
                if not source.head.startswith(b"\x93NUMPY"):
                    raise ValueError("it is not in NumPy's format")
                if not source.size:
                    return cast(Array, np.load(io.BytesIO(source.read())))
                # Mapping compares the header with the file's size before anything is allocated.
                mapped = np.load(source.stream.name, self.mmap or "r")
                return cast(Array, mapped if self.mmap else np.load(source.stream.name))
            except (*MALFORMED, EOFError, SyntaxError, TokenError) as error:
                raise ValueError(f"its side file {source.name} is damaged ({error})") from error

    def _model(self, state: dict[str, Any], stem: str) -> Any:
        wv = self.convert(state.pop("wv"), f"{stem}.wv")
        for part in ("vocabulary", "trainables"):  # gensim 3
            if part in state:
                state = self._attributes(state.pop(part), f"{stem}.{part}") | state
        for name in "vectors_lockf", "vectors_vocab_lockf", "vectors_ngrams_lockf":
            if state.get(name) is not None:
                locks = plain(state.pop(name))  # those of gensim 3's FastText are whole matrices
                vars(wv)[name] = locks if np.ndim(locks) < 2 else locks.ravel()[: len(locks)].copy()
        dv = self._documents(state, stem)
        state = _plain_attributes(state)
        if state.get("syn1neg") is not None:  # gensim's add_vectors leaves it short
            state["syn1neg"] = grown(state["syn1neg"], len(vars(wv)["index_to_key"]))
        state["random"] = np.random.RandomState(state.get("seed"))
        if dv is not None:
            return self.rebuild([DOC2VEC], state | {"wv": wv, "dv": dv})
        return self.rebuild([FASTTEXT if "bucket" in vars(wv) else MODEL], state | {"wv": wv})

    def _documents(self, model: dict[str, Any], stem: str) -> Any:
        """Take a Doc2Vec model's tags out of its attributes; None for another model."""
        if "dv" in model:
            state = self._attributes(model.pop("dv"), f"{stem}.dv")
        elif "docvecs" in model:  # gensim 3
            state = _numbered_tags(self._attributes(model.pop("docvecs"), f"{stem}.docvecs"))
            state["vectors_lockf"] = model.pop("vectors_docs_lockf", np.ones(1, np.float32))
        else:
            return None
        return self._vectors(state)

    def _subword_vectors(self, state: dict[str, Any]) -> Any:
        if state.get("compatible_hash") is not True or state.pop("hash2index", None):
            raise OtherModel("FastText (from before gensim 3.8, or with its old hash)")
        # gensim 4 leaves the vectors out.
        state["vectors"] = np.zeros((0, state["vector_size"]), np.float32)
        wv: Any = self._vectors(state, FASTTEXT_VECTORS)
        if wv.vectors_ngrams is not None:
            wv.adjust_vectors()
        return wv

    def _vectors(self, state: dict[str, Any], kind: str = VECTORS) -> Any:
        if "vectors" not in state:
            raise ValueError("its vectors were left out, or it is from before gensim 0.13.4")
        if "index2word" in state:  # gensim 3
            keys, vocab = state.pop("index2word"), state.pop("vocab")
            state["index_to_key"] = keys
            state["expandos"] = _expandos([plain(vocab[key].state) for key in keys])
        keys = plain(state.pop("index_to_key"))
        expandos = _plain_attributes(state.pop("expandos", {}))
        state = _plain_attributes(state)
        state["expandos"] = {attr: grown(values, len(keys)) for attr, values in expandos.items()}
        rows, size = state["vectors"].shape
        if rows not in (0, len(keys)):
            raise ValueError(f"it has {len(keys)} keys for {rows} vectors")
        return self.rebuild([kind], state | {"index_to_key": list(keys), "vector_size": size})


def _numbered_tags(state: dict[str, Any]) -> dict[str, Any]:
    """gensim 3's document vectors in the layout of gensim 4."""
    first, names = plain(state["max_rawint"]) + 1, plain(state["offset2doctag"])
    if first + len(names) != len(vectors := plain(state["vectors_docs"])):
        raise ValueError(f"it has {first + len(names)} tags for {len(vectors)} vectors")
    tags = {plain(name): plain(tag.arguments) for name, tag in state["doctags"].items()}
    counts = np.array([(0, 0)] * first + [tags[name][1:] for name in names], np.int64)
    expandos = (
        {"word_count": counts[:, 0].copy(), "doc_count": counts[:, 1].copy()} if names else {}
    )
    return {
        "vectors": vectors,
        "index_to_key": [*range(first), *names],
        "key_to_index": {name: first + at for at, name in enumerate(names)},
        "expandos": expandos,
    }


def _phrases(state: dict[str, Any], rebuild: Rebuild) -> Any:
    scoring = state.pop("scoring", "default")
    if not isinstance(scoring, str):
        module, _, name = scoring.origin.rpartition(".")
        scoring = f"{module.replace('gensim.', 'fastw2v.', 1)}:{name}"
    state = {"corpus_word_count": 0} | _plain_attributes(state) | {"scoring": scoring}
    if isinstance(delimiter := state["delimiter"], bytes):  # gensim 3
        state["delimiter"] = delimiter.decode()
        state["connector_words"] = frozenset(w.decode() for w in state.pop("common_terms", ()))
        if "vocab" in state:
            state["vocab"] = {key.decode(): count for key, count in state["vocab"].items()}
        else:  # the score may come after a count
            scores = state["phrasegrams"].items()
            state["phrasegrams"] = {delimiter.join(k).decode(): np.ravel(v)[-1] for k, v in scores}
    return rebuild([PHRASES if "vocab" in state else FROZEN_PHRASES], state)


def _expandos(words: list[dict[str, Any]]) -> dict[str, Array]:
    def column(name: str) -> Array:
        return np.fromiter((word.get(name) for word in words), object, len(words))

    expandos = {"count": np.array([word.get("count") or 0 for word in words], np.int64)}
    if all("sample_int" in word for word in words):
        # 2 ** 32 means "always keep", and would wrap to "never".
        expandos["sample_int"] = column("sample_int").clip(0, 2**32 - 1).astype(np.uint32)
    if any("code" in word for word in words):
        expandos.update(code=column("code"), point=column("point"))
    return expandos


def _plain_attributes(state: dict[str, Any]) -> dict[str, Any]:
    kept = {}
    for name, value in state.items():
        try:
            kept[name] = plain(value)
        except ForeignObject as error:
            warnings.warn(f"left out {name}: {error}", stacklevel=2)
    return kept
