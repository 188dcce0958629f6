"""Plots, the Embedding Projector's files, and embedding matrices."""

from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib import font_manager, pyplot
from support import keyed, random_vectors, small, topics

from fastw2v import FastText

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def labels(axes):
    axes.figure.canvas.draw()
    return {text.get_text(): text for text in axes.texts if text.get_text()}


@pytest.mark.parametrize(
    "rows", [random_vectors(80).vectors, np.ones((25, 5)), [[1]], [[1, 2, 3]] * 2]
)
def test_labels_never_overlap(rows):
    words = [f"word{n}" for n in range(len(rows))]
    drawn = labels(keyed(words, rows).plot(words))
    assert list(drawn) == words
    boxes = [label.get_window_extent() for label in drawn.values()]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_coordinates_are_raw_at_size_two_and_else_principal():
    assert labels(keyed("ab", [[1, 2], [30, -4]]).plot(["b", "a"]))["b"].xy == pytest.approx(
        (30, -4)
    )
    axes = keyed("abc", np.eye(3) * [1, 5, 9]).plot(["a", "b", "c"])
    for first, second in combinations(axes.collections[0].get_offsets(), 2):
        assert np.linalg.norm(first - second) == pytest.approx(2**0.5)


def test_neighbours_and_arrows():
    wv = random_vectors()
    axes = wv.plot("w0", neighbours=3, pairs=[("w1", "w2")])
    drawn = labels(axes)
    assert drawn.keys() == {"w0", "w1", "w2", *dict(wv.most_similar("w0", topn=3))}
    (arrow,) = (text for text in axes.texts if (text.arrowprops or {}).get("arrowstyle") == "->")
    np.testing.assert_array_equal([arrow.xyann, arrow.xy], [drawn["w1"].xy, drawn["w2"].xy])


def test_labels_stay_text():
    keys = ["$x$", r"$\broken{$", "a\nb", 7, "x" * 999]
    drawn = labels(keyed(keys, np.eye(5)).plot(keys))
    assert list(drawn) == ["$x$", r"$\broken{$", r"a\nb", "7", "x" * 39 + "…"]
    assert not any(label.get_parse_math() for label in drawn.values())


def test_chinese_is_drawn_or_the_font_is_named(monkeypatch):
    wv = keyed(["国王", "女王"], np.eye(2))
    if any("CJK" in path for path in font_manager.findSystemFonts()):
        assert len(labels(wv.plot(wv.index_to_key))) == 2  # a missing glyph would warn
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with pytest.warns(UserWarning, match="fonts-noto-cjk"):
        wv.plot(wv.index_to_key)


def test_what_cannot_be_drawn():
    wv = random_vectors(600)
    for words in [], wv.index_to_key:
        with pytest.raises(ValueError, match="1 to 500"):
            wv.plot(words)
    with pytest.raises(KeyError, match="nothing"):
        wv.plot(["w1", "nothing"])


def test_the_loss_curve():
    model = small(topics(), epochs=3)
    (line,) = model.plot_loss().lines
    assert line.get_xydata().tolist() == [[n + 1, model.loss_history[n]] for n in range(3)]


def test_projector_files(tmp_path):
    wv = keyed(["", "a\tb\n", "汉 字", 4], np.random.default_rng(0).normal(size=(4, 3)))
    wv.save_projector(folder := tmp_path / "new" / "logs", limit=3)
    np.testing.assert_array_equal(
        np.loadtxt(folder / "vectors.tsv", "f", delimiter="\t"), wv.vectors[:3]
    )
    assert (
        folder / "metadata.tsv"
    ).read_bytes().decode() == "word\tcount\n\t0\na\\tb\\n\t0\n汉 字\t0\n"
    assert "vectors.tsv" in (folder / "projector_config.pbtxt").read_text()


def test_embedding_matrix():
    wv = keyed("abc", [[1, 0], [0, 1], [9, 9]])
    matrix = wv.embedding_matrix({"<unk>": 1, "b": 2, "a": 3})
    assert matrix.tolist() == [[0, 0], [0.5, 0.5], [0, 1], [1, 0]]
    assert matrix.dtype == np.float32 and matrix.flags.writeable and matrix.flags.c_contiguous
    assert wv.embedding_matrix(["", "[UNK]", "a", 0], "zeros").tolist() == [[0, 0]] * 2 + [
        [1, 0],
        [0, 0],
    ]
    assert not wv.embedding_matrix(["c", "a"], padding=["c"])[0].any()
    with pytest.raises(ValueError, match="shares its row"):
        wv.embedding_matrix({"a": 1, "b": 1})
    with pytest.raises(TypeError, match="row of 1"):
        wv.embedding_matrix({1: "a"})
    subwords = small(topics(), FastText).wv
    np.testing.assert_array_equal(
        subwords.embedding_matrix(["<pad>", "unseen"]), subwords[["", "unseen"]]
    )


def test_labels_stay_within_the_given_axes():
    from matplotlib.figure import Figure

    wv = keyed([f"a_long_word_{n}" for n in range(150)], random_vectors(150).vectors)
    axes = wv.plot(wv.index_to_key, ax=Figure().add_subplot())
    axes.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in axes.texts if label.get_text()]
    assert len(boxes) == 150
    assert all(axes.bbox.contains(*corner) for box in boxes for corner in box.corners())
