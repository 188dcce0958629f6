"""The compiled kernels against float64 NumPy, on every instruction set that this CPU has."""

import copy
import dataclasses

import numpy as np
import pytest
from reference import Reference, errors_of
from scipy import stats
from support import DOCUMENT_MODES, MODES, run_python, small

from fastw2v import Doc2Vec, FastText, _kernels
from fastw2v._corpus.batches import Encoded
from fastw2v._training.plan import make_plan, noise_weights
from fastw2v._vectors import search

SIZES = [1, 2, 3, 4, 7, 8, 13, 16, 17, 30, 37, 100, 203]


def random_model(size=10, words=30, tags=0, **settings):
    model = small(vector_size=size, shrink_windows=False, **settings)
    model.build_vocab_from_freq({f"w{i}": 1000 // (i + 1) + 1 for i in range(words)})
    rng = np.random.default_rng(size)
    for name in "vectors", "vectors_vocab", "vectors_ngrams", "syn1", "syn1neg":
        if (array := getattr(model.wv, name, getattr(model, name, None))) is not None:
            array[:] = rng.normal(0, size**-0.25, array.shape)
    if tags:
        model.dv.add_vectors([f"t{n}" for n in range(tags)], rng.normal(0, 0.3, (tags, size)))
    if isinstance(model, FastText):
        model.wv.adjust_vectors()
    return model


def weights(model):
    outputs = {name: getattr(model, name) for name in ("syn1", "syn1neg") if hasattr(model, name)}
    if isinstance(model, FastText):
        return {"vectors": np.vstack([model.wv.vectors_vocab, model.wv.vectors_ngrams]), **outputs}
    if isinstance(model, Doc2Vec):
        return {"vectors": np.vstack([model.wv.vectors, model.dv.vectors]), **outputs}
    return {"vectors": model.wv.vectors, **outputs}


def plan_for(model, alpha=0.01, **changes):
    return dataclasses.replace(make_plan(model._weights, alpha), **changes)


def run(kernels, plan, sentences, alpha, seed=5, extras=None):
    ids = np.concatenate(sentences).astype(np.int32)
    ends = np.cumsum([len(sentence) for sentence in sentences], dtype=np.int64)
    with plan.in_use():
        return kernels.train_batch(plan, Encoded(ids, ends, extras), (alpha, alpha), seed)


def check_against_reference(
    kernels, model, sentences, alpha=1e-3, tolerance=0.02, share=16, tags=None
):
    """The kernel lets later rows of a block see earlier updates, which differs by order alpha."""
    if not model.sg and alpha < 0.1:  # so does the delay of running sums, over a whole window
        lower = min(alpha, max(alpha / 5, 2e-5))
        check_plan(kernels, copy.deepcopy(model), sentences, lower, tolerance, share, np.inf, tags)
    check_plan(kernels, model, sentences, alpha, tolerance, share, -1, tags)


def check_plan(kernels, model, sentences, alpha, tolerance, share, most_delay, tags):
    plan = plan_for(model, block_size=share, most_delay=most_delay)
    reference = Reference(model, kernels.noise_words(plan, 5, 20000))
    before = {name: array.astype(np.float64) for name, array in weights(model).items()}
    reference.train(sentences, alpha, share, tags)
    kept, loss, _, diverged = run(kernels, plan, sentences, alpha, extras=tags and Encoded.of(tags))
    assert (kept, diverged) == (sum(map(len, sentences)), False)
    assert loss == pytest.approx(reference.loss, rel=tolerance / 10)
    for name, expected in {"vectors": reference.vectors, **reference.outputs}.items():
        wanted = expected - before[name]
        found = weights(model)[name] - before[name]
        rounding = np.spacing(np.float32(abs(before[name]).max()))
        allowed = tolerance * abs(wanted).max() + 2 * rounding
        np.testing.assert_allclose(found, wanted, rtol=0, atol=allowed)
        assert not found[~wanted.any(1)].any(), "a row that takes no part was changed"


SENTENCES = [[0, 7, 3, 3, 29, 1, 0, 12, 5], [4], [], [9, 2], [6, 6, 6]]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("mode", MODES)
def test_updates_match_the_reference(kernels, mode, size):
    check_against_reference(kernels, random_model(size, window=3, **MODES[mode]), SENTENCES)


@pytest.mark.parametrize("size", [3, 16, 37, 100])
@pytest.mark.parametrize("words", [30, 31, 35])
@pytest.mark.parametrize("sg", [0, 1])
def test_the_exact_softmax_matches_the_reference(kernels, sg, words, size):
    check_against_reference(kernels, random_model(size, words, sg=sg, softmax=True), SENTENCES)


SUBWORDS = {"cls": FastText, "bucket": 50, "min_n": 2, "max_n": 4}


@pytest.mark.parametrize("size", [3, 16, 37, 100])
@pytest.mark.parametrize("mode", [*MODES.values(), {"softmax": True}], ids=[*MODES, "softmax"])
def test_fasttext_matches_the_reference(kernels, mode, size):
    model = random_model(size, window=2, **SUBWORDS, **mode)
    check_against_reference(kernels, model, SENTENCES, 2e-4 if "cbow_mean" not in mode else 2e-5)


@pytest.mark.parametrize("window", [1, 4, 500])
@pytest.mark.parametrize("sg", [0, 1])
def test_fasttext_with_locks_on_a_long_sentence(kernels, sg, window):
    model = random_model(sg=sg, window=window, **SUBWORDS)
    model.wv.vectors_vocab_lockf = np.array([0, 1, 0.5], np.float32)
    model.wv.vectors_ngrams_lockf = np.array([1, 0, 2, 0], np.float32)
    sentence = np.random.default_rng(0).integers(30, size=40).tolist()
    check_against_reference(kernels, model, [sentence], 5e-5)


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize("size", SIZES)
def test_a_large_step_on_distinct_rows_is_exact(kernels, sg, size):
    model = random_model(size, words=8, sg=sg, hs=1, negative=0)
    check_against_reference(kernels, model, [[0, 5], [7, 2]], alpha=0.5, tolerance=1e-4)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("settings", [{}, SUBWORDS], ids=["words", "subwords"])
def test_sentences_that_cross_stretches(kernels, settings, mode):
    sentences = np.split(np.random.default_rng(0).integers(30, size=700), [1, 250, 262, 600, 601])
    model = random_model(window=4, **settings, **MODES[mode])
    check_against_reference(kernels, model, [each.tolist() for each in sentences], 1e-4, 0.03)


@pytest.mark.parametrize("size", [7, 16, 100, 203])
@pytest.mark.parametrize("mode", MODES)
def test_outputs_train_alike_with_and_without_padding(kernels, mode, size):
    padded, plain = (random_model(size, **MODES[mode]) for _ in range(2))
    for name in weights(plain).keys() - {"vectors"}:
        setattr(plain, name, np.ascontiguousarray(getattr(plain, name)))
    for model in padded, plain:
        run(kernels, plan_for(model), SENTENCES, 0.02)
    for name, array in weights(plain).items():
        np.testing.assert_allclose(weights(padded)[name], array, atol=1e-6)


@pytest.mark.parametrize("negative", [1, 2, 3, 4, 6, 11, 25])
@pytest.mark.parametrize("sg", [0, 1])
def test_any_number_of_negatives(kernels, sg, negative):
    check_against_reference(kernels, random_model(sg=sg, negative=negative), SENTENCES, 2e-4)


@pytest.mark.parametrize("share", [1, 5, 16])
@pytest.mark.parametrize("sg", [0, 1])
def test_wide_windows(kernels, sg, share):
    sentence = np.random.default_rng(0).integers(30, size=45).tolist()
    check_against_reference(kernels, random_model(sg=sg, window=500), [sentence], 2e-4, share=share)


@pytest.mark.parametrize("window", [(3, 0), (0, 2), (1, 4)])
@pytest.mark.parametrize("settings", [{}, SUBWORDS], ids=["words", "subwords"])
@pytest.mark.parametrize("mode", MODES)
def test_windows_with_two_reaches(kernels, mode, settings, window):
    model = random_model(window=window, **settings, **MODES[mode])
    check_against_reference(kernels, model, SENTENCES, 2e-4 if "sum" not in mode else 2e-5)


TAGS = [[0, 2], [1, 3], [4, 0], [3, 1], [2, 4]]


@pytest.mark.parametrize("size", [3, 16, 37, 100])
@pytest.mark.parametrize("locked", [False, True])
@pytest.mark.parametrize("loss", [{}, {"hs": 1, "negative": 0}], ids=["ns", "hs"])
@pytest.mark.parametrize("mode", DOCUMENT_MODES)
def test_doc2vec_matches_the_reference(kernels, mode, loss, locked, size):
    settings = {"cls": Doc2Vec, "window": 2, "dm_tag_count": 2} | DOCUMENT_MODES[mode] | loss
    model = random_model(size, tags=6, **settings)
    if locked:
        model.wv.vectors_lockf, model.dv.vectors_lockf = np.float32([[0, 1, 0.5], [1, 0.5, 0]])
    check_against_reference(kernels, model, SENTENCES, 1e-4, tags=TAGS)


@pytest.mark.parametrize("mode", DOCUMENT_MODES)
def test_doc2vec_with_no_window(kernels, mode):
    model = random_model(tags=6, cls=Doc2Vec, window=0, dm_tag_count=2, **DOCUMENT_MODES[mode])
    check_against_reference(kernels, model, SENTENCES, 2e-4, tags=TAGS)


@pytest.mark.parametrize("size", [3, 37, 100])
@pytest.mark.parametrize("loss", [{}, {"hs": 1, "negative": 0}], ids=["ns", "hs"])
@pytest.mark.parametrize("mode", DOCUMENT_MODES)
def test_inference_is_training_with_the_other_tables_frozen(kernels, mode, loss, size):
    model = random_model(size, tags=1, cls=Doc2Vec, window=2, **DOCUMENT_MODES[mode] | loss)
    model.dbow_words = 0
    plan = make_plan(model._weights, 0.01, 0, learn=False)
    if model.negative:  # one noise word, so that the random numbers do not matter
        plan = dataclasses.replace(plan, noise=np.tile(np.uint32([0, 8]), (len(model.wv), 1)))
    before, (start, end) = weights(copy.deepcopy(model)), np.empty((2, 1, size), "f")
    for vectors, rate in (start, 0.0), (end, 1e-4):
        assert not kernels.infer_batch(plan, Encoded.of(SENTENCES[:1]), np.array([rate]), vectors)
    for name, array in weights(model).items():
        np.testing.assert_array_equal(array, before[name])
    model.dv.vectors[:] = start
    (reference := Reference(model, [8] * 999)).train(SENTENCES[:1], 1e-4, tags=[[0]])
    wanted = reference.vectors[-1:] - start
    assert abs(start).max() <= 0.5 / size
    np.testing.assert_allclose(end - start, wanted, atol=0.03 * abs(wanted).max())


@pytest.mark.parametrize("size", [3, 16, 37, 100])
@pytest.mark.parametrize("window", [2, (4, 0)])
@pytest.mark.parametrize("loss", [{}, {"hs": 1, "negative": 0}, {"softmax": True}], ids=str)
def test_the_concatenated_input_matches_the_reference(kernels, loss, window, size):
    model = random_model(size, concat=True, window=window, **loss)
    check_against_reference(kernels, model, SENTENCES, 1e-4)


@pytest.mark.parametrize("size", [3, 37, 100])
@pytest.mark.parametrize("settings", [{}, SUBWORDS, {"hs": 1}, {"softmax": True}], ids=str)
def test_pairs_match_the_reference(kernels, settings, size):
    model = random_model(size, sg=1, window=(1, 0), **settings)
    pairs = np.random.default_rng(0).integers(30, size=(150, 2)).tolist()
    plan = make_plan(model._weights, 0.01, pairs=True)
    (reference := Reference(model, kernels.noise_words(plan, 5, 999))).train(pairs, 1e-4)
    before = {name: array.astype(float) for name, array in weights(model).items()}
    certain = Encoded(np.full(150, 2**32 - 1, np.uint32), np.arange(1, 151))
    assert run(kernels, plan, pairs, 1e-4, extras=certain)[1] == pytest.approx(reference.loss, 1e-3)
    for name, expected in {"vectors": reference.vectors, **reference.outputs}.items():
        allowed = 0.02 * abs(expected - before[name]).max()
        np.testing.assert_allclose(weights(model)[name], expected, rtol=0, atol=allowed)


@pytest.mark.parametrize("mode", MODES)
def test_lock_factors(kernels, mode):
    model = random_model(**MODES[mode])
    model.wv.vectors_lockf = np.array([0, 1, 0.5, 2], np.float32)
    check_against_reference(kernels, model, SENTENCES)


@pytest.mark.parametrize("size", [3, 16, 37])
@pytest.mark.parametrize("mode", MODES)
def test_private_rows_lose_no_update(kernels, mode, size):
    sentences = np.random.default_rng(1).integers(30, size=(300, 9)).tolist()
    shared, private = (random_model(size, workers=n, **MODES[mode]) for n in (1, 4))
    assert plan_for(private, 1e-3).after(10**5).vectors.private
    assert not plan_for(private, 1e-3).after(0).vectors.private
    for model in shared, private:
        run(kernels, plan_for(model, 1e-3), sentences, 0.01)
    for name, array in weights(shared).items():
        np.testing.assert_allclose(weights(private)[name], array, atol=1e-4)


def test_a_row_too_busy_for_many_threads_hands_back_part_of_its_change(kernels):
    alone, crowded = (random_model(words=9000, hs=1, negative=0, workers=n) for n in (1, 64))
    root = alone.wv.expandos["point"][0][0]
    before = alone.syn1[root].copy()
    for model in alone, crowded:
        run(kernels, plan_for(model), [[0, 1]], 0.1)
    gain = plan_for(crowded).node_outputs.gain
    assert 0 < gain < 1
    change = alone.syn1[root] - before
    np.testing.assert_allclose(crowded.syn1[root] - before, gain * change, atol=1e-6)
    assert not plan_for(crowded).vectors.private
    assert not plan_for(random_model(words=2, hs=1, workers=64)).node_outputs.private


@pytest.mark.parametrize("mode", MODES)
def test_the_reference_descends_its_loss(mode):
    model = random_model(5, **MODES[mode])
    context, noise = [1, 4, 9], [3, 8, 2, 8, 20]

    def stepped(alpha, nudge=None):
        reference = Reference(model, noise)
        arrays = {"vectors": reference.vectors, **reference.outputs}
        if nudge:
            arrays[nudge[0]][nudge[1]] += nudge[2]
        reference.step(context, reference.targets(2), alpha)
        return reference.loss, arrays

    # word2vec's CBOW hands the inputs a multiple of their gradient.
    factor = 1 if model.sg else len(context) if model.cbow_mean else 1 / len(context)
    for name, after in stepped(1.0)[1].items():
        for at in np.ndindex(after.shape):
            slope = (stepped(0, (name, at, 1e-6))[0] - stepped(0, (name, at, -1e-6))[0]) / 2e-6
            wanted = -slope * (factor if name == "vectors" else 1)
            assert after[at] - weights(model)[name][at] == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize("score", [*np.linspace(-30, 30, 44), -900, 900])
def test_gradient_and_loss_hold_for_saturated_scores(kernels, score):
    model = random_model(1, words=2, sg=1, hs=1, negative=0)
    model.wv.vectors[:], model.syn1[:] = [[0], [1]], score
    label = 1 - int(model.wv.expandos["code"][0][0])
    _, loss, _, _ = run(kernels, plan_for(model, locks=np.zeros(2, np.float32)), [[0, 1]], 1.0)
    error = errors_of(score, label)
    assert model.syn1[0, 0] - np.float32(score) == pytest.approx(error, abs=6e-6)
    assert loss == pytest.approx(np.logaddexp(0, -score if label else score) + np.log(2), abs=1e-5)


@pytest.mark.parametrize("exponent", [0.75, 0, 1, -0.5])
@pytest.mark.parametrize("reuse", [1, 5])
def test_noise_follows_the_counts(kernels, exponent, reuse):
    model = random_model(words=50, ns_exponent=exponent)
    expected = model.wv.expandos["count"].astype(float) ** exponent
    drawn = np.bincount(kernels.noise_words(plan_for(model, reuse=reuse), 1, 200_000), minlength=50)
    independent = drawn / reuse
    assert stats.chisquare(independent, expected / expected.sum() * independent.sum()).pvalue > 1e-3
    np.testing.assert_allclose(
        noise_weights(model.wv.expandos["count"], exponent), expected / expected.sum()
    )


def test_reused_noise_words_fall_in_different_windows(kernels):
    plan = plan_for(random_model(words=100_000, ns_exponent=0), reuse=5)
    drawn = np.array(kernels.noise_words(plan, 1, 5000))
    assert len(set(drawn)) < 1300
    assert np.mean([len(set(drawn[at : at + 50])) for at in range(0, 5000, 50)]) > 49.9


def test_noise_words_are_reused_only_in_large_models_and_after_the_start():
    large, little = plan_for(random_model(words=100_000)), plan_for(random_model())
    assert [large.after(10**6).reuse, large.after(10**8).reuse, little.after(10**8).reuse] == [
        1,
        5,
        1,
    ]


@pytest.mark.parametrize(("window", "expected"), [(4, 5), ((5, 0), 3), ((1, 3), 3)])
def test_windows_shrink_uniformly(kernels, window, expected):
    model = random_model(sg=1, window=window, negative=1, words=2000, ns_exponent=0)
    model.shrink_windows, model.syn1neg[:] = True, 0
    kept, loss, _, _ = run(kernels, plan_for(model), [list(range(2000))] * 20, 0.0)
    contexts = loss / np.log(2) / 2 / kept  # each pair costs log 2 for the word and for its noise
    assert contexts == pytest.approx(expected, abs=0.05)


def test_rows_past_four_gigabytes(kernels, tmp_path):
    model = random_model(1 << 10, words=2, negative=1)
    rows = (1 << 21) + 2  # the last row starts past 2 ** 31 floats
    vectors = np.memmap(tmp_path / "sparse", np.float32, "w+", shape=(rows, 1 << 10))
    vectors[-2:] = 0.01
    plan = plan_for(model)
    huge = plan.vectors._replace(array=vectors)
    keep = np.full(rows, 2**32 - 1, np.uint32)
    plan = dataclasses.replace(plan, vectors=huge, word_outputs=huge, keep=keep)
    run(kernels, plan, [[rows - 1, rows - 2]], 0.1)
    assert (vectors[-2:] > 0.0105).all()


def test_ids_past_the_matrix_are_refused(kernels):
    with pytest.raises(ValueError, match="key_to_index"):
        run(kernels, plan_for(random_model()), [[0, 30]], 0.1)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("count", [0, 1, 5, 16, 35])
def test_cosines(kernels, size, count):
    rng = np.random.default_rng(size)
    rows, query = rng.normal(size=(count, size)).astype("f"), rng.normal(size=size)
    query /= np.linalg.norm(query)
    expected = rows @ query / np.linalg.norm(rows, axis=1)
    rows[:1], expected[:1] = 0, 0
    found = np.full(count + 1, 7, np.float32)
    kernels.cosines(rows, query.astype("f"), found[:count])
    np.testing.assert_allclose(found, [*expected, 7], atol=1e-6)


@pytest.mark.parametrize("count", [1, 3, 10, 70])
def test_keep_best(kernels, count):
    scores = np.random.default_rng(0).integers(40, size=(3, 101)).astype("f")
    scores[:, 17] = np.nan
    best, rows = np.full((3, count), -np.inf, "f"), np.full((3, count), -1, np.int64)
    kernels.keep_best(scores[:, :50].copy(), 0, best, rows)
    kernels.keep_best(scores[:, 50:].copy(), 50, best, rows)
    expected = np.argsort(-scores, kind="stable")[:, :count]
    np.testing.assert_array_equal(np.sort(rows), np.sort(expected))


@pytest.mark.parametrize("size", [1, 3, 16, 37])
@pytest.mark.parametrize("queries", [1, 5, 70, 600])
@pytest.mark.parametrize("unit", [False, True])
def test_the_best_products(kernels, monkeypatch, unit, queries, size):
    monkeypatch.setattr(_kernels, "active", kernels)
    rng = np.random.default_rng(size)
    rows, asked = (rng.normal(size=(count, size)).astype("f") for count in (2500, queries))
    allowed, barred = rng.random(2500) < 0.7, rng.integers(2500, size=(queries, 400))
    rows[5], rows[6] = np.nan, 0
    expected = asked @ (search.unit_rows(rows) if unit else rows).T
    expected[:, ~allowed] = expected[:, 5] = expected[np.arange(queries)[:, None], barred] = -np.inf
    best = search.best_of_each(rows, asked, 9, Encoded.of(barred.tolist()), allowed, unit)
    np.testing.assert_allclose(best.scores, -np.sort(-expected)[:, :9], atol=1e-5)
    np.testing.assert_allclose(np.take_along_axis(expected, best.rows, 1), best.scores, atol=1e-5)
    assert all(len(set(each)) == 9 for each in best.rows)


def test_the_environment_can_choose_the_instruction_set(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTW2V_SIMD", "baseline")
    name = run_python(
        "from fastw2v import FastText, _kernels; print(_kernels.active.__name__)", tmp_path
    )
    assert name.strip().endswith("baseline")
    monkeypatch.setenv("FASTW2V_SIMD", "mmx")
    with pytest.raises(AssertionError, match="FASTW2V_SIMD is 'mmx'"):
        run_python("import fastw2v", tmp_path)
