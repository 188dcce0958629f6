import gzip
import io
import os
import stat
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import assert_same_vectors, built, damaged, keyed, random_vectors, topics, train

from fastw2v import KeyedVectors
from fastw2v._formats import word2vec_reader, word2vec_writer
from fastw2v.scripts.glove2word2vec import glove2word2vec

load = KeyedVectors.load_word2vec_format

CLEAN = "3 2\nthe 0.5 -1.0\n词 1e-05 2.0\n7 3.0 0.25\n"
BODY = CLEAN.partition("\n")[2]
VECTORS = keyed(["the", "词", "7"], [[0.5, -1], [1e-5, 2], [3, 0.25]])


def binary(rows, header=None, gap=b""):
    lines = [key + b" " + np.array(values, "<f4").tobytes() + gap for key, values in rows]
    return (header or b"%d %d\n" % (len(rows), len(rows[0][1]))) + b"".join(lines)


ROWS = [(key.encode(), VECTORS[key]) for key in VECTORS.index_to_key]


def saved(wv, **options):
    stream = io.BytesIO()
    wv.save_word2vec_format(stream, **options)
    return stream.getvalue()


def test_the_exact_bytes():
    assert saved(VECTORS) == CLEAN.encode()
    assert saved(VECTORS, write_header=False) == BODY.encode()
    assert saved(VECTORS, binary=True) == binary(ROWS)


@given(st.data(), st.booleans(), st.integers(1, 5), st.integers(20, 200))
def test_round_trips_are_exact(data, as_binary, size, block):
    letters = st.characters(codec="utf-8", exclude_characters="\n\r" + " " * as_binary)
    words = st.text(letters | st.sampled_from("\t1a" + " " * (not as_binary)), max_size=6)
    keys = data.draw(st.lists(words, unique=True, max_size=12))
    rows = data.draw(arrays(np.uint32, (len(keys), size))).view(np.float32)
    wv = keyed(keys, np.where(np.isnan(rows), np.nan, rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(word2vec_reader, "FIRST_BLOCK", block)
        patch.setattr(word2vec_writer, "BLOCK_VALUES", 7)
        loaded = load(io.BytesIO(saved(wv, binary=as_binary)), binary=as_binary)
    assert loaded.index_to_key == keys and loaded.vectors.tobytes() == wv.vectors.tobytes()


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz"])
@pytest.mark.parametrize("as_binary", [False, True])
def test_large_and_compressed_files(tmp_path, suffix, as_binary):
    wv, path = random_vectors(2000, 20), tmp_path / f"vectors{suffix}"
    wv.save_word2vec_format(path, binary=as_binary)
    assert (path.read_bytes()[:7] == b"2000 20") == (not suffix)
    loaded = load(path, binary=as_binary)
    assert_same_vectors(loaded, wv)
    assert loaded.expandos["count"].tolist() == list(range(2000, 0, -1))
    first = load(path, binary=as_binary, limit=900, datatype=np.float16)
    assert first.vectors.dtype == np.float16
    np.testing.assert_allclose(first.vectors, wv.vectors[:900], rtol=1e-3, atol=1e-6)


AS_SAVED = {
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(" ", "\t"),
    "padded": CLEAN.replace(" ", "   ").replace("\n", "\n  "),
    "trailing spaces": CLEAN.replace("\n", " \n"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n") + " \n",
    "no last newline": CLEAN.rstrip() + " ",
    "no header, no last newline": BODY.rstrip(),
    "no header": BODY,
    "no header, bom": "\ufeff" + BODY,
    "spellings": CLEAN.replace("0.5", "+.5").replace("2.0", "2").replace("1e-05", "1.0E-5"),
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_text_as_people_save_it(write, name):
    assert_same_vectors(load(write(AS_SAVED[name])), VECTORS)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-32", "utf-8-sig"])
def test_other_encodings(write, encoding):
    path = write(CLEAN.encode(encoding))
    assert_same_vectors(load(path, encoding=encoding), VECTORS)
    if encoding != "utf-8-sig":
        with pytest.raises(ValueError, match=r"file\.txt, line \d.*encoding="):
            load(path)


@pytest.mark.parametrize("gap", [b"", b"\n", b"\n\n"])
def test_binary_rows_may_end_in_newlines(write, gap):
    assert_same_vectors(load(write(binary(ROWS, gap=gap)), binary=True), VECTORS)


def test_keys_with_spaces(write):
    loaded = load(write(". . . 0.1 0.2\nroute 66 1.0 2.0\nb 3.0 4.0\n"), no_header=True)
    assert loaded.index_to_key == [". . .", "route 66", "b"]
    edges = keyed(["1 2", "2 3"], np.eye(2))
    assert_same_vectors(load(io.BytesIO(saved(edges))), edges)


def test_float64_keeps_its_digits_and_tiny_values_become_zero(write):
    wv = load(write(f"a {np.pi} 1e-60"), datatype=np.float64)
    assert saved(wv) == b"1 2\na 3.141592653589793 1e-60\n"
    assert load(write("a 1.0 1e-60"))["a"].tolist() == [1, 0]


def test_the_first_of_equal_keys_wins(write):
    loaded = load(write("3 2\na 1 0\na 0 1\nb 1 1\n"))
    assert_same_vectors(loaded, keyed("ab", [[1, 0], [1, 1]]))


def test_a_repaired_key_never_displaces_a_valid_one(write):
    path = write(binary([(b"x", [0]), (b"caf\xc3", [1]), (b"caf", [2])]))
    with pytest.raises(UnicodeDecodeError, match=r"file\.txt, row 2.*unicode_errors"):
        load(path, binary=True)
    assert_same_vectors(
        load(path, binary=True, unicode_errors="ignore"), keyed(["x", "caf"], [[0], [2]])
    )


@pytest.mark.parametrize(
    ("content", "options", "error", "words"),
    [
        ("2 3\na 1 2 3\nb 7\n", {}, ValueError, "line 3"),
        ("2 2\na 1 2\n3 4\n", {}, ValueError, "line 3"),
        ("2 2\na 1 2\nb 1,5 2\n", {}, ValueError, "line 3"),
        ("2 2\na 1 2\nb 1e99 2\n", {}, ValueError, "line 3"),
        ("a 1 2 3\nb 7\n", {}, ValueError, "line 2"),
        ("2 2\na 0.1 0.2 0.3\nb 0.1 0.2 0.3\n", {}, ValueError, "more than the 2 values"),
        ("2 2\na 1 2 3\nb 4 5 6\n", {}, ValueError, "more than the 2 values"),
        ("1 2\na 1 2\nb 3 4\n", {}, ValueError, "line 3: more rows"),
        ("3 2\nab 1 2\ncd 3 4\n", {}, EOFError, "2 of the 3"),
        (CLEAN[:-6], {}, EOFError, "line 4"),
        ("5 1\n6 2\n7 3\n", {}, EOFError, "no_header"),
        (CLEAN, {"no_header": True}, ValueError, "no_header"),
        ("2 2\na 1 2\n", {"no_header": True}, ValueError, "no_header"),
        ("", {}, EOFError, "empty"),
        ("plain words\n", {}, ValueError, "line 1"),
        ("1 0\na\n", {}, ValueError, "0 dimensions"),
        ("1 99999999\na 1\n", {}, ValueError, "dimensions"),
        ("999999999999 2\na 1 2\n", {}, EOFError, "1 of the 999"),
        (binary(ROWS), {}, ValueError, "binary=True"),
        (CLEAN, {"binary": True}, ValueError, "binary=False"),
        (binary(ROWS)[:-1], {"binary": True}, EOFError, "2 of the 3"),
        (binary(ROWS, b"2 2\n"), {"binary": True}, ValueError, "row 3"),
        (binary(ROWS[:1], b"1 1\n"), {"binary": True}, ValueError, "bytes follow"),
        (binary(ROWS)[4:], {"binary": True}, ValueError, "line 1"),
    ],
)
def test_bad_files_are_refused_with_the_place_and_cause(write, content, options, error, words):
    with pytest.raises(error, match=rf"file\.txt.*{words}"):
        load(write(content), **options)


@pytest.mark.parametrize("as_binary", [False, True])
def test_a_false_header_or_an_endless_row_costs_little_memory(write, as_binary):
    tracemalloc.start()
    with pytest.raises(EOFError):
        load(write(gzip.compress(b"999999999999 1000\n"), "a.gz"), binary=as_binary)
    with pytest.raises(ValueError, match="never ends"):
        load(write(gzip.compress(b"1 2\n" + b"x" * 3_000_000), "b.gz"), binary=as_binary)
    assert tracemalloc.get_traced_memory()[1] < 10 << 20
    tracemalloc.stop()


@given(st.data(), st.booleans())
def test_damage_gives_vectors_or_a_named_error(data, as_binary):
    content = data.draw(damaged(saved(VECTORS, binary=as_binary)))
    try:
        loaded = load(io.BytesIO(content), binary=as_binary)
    except (ValueError, EOFError) as error:
        assert "the open file" in str(error)
    else:
        assert loaded.vectors.shape == (len(loaded.key_to_index), loaded.vector_size)


@pytest.mark.parametrize(
    ("keys", "as_binary"),
    [
        (["new york"], True),
        (["a\nb"], False),
        (["a\r"], True),
        ([1, "1"], False),
        (["\ud800"], False),
        (["v 1.5"], False),
    ],
)
def test_keys_that_would_not_come_back_are_refused_before_writing(write, keys, as_binary):
    path = write("precious")
    with pytest.raises(ValueError, match=r"the key .*save\(\)"):
        keyed(keys, np.ones((len(keys), 2))).save_word2vec_format(path, binary=as_binary)
    assert path.read_text() == "precious"


@pytest.mark.parametrize("append", [False, True])
def test_a_failed_save_leaves_the_old_file(write, monkeypatch, append):
    path = write("precious")
    monkeypatch.setattr(word2vec_writer, "format_rows", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        VECTORS.save_word2vec_format(path, append=append)
    assert path.read_text() == "precious" and os.listdir(path.parent) == [path.name]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions and links")
def test_saving_keeps_permissions_and_links(write):
    path = write("old")
    path.chmod(0o600)
    (link := path.with_name("link")).symlink_to(path)
    VECTORS.save_word2vec_format(link)
    assert link.is_symlink() and path.read_text() == CLEAN
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with pytest.raises(FileNotFoundError, match=r"absent/out'"):
        VECTORS.save_word2vec_format(path.parent / "absent" / "out")


def test_order_counts_prefix_and_append(tmp_path):
    wv = keyed([2, 1, 0], [[2], [1], [0]])
    wv.expandos["count"] = np.array([5, 9, 5])
    paths = tmp_path / "vectors.gz", tmp_path / "counts"
    wv.save_word2vec_format(*paths, total_vec=6)
    wv.save_word2vec_format(*paths, write_header=False, prefix="x", append=True)
    loaded = load(*paths)
    assert loaded.index_to_key == ["1", "2", "0", "x1", "x2", "x0"]
    assert loaded.vectors.ravel().tolist() == [1, 2, 0] * 2
    assert loaded.expandos["count"].tolist() == [9, 5, 5] * 2
    paths[1].write_text("1 9\n")
    with pytest.raises(ValueError, match="no count for the key '2'"):
        load(*paths)


def test_intersect_sets_and_locks_only_the_shared_words(write):
    corpus = topics()
    model = built(corpus, vector_size=2)
    model.wv.intersect_word2vec_format(write("2 2\ng0w0 1 2\nother 3 4\n"))
    with pytest.raises(ValueError, match="size 1"):
        model.wv.intersect_word2vec_format(write("g0w1 1.0"))
    corpus += [["new", "g0w0"]]
    model.build_vocab(corpus, update=True)
    before = model.wv.vectors.copy()
    train(model, corpus)
    still = np.flatnonzero((model.wv.vectors == before).all(1)).tolist()
    assert still == [model.wv.get_index("g0w0")] and model.wv["g0w0"].tolist() == [1, 2]
    assert "other" not in model.wv


def test_glove2word2vec(write, tmp_path):
    assert glove2word2vec(write(BODY), tmp_path / "out") == (3, 2)
    assert (tmp_path / "out").read_bytes() == CLEAN.encode()


def test_a_row_that_may_have_too_many_values_is_pointed_out(write):
    with pytest.warns(UserWarning, match="'b 0.1' holds a decimal"):
        load(write("3 2\na 1.0 2.0\nb 0.1 0.2 0.3\nc 1.5 2.5\n"))


def test_keys_that_would_hide_the_width_need_a_header():
    with pytest.raises(ValueError, match="no header"):
        saved(keyed(["1 2", "1 3"], np.eye(2)), write_header=False)


def test_appending_starts_on_a_new_line(write):
    VECTORS.save_word2vec_format(path := write("a 1.0 2.0"), write_header=False, append=True)
    assert load(path).index_to_key == ["a", *VECTORS.index_to_key]


def test_a_key_may_hold_a_byte_order_mark(tmp_path):
    wv, paths = keyed(["\ufeffthe", "the"], np.eye(2)), (tmp_path / "a", tmp_path / "b")
    wv.expandos["count"] = np.array([7, 3])
    wv.save_word2vec_format(*paths)
    assert_same_vectors(load(*paths), wv)
    assert load(*paths).expandos["count"].tolist() == [7, 3]
