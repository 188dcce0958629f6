"""Repeated tokens are everyday data, and no shortcut of the engine may overshoot on them."""

import functools

import numpy as np
import pytest
from reference import Reference, errors_of
from support import DOCUMENT_MODES, MODES, built, separation, small, train

from fastw2v import Doc2Vec, FastText, Pairs, Word2Vec
from fastw2v._training.plan import SETTLING, noise_weights
from fastw2v.models import TaggedDocument

PAIRS = 40_000  # that the reference trains for one case, at the most


def largest_norm(rows):
    return np.linalg.norm(rows, axis=1).max()


def norms(model):
    outputs = [getattr(model, name) for name in ("syn1", "syn1neg") if hasattr(model, name)]
    return np.array([largest_norm(model.wv.vectors), largest_norm(np.vstack(outputs))])


def sequential_norms(model, sentences, rng):
    """The same for plain word2vec, in which every step sees all earlier ones."""
    wv, words = model.wv, len(model.wv)
    inputs, rows = wv.vectors.astype(float), [np.array([word]) for word in range(words)]
    if isinstance(model, FastText):
        inputs = np.vstack([wv.vectors_vocab, wv.vectors_ngrams], dtype=float)
        rows = [np.append(word, words + ngrams) for word, ngrams in enumerate(wv.buckets_word)]
    outputs = np.zeros((2 * words, model.vector_size))  # for the words, then the tree's nodes
    noise = iter(rng.choice(words, (PAIRS, 5), p=noise_weights(wv.expandos["count"], 0.75)))

    def step(context, word, alpha):
        targets, labels = [], []
        if model.hs:
            targets += list(words + wv.expandos["point"][word])
            labels += list(1 - wv.expandos["code"][word])
        if model.negative:
            others = [other for other in next(noise) if other != word]
            targets, labels = [*targets, word, *others], [*labels, 1, *[0] * len(others)]
        used = np.concatenate([rows[other] for other in context])
        pooled = model.sg or model.cbow_mean
        hidden = inputs[used].sum(0) / (len(used) if pooled else 1)
        steps = alpha * errors_of(outputs[targets] @ hidden, np.array(labels))
        np.add.at(inputs, used, steps @ outputs[targets] / (1 if pooled else len(used)))
        np.add.at(outputs, targets, np.outer(steps, hidden))

    for done, sentence in enumerate(sentences):
        alpha = model.alpha * (1 - done / len(sentences))
        ids = [wv.key_to_index[token] for token in sentence]
        for at, word in enumerate(ids):
            reach = rng.integers(1, model.window + 1)
            context = ids[max(at - reach, 0) : at] + ids[at + 1 : at + 1 + reach]
            for part in ([other] for other in context) if model.sg else filter(None, [context]):
                step(part, word, alpha)
    vectors = np.array([inputs[own].mean(0) for own in rows])
    return np.array([largest_norm(vectors), largest_norm(outputs)])


def repetitive(kind, tokens, rng):
    """Sentences of 100 tokens: runs of one, short cycles, or one dominant among few others."""
    groups = rng.integers(6, size=tokens // 100)
    if kind == "runs":
        ids = [[group] * 100 for group in groups]
    elif kind == "cycles":
        ids = [[10 * group + at % (2 + group % 3) for at in range(100)] for group in groups]
    else:
        ids = [
            np.where(rng.random(100) < 0.7, 99, 10 * g + rng.integers(9, size=100)) for g in groups
        ]
    # As noise words, these make the others grow.
    rare = np.arange(100, 700).reshape(-1, 1)
    parts = zip(ids, np.array_split(rare, len(ids)), strict=True)
    ids = [sentence for first, more in parts for sentence in (first, *more)]
    return [[f"{id:02}{id:02}" for id in sentence] for sentence in ids]


@functools.cache
def case(cls, mode, kind, wide):
    rng = np.random.default_rng([*f"{mode} {kind}".encode(), wide])
    window = 50 if wide else int(rng.integers(2, 16))
    contexts = window + 1 if "sg" in mode else 1
    sentences = repetitive(kind, min(PAIRS * 3 // 4 // contexts, 4000), rng)
    settings = MODES[mode] | {"cls": cls, "window": window, "batch_words": 100}
    return sentences, settings, sequential_norms(built(sentences, **settings), sentences, rng)


@pytest.mark.parametrize("workers", [1, 3, 16])
@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("kind", ["runs", "cycles", "dominant"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("cls", [Word2Vec, FastText])
def test_norms_stay_within_twice_a_sequential_trainers(cls, mode, kind, wide, workers):
    sentences, settings, expected = case(cls, mode, kind, wide)
    assert (norms(small(sentences, workers=workers, **settings)) < 2 * expected).all()


@pytest.mark.parametrize("workers", [3, 16])
@pytest.mark.parametrize("kind", ["runs", "cycles", "dominant"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("cls", [Word2Vec, FastText])
def test_private_rows_keep_the_norms_of_one_worker(cls, mode, kind, workers):
    sentences = repetitive(kind, 3 * SETTLING, np.random.default_rng(0))
    settings = MODES[mode] | {"cls": cls, "batch_words": 100}
    one, many = (norms(small(sentences, workers=count, **settings)) for count in (1, workers))
    assert (many < 2 * one).all()


def with_bots(sessions, bots, rng):
    sessions = sessions + [[bot] * 500 for bot in bots]
    rng.shuffle(sessions)
    return sessions


@pytest.mark.parametrize(
    ("settings", "gensims"), [({"window": 50}, 14), ({"window": 10, "sample": 0}, 13)]
)
def test_bot_sessions_at_the_default_rate(settings, gensims):
    rng = np.random.default_rng(0)
    sessions = with_bots(rng.integers(0, 2000, (3000, 8)).tolist(), range(20), rng)
    model = Word2Vec(sessions, sg=1, min_count=1, workers=1, vector_size=32, **settings)
    assert largest_norm(model.wv.vectors) < 1.25 * gensims


def test_bots_do_not_take_over_the_predictions():
    rng = np.random.default_rng(0)
    real = rng.integers(100, size=(16500, 1)) * 20 + rng.integers(20, size=(16500, 6))
    bots = range(0, 2000, 100)
    settings = {"sg": 1, "vector_size": 32, "ns_exponent": -0.5, "epochs": 30, "workers": 1}
    model = Word2Vec(with_bots(real.tolist(), bots, rng), **settings)
    others = [item for item in model.wv.index_to_key if item % 100 >= 20]  # no bot's group
    best = (model.wv[others] @ model.syn1neg.T).argmax(1)
    assert np.isin(np.array(model.wv.index_to_key)[best], bots).mean() < 0.01


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize(("extra", "every"), [(["a" * 3000], 100), (["-" * 500] * 3, 33)])
def test_a_word_that_repeats_one_ngram(extra, every, sg):
    rng = np.random.default_rng(0)
    clean = [[f"g{n % 9}w{word}" for word in rng.integers(20, size=10)] for n in range(3000)]
    dirty = [words + extra * (n % every == 0) for n, words in enumerate(clean)]
    models = [FastText(text, sg=sg, bucket=5000, workers=1) for text in (clean, dirty)]
    assert (norms(models[1]) < 3 * norms(models[0])).all()


@pytest.mark.parametrize("workers", [3, 16])
def test_threads_learn_as_much_beside_a_dominant_token(workers):
    rng = np.random.default_rng(0)
    sentences = [
        ["the" if rng.random() < 0.7 else f"g{group}w{rng.integers(50)}" for _ in range(20)]
        for group in rng.integers(20, size=5000)
    ]
    scores = []
    for count in 1, workers:
        model = built(sentences, sg=1, hs=1, negative=0, window=10, workers=count)
        train(model, sentences, epochs=5)
        del model.wv["the"]
        scores.append(separation(model.wv))
    assert scores[1] > 0.9 * scores[0]


@pytest.mark.parametrize(
    ("words", "settings"), [(3, {"negative": 70}), (4, {"negative": 20, "alpha": 0.1})]
)
def test_many_noise_words_from_a_tiny_vocabulary(words, settings):
    sentences = np.random.default_rng(0).integers(words, size=(30, 40))
    assert norms(small(sentences, epochs=3, vector_size=16, **settings)).max() < 5


def sequential_document_norms(model, documents, rng):
    """Those of the float64 reference, one position at a time."""
    chances = noise_weights(model.wv.expandos["count"], 0.75)
    reference = Reference(model, rng.choice(len(model.wv), 10 * PAIRS, p=chances).tolist())
    for done, (words, tags) in enumerate(documents):
        ids, alpha = list(map(model.wv.get_index, words)), model.alpha * (1 - done / len(documents))
        reference.train([ids], alpha, 1, [tags])
    tables = reference.vectors[reference.first_tag :], np.vstack([*reference.outputs.values()])
    return np.array(list(map(largest_norm, tables)))


@functools.cache
def document_case(mode, hs, kind):
    rng = np.random.default_rng(0)
    sentences = [
        words for words in repetitive(kind, 2500, rng) if len(words) > 1 or rng.random() < 0.3
    ]
    documents = [TaggedDocument(words, [n % 3]) for n, words in enumerate(sentences)]
    settings = {"cls": Doc2Vec, "hs": hs, "negative": 5 - 5 * hs, "window": 3, "batch_words": 100}
    settings |= DOCUMENT_MODES[mode] | {"shrink_windows": False}
    expected = sequential_document_norms(built(documents, **settings), documents, rng)
    return documents, settings, expected


@pytest.mark.parametrize("workers", [1, 3, 16])
@pytest.mark.parametrize("kind", ["runs", "cycles", "dominant"])
@pytest.mark.parametrize("hs", [0, 1])
@pytest.mark.parametrize("mode", DOCUMENT_MODES)
def test_a_tag_that_is_in_every_window(mode, hs, kind, workers):
    documents, settings, expected = document_case(mode, hs, kind)
    model = small(documents, workers=workers, **settings)
    assert largest_norm(model.dv.vectors) < 2 * expected[0] and norms(model)[1] < 2 * expected[1]


@pytest.mark.parametrize("workers", [2, 16])
@pytest.mark.parametrize("kind", ["runs", "cycles", "dominant"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("cls", [Word2Vec, FastText])
def test_replicas_keep_the_norms_of_one_worker(cls, mode, kind, workers):
    sentences = repetitive(kind, SETTLING, np.random.default_rng(0))
    settings = MODES[mode] | {"cls": cls, "batch_words": 100, "deterministic": True}
    one, many = (norms(small(sentences, workers=count, **settings)) for count in (1, workers))
    assert (many < 2 * one).all()


@pytest.mark.parametrize("workers", [1, 16])
def test_one_heavy_pair(workers):
    inputs, outputs = np.random.default_rng(0).integers(500, size=(2, 20_000))
    pairs = Pairs(inputs, outputs, [1e6] + [1] * 19_999)
    one_by_one = small(list(pairs), sg=1, window=(1, 0), epochs=5)
    assert (norms(small(pairs, workers=workers, epochs=5)) < 2 * norms(one_by_one)).all()
