"""Queries against their definitions, worked out in float64."""

import math
import multiprocessing
import sys
import warnings

import numpy as np
import pytest
from scipy import stats
from support import keyed, random_vectors

from fastw2v._vectors import search
from fastw2v.similarities import UsearchIndexer


@pytest.fixture
def wv():
    return random_vectors()


def unit(vectors):
    vectors = np.asarray(vectors, np.float64)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def ranking(wv, scores, leave_out=(), topn=10, rows=None):
    order = [row for row in np.argsort(-scores) if rows is None or row in rows]
    return [(f"w{row}", scores[row]) for row in order if f"w{row}" not in leave_out][:topn]


def assert_same(found, expected):
    assert [key for key, _ in found] == [key for key, _ in expected]
    assert [score for _, score in found] == pytest.approx([s for _, s in expected], abs=2e-6)
    assert all(type(score) is float for _, score in found)


def test_the_forms_of_a_query(wv):
    u, raw = unit(wv.vectors), wv.vectors
    for positive, negative, direction, named in [
        ("w1", None, u[1], ["w1"]),
        (1, (), u[1], ["w1"]),
        (("w1", "w2"), "w3", u[1] + u[2] - u[3], ["w1", "w2", "w3"]),
        (np.array(["w1", "w2"]), None, u[1] + u[2], ["w1", "w2"]),
        (None, ["w3"], -u[3], ["w3"]),
        (raw[4], None, raw[4], []),
        (raw[4:6], None, raw[4] + raw[5], []),
        ([raw[4].tolist()], None, raw[4], []),
        (
            ["w1", (raw[4], 0.1), ("w2", 3)],
            [("w3", -2.0)],
            u[1] + raw[4] / 10 + 3 * u[2] - 2 * u[3],
            ["w1", "w2", "w3"],
        ),
    ]:
        scores = u @ unit(direction)
        assert_same(wv.most_similar(positive, negative), ranking(wv, scores, named))
        np.testing.assert_allclose(wv.most_similar(positive, negative, None), scores, atol=1e-6)


@pytest.mark.parametrize("topn", [-1, 0, 1, np.uint8(255), 300, 10**12])
def test_topn(wv, topn):
    expected = ranking(wv, unit(wv.vectors) @ unit(wv["w0"]), ["w0"], max(topn, 0))
    assert_same(wv.similar_by_word("w0", topn), expected)
    assert_same(wv.most_similar_batch(["w0"], topn)[0], expected)


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"restrict_vocab": 20}, range(20)),
        ({"clip_start": 50, "clip_end": 55}, range(50, 55)),
        ({"clip_start": 5, "restrict_vocab": 9}, range(5, 9)),
        ({"clip_start": 500}, []),
        ({"among": ["w90", "w3", "w7", "w90"]}, [3, 7, 90]),
        ({"among": {"w90", "w3"}, "restrict_vocab": 50}, [3]),
        ({"among": []}, []),
    ],
)
def test_searching_part_of_the_rows(wv, options, rows):
    scores = unit(wv.vectors) @ unit(wv["w7"])
    expected = ranking(wv, scores, ["w7"], rows=rows)
    assert_same(wv.most_similar("w7", **options), expected)
    if "clip_start" not in options:
        assert_same(wv.most_similar_batch(["w7"], **options)[0], expected)
        shifted = [(key, (1 + score) / 2 / (1 + 1e-6)) for key, score in expected]
        assert_same(wv.most_similar_cosmul("w7", **options), shifted)


def test_cosmul(wv):
    shifted = (1 + unit(wv.vectors) @ unit(wv.vectors[:3]).T) / 2
    scores = shifted[:, 0] * shifted[:, 1] / (shifted[:, 2] + 1e-6)
    found = wv.most_similar_cosmul(["w0", "w1"], "w2", topn=None)
    np.testing.assert_allclose(found, scores, rtol=1e-4)


def test_batches_equal_single_queries_across_blocks(wv, monkeypatch):
    monkeypatch.setattr(search, "QUERY_BLOCK", 7)
    monkeypatch.setattr(search, "SCORE_BLOCK", 500)
    queries = [*wv.index_to_key[:20], ["w1", ("w2", -1.0)], wv["w5"], wv.vectors[:2]]
    for query, found in zip(queries, wv.most_similar_batch(iter(queries), 5), strict=True):
        assert_same(found, wv.most_similar(query, topn=5))
    assert wv.most_similar_batch([]) == []


@pytest.mark.parametrize("recast", [np.float32, np.float64, np.float16, np.asfortranarray])
def test_large_matrices_of_any_type_are_searched_in_parts(wv, recast, monkeypatch):
    monkeypatch.setattr(search, "SMALLEST_PART", 100)
    wv.vectors = recast(wv.vectors * 300)
    expected = unit(wv.vectors) @ unit(wv["w0"])
    np.testing.assert_allclose(wv.most_similar(wv["w0"], topn=None), expected, atol=1e-6)
    assert wv.similarity("w0", "w1") == pytest.approx(expected[1], abs=1e-6)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_search_works_in_a_forked_child(wv, monkeypatch):
    monkeypatch.setattr(search, "SMALLEST_PART", 100)
    expected = wv.most_similar("w0")
    context = multiprocessing.get_context("fork")
    child = context.Process(target=lambda: sys.exit(wv.most_similar("w0") != expected), daemon=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about forking with threads
        child.start()
    child.join(30)
    assert child.exitcode == 0


def test_results_are_never_stale():
    wv = keyed("abc", [[1, 0], [0, 1], [-1, 0]])
    wv.fill_norms()
    wv.most_similar("a")
    wv["b"] = [100, 100]
    assert wv.most_similar("a")[0] == ("b", pytest.approx(0.5**0.5))
    wv.fill_norms()
    wv.vectors[2] = 9, 0
    assert wv.most_similar("a")[0] == wv.most_similar_batch(["a"])[0][0] == ("c", 1)
    assert wv.get_vector("c", norm=True).tolist() == [1, 0]


def test_a_zero_vector_has_cosine_zero():
    wv = keyed("abz", [[1, 0], [-1, 0], [0, 0]])
    assert wv.most_similar("a") == wv.most_similar_batch(["a"])[0] == [("z", 0), ("b", -1)]
    assert wv.most_similar("z") == [("a", 0), ("b", 0)]
    assert wv.similarity("a", "z") == wv.n_similarity(["a"], ["unknown"]) == 0
    assert wv.distances("z").tolist() == [1, 1, 1]


def test_tuples_and_integers_as_keys():
    wv = keyed([(0, 1), (1, 2), 7, 8], [[1, 0], [1, 1], [0, 1], [-1, 1]])
    assert wv.most_similar((0, 1))[0][0] == wv.most_similar([(0, 1)])[0][0] == (1, 2)
    assert [key for key, _ in wv.most_similar((7, 8))] == [(1, 2), (0, 1)]


def test_a_row_of_nan_is_never_an_answer_and_cannot_ask(wv):
    wv.vectors[1] = np.nan
    assert "w1" not in dict(wv.most_similar("w0", topn=999))
    assert wv.most_similar_to_given("w0", ["w1", "w2"]) == "w2"
    with pytest.raises(ValueError, match="NaN"):
        wv.most_similar("w1")


def test_an_unknown_tuple_is_not_taken_for_rows():
    wv = keyed([(0, 0), (0, 1), (1, 0)], np.eye(3))
    for action in wv.__getitem__, wv.similar_by_word, wv.remove_keys:
        with pytest.raises(KeyError):
            action((1, 2))


def test_a_key_and_its_unit_vector_score_exactly_alike(wv):
    by_vector = wv.similar_by_vector(wv.get_vector("w0", norm=True).tolist(), 11)
    assert [key for key, _ in by_vector[1:]] == [key for key, _ in wv.similar_by_key("w0")]
    for ask in wv.most_similar, wv.most_similar_cosmul:
        assert ask([wv.get_vector("w0", norm=True)], topn=11)[1:] == ask("w0")


def test_bad_queries(wv):
    for error, action in [
        (ValueError, lambda: wv.most_similar()),
        (ValueError, lambda: wv.most_similar(np.ones(3))),
        (ValueError, lambda: wv.most_similar(np.full(13, np.nan))),
        (ValueError, lambda: wv.most_similar("w0", restrict_vocab=5, indexer=object())),
        (ValueError, lambda: wv.most_similar_cosmul([("w0", 2.0)])),
        (ValueError, lambda: wv.get_mean_vector([])),
        (ValueError, lambda: wv.get_mean_vector(["w0"], [1, 2])),
        (ValueError, lambda: wv.doesnt_match(["unknown"])),
        (KeyError, lambda: wv.most_similar("w0", among=["unknown"])),
        (KeyError, lambda: wv.get_mean_vector(["unknown"], ignore_missing=False)),
        (ZeroDivisionError, lambda: wv.n_similarity([], ["w0"])),
        (TypeError, lambda: wv.n_similarity("w0 w1", ["w0"])),
        (TypeError, lambda: wv.most_similar_batch("w0")),
        (TypeError, lambda: wv.bag_of_words(["w0 w1"])),
    ]:
        with pytest.raises(error):
            action()


def test_pairs_and_ranks(wv):
    cosines = unit(wv.vectors) @ unit(wv["w0"])
    assert type(wv.similarity("w0", "w1")) is type(wv.distance("w0", "w1")) is np.float32
    assert all(wv.distance(key, key) == 0 for key in wv.index_to_key)
    assert wv.n_similarity(["w0"], ["w1", "unknown"]) == wv.similarity("w0", "w1")
    np.testing.assert_allclose(wv.distances("w0", np.array(["w5"])), 1 - cosines[[5]], atol=1e-6)
    np.testing.assert_allclose(wv.cosine_similarities(wv["w0"], wv.vectors), cosines, atol=1e-6)
    closer = [f"w{row}" for row in np.flatnonzero(cosines > cosines[5]) if row]
    assert wv.closer_than("w0", "w5") == closer and wv.rank("w0", "w5") == len(closer) + 1
    assert wv.most_similar_to_given("w0", ["w5", closer[0]]) == closer[0]
    relative = cosines[5] / np.sort(cosines)[-4:-1].sum()
    assert wv.relative_cosine_similarity("w0", "w5", 3) == pytest.approx(relative, abs=1e-6)


def test_the_odd_one_out():
    wv = keyed("abcd", [[1, 0], [9, 1], [1, 0.3], [0, 1]])
    assert wv.doesnt_match(["a", "d", "unknown", "b", "c"]) == "d"
    assert [word for _, word in wv.rank_by_centrality(list("abcd"))] == list("cbad")


def test_get_mean_vector(wv):
    mean = wv.get_mean_vector(["w0", "unknown", wv["w1"]], [2, 9, -1])
    np.testing.assert_allclose(mean, (2 * unit(wv["w0"]) - wv["w1"]) / 3, atol=1e-6)
    assert mean.dtype == np.float32 and not wv.get_mean_vector(["unknown"]).any()


@pytest.mark.parametrize("before", [False, True])
@pytest.mark.parametrize("after", [False, True])
def test_many_documents_at_once(wv, before, after):
    documents = [["w3", "w1", "w3", "unknown"], ["unknown"], [4, "w199"]] * 9000
    means = wv.get_mean_vectors(iter([*documents, []]), before, after)
    single = [wv.get_mean_vector(each, None, before, after) for each in documents[:3]]
    np.testing.assert_allclose(means, [*single * 9000, np.zeros(13)], atol=1e-6)
    counts = wv.bag_of_words(documents)
    assert counts.shape == (27000, 200) and counts.has_canonical_format
    assert dict(counts[-3:].todok()) == {(0, 1): 1, (0, 3): 2, (2, 4): 1, (2, 199): 1}
    assert wv.bag_of_words([]).shape == (0, 200) and wv.get_mean_vectors([]).shape == (0, 13)


def test_wmdistance():
    pytest.importorskip("ot")
    wv = keyed("abc", [[2, 0], [0, 1], [2, 4]])
    assert wv.wmdistance(["a", "a", "b", "?"], ["a"]) == pytest.approx(2**0.5 / 3)
    assert wv.wmdistance(["a"], ["c"], norm=False) == 4
    assert wv.wmdistance(["a"], ["a"]) == 0 and wv.wmdistance(["a"], ["?"]) == math.inf


def test_an_approximate_index(wv):
    pytest.importorskip("usearch")
    indexer = UsearchIndexer(wv, workers=1, expansion_search=200)
    found = wv.most_similar(wv["w0"], topn=5, indexer=indexer)
    assert_same(found, wv.most_similar(wv["w0"], topn=5))


@pytest.mark.parametrize("dtype", ["i8", "f16", "bf16"])
def test_a_compact_index_gives_cosines_too(wv, dtype):
    pytest.importorskip("usearch")
    indexer = UsearchIndexer(wv, workers=1, dtype=dtype)
    for key, cosine in wv.most_similar("w0", topn=5, indexer=indexer):
        assert cosine == pytest.approx(wv.similarity("w0", key), abs=0.02)


def test_a_missing_extra_names_its_install_command(wv, monkeypatch):
    monkeypatch.setitem(sys.modules, "ot", None)
    monkeypatch.setitem(sys.modules, "usearch.index", None)
    with pytest.raises(ImportError, match=r"pip install 'fastw2v\[wmd\]'"):
        wv.wmdistance(["w0"], ["w1"])
    with pytest.raises(ImportError, match=r"pip install 'fastw2v\[ann\]'"):
        UsearchIndexer(wv)


ROYAL = keyed(
    ["man", "woman", "king", "King", "queen", "apple"],
    [[1, 0, 0], [1, 1, 0], [1, 0, 1], [0.4, 0.7, 0.7], [1, 1, 1.4], [-1, -1, -1]],
)
QUESTIONS = ": royal\nman woman king queen\nMan woman king apple\n: rest\nman woman king unknown\n"
RIGHT, WRONG = ("MAN", "WOMAN", "KING", "QUEEN"), ("MAN", "WOMAN", "KING", "APPLE")


@pytest.mark.parametrize("function", ["most_similar", "most_similar_cosmul"])
@pytest.mark.parametrize("text", [QUESTIONS, "\ufeff" + QUESTIONS.replace("\n", "\r\n\r\n")])
def test_analogies(write, text, function):
    path = write(text)
    assert ROYAL.evaluate_word_analogies(path, similarity_function=function) == (
        0.5,
        [
            {"section": "royal", "correct": [RIGHT], "incorrect": [WRONG]},
            {"section": "rest", "correct": [], "incorrect": []},
            {"section": "Total accuracy", "correct": [RIGHT], "incorrect": [WRONG]},
        ],
    )
    assert ROYAL.evaluate_word_analogies(path, dummy4unknown=True)[0] == pytest.approx(1 / 3)
    assert ROYAL.evaluate_word_analogies(path, restrict_vocab=5)[0] == 1
    assert ROYAL.evaluate_word_analogies(path, case_insensitive=False)[0] == 0


@pytest.mark.parametrize("function", ["most_similar", "most_similar_cosmul"])
def test_analogies_agree_with_single_queries(wv, write, function):
    lines = [": all"]
    for a, b, c in np.random.default_rng(0).permutation(wv.index_to_key)[:150].reshape(-1, 3):
        lines.append(f"{a} {b} {c} {getattr(wv, function)([b, c], [a])[0][0]}")
    assert wv.evaluate_word_analogies(write("\n".join(lines)), similarity_function=function)[0] == 1


def test_faults_in_evaluation_files_are_named(write):
    with pytest.raises(ValueError, match="empty"):
        ROYAL.evaluate_word_analogies(write(""))
    with pytest.warns(UserWarning, match=r"file\.txt, line 6"):
        ROYAL.evaluate_word_analogies(write(QUESTIONS + "too short"))
    with pytest.warns(UserWarning, match=r"file\.txt, line 1"):
        ROYAL.evaluate_word_pairs(write("man\tking\t1.5x\nman\tapple\t1\nking\tqueen\t2"))
    with pytest.raises(ValueError, match="two words and a rating"):
        ROYAL.evaluate_word_pairs(write("man|king|1\nman|apple|1"))


@pytest.mark.parametrize("dummy", [False, True])
def test_word_pairs(write, dummy):
    text = (
        '# note\nfirst,second,rating\nman,woman,8\n"KING","queen",9,\nman,apple,1\nman,unknown,5\n'
    )
    cosines = [0.5**0.5, ROYAL.similarity("king", "queen"), -(3**-0.5), 0][: 3 + dummy]
    ratings = [8, 9, 1, 5][: 3 + dummy]
    pearson, spearman, unknown = ROYAL.evaluate_word_pairs(write(text), ",", dummy4unknown=dummy)
    assert tuple(pearson) == pytest.approx(tuple(stats.pearsonr(ratings, cosines)), abs=1e-5)
    assert (spearman.statistic, unknown) == (pytest.approx(1), 25)
