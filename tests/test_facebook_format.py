import io
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_vectors, damaged, run_python, small, topics, train, write_lines

from fastw2v import FastText
from fastw2v.models.fasttext import load_facebook_model, load_facebook_vectors, save_facebook_model

SENTENCES = [[*words, "žluťoučký", "汉字", "🙂ok"][n % 3 :] for n, words in enumerate(topics())]
WORDS = ["g0w1", "žluťoučký", "汉字", "🙂ok", "unseen", "汉语", "žlutý"]


def saved(model, **options):
    save_facebook_model(model, stream := io.BytesIO(), **options)
    return stream.getvalue()


def loaded(data, **options):
    return load_facebook_model(io.BytesIO(data), **options)


TINY = saved(small([["ab", "cd"]], FastText, vector_size=2, bucket=3))


@pytest.mark.parametrize("name", ["m.bin", "m.bin.gz"])
@pytest.mark.parametrize("settings", [{}, {"sg": 1, "hs": 1, "negative": 0}, {"softmax": True}])
def test_round_trip(tmp_path, name, settings):
    model = small(SENTENCES, FastText, **settings)
    save_facebook_model(model, tmp_path / name)
    back = load_facebook_model(tmp_path / name)
    assert saved(back) == saved(model)
    np.testing.assert_array_equal(load_facebook_vectors(tmp_path / name)[WORDS], model.wv[WORDS])
    back.train_count, back.workers = model.train_count, 1
    for each in model, back:
        train(each, SENTENCES, total_examples=len(SENTENCES))
    assert_same_vectors(model.wv, back.wv)


def test_edits_are_written():
    model = small(SENTENCES, FastText)
    model.wv["汉字"] = model.wv["added"] = np.ones(12)
    np.testing.assert_allclose(loaded(saved(model)).wv[["汉字", "added"]], 1, atol=1e-5)


def test_a_grown_tree_is_not_passed_off_as_fasttexts(caplog):
    model = small(SENTENCES, FastText, hs=1, negative=0)
    model.build_vocab([["new", "words"]], update=True)
    back = loaded(saved(model))
    assert not back.syn1.any() and "saved as zeros" in caplog.text
    assert_same_vectors(back.wv, model.wv)


def test_a_file_from_before_the_magic_number():
    rows = np.arange(4, dtype="<f4").reshape(2, 2)
    data = struct.pack("<12id", 2, 5, 5, 1, 5, 1, 2, 2, 1, 3, 3, 100, 1e-4)
    data += struct.pack("<3iq", 1, 1, 0, 7) + b"a\0" + struct.pack("<qb", 7, 0)
    data += struct.pack("<2q", 2, 2) + rows.tobytes() + struct.pack("<2q2f", 1, 2, 8, 9)
    model = loaded(data)
    assert (model.wv["a"].tolist(), model.syn1neg.tolist(), model.sg) == ([1, 2], [[8, 9]], 1)


def test_invalid_bytes_become_escapes_and_are_written_back():
    data = TINY.replace(b"ab\0", b"a\xff\0")
    model = loaded(data)
    assert "a\\xff" in model.wv.key_to_index
    assert saved(model) == data


def test_what_would_not_come_back_is_refused():
    with pytest.raises(ValueError, match="encoding='utf-8'"):
        saved(small(SENTENCES, FastText), encoding="latin1")
    with pytest.raises(ValueError, match="zero byte"):
        saved(small(SENTENCES, FastText, null_word=1))
    with pytest.raises(TypeError, match="FastText"):
        saved(small(SENTENCES))


def test_other_files_are_named():
    with pytest.raises(ValueError, match="load_word2vec_format"):
        loaded(b"2 3\n" + b"word 0.1 0.2 0.3\n" * 9)
    with pytest.raises(NotImplementedError, match="supervised"):
        loaded(TINY[:36] + struct.pack("<i", 3) + TINY[40:])


@given(st.integers(0, len(TINY) - 1))
def test_a_file_cut_short(size):
    with pytest.raises(EOFError, match="cut short"):
        loaded(TINY[:size])


@given(damaged(TINY))
def test_damage_is_an_error_or_a_usable_model(data):
    try:
        wv = loaded(data).wv
    except (ValueError, EOFError, NotImplementedError) as error:
        assert "the open file" in str(error)
    else:
        assert len(wv.vectors) == len(wv.key_to_index)


def in_fasttext(code, folder):
    """The real fastText can crash or print, so it runs in a process of its own."""
    pytest.importorskip("fasttext")
    ending = f"\nnp.save('vectors', [model[w] for w in {WORDS!a}])"
    run_python(f"import fasttext, numpy as np\n{code}{ending}", folder)
    return np.load(folder / "vectors.npy")


@pytest.mark.parametrize("settings", [{}, {"hs": 1, "negative": 0}, {"min_n": 1}, {"bucket": 0}])
def test_fasttext_reads_ours(tmp_path, settings):
    model = small(SENTENCES, FastText, **settings)
    save_facebook_model(model, tmp_path / "m.bin")
    theirs = in_fasttext("model = fasttext.load_model('m.bin')", tmp_path)
    ours = [model.wv[word] if word in model.wv else np.zeros(12) for word in WORDS]
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize("loss", ["ns", "hs"])
def test_we_read_fasttexts(tmp_path, loss):
    write_lines(tmp_path / "text", SENTENCES)
    code = f"""model = fasttext.train_unsupervised(
        'text', loss={loss!r}, dim=12, bucket=500, thread=12, epoch=20, t=1, verbose=0)
model.save_model('m.bin')
np.save('end', model['</s>'])"""
    theirs = in_fasttext(code, tmp_path)
    model = load_facebook_model(tmp_path / "m.bin")
    np.testing.assert_allclose(model.wv[WORDS], theirs, atol=1e-5)
    np.testing.assert_allclose(model.wv["</s>"], np.load(tmp_path / "end.npy"), atol=1e-6)
    assert saved(model) == (tmp_path / "m.bin").read_bytes()
    if loss == "hs":  # the weights mean something only on the right tree
        trained = model.score(SENTENCES).sum()
        model.syn1 = np.zeros_like(model.syn1)
        assert trained > 0.9 * model.score(SENTENCES).sum()


def test_ngrams_are_hashed_in_the_files_encoding(tmp_path):
    write_lines(tmp_path / "text", [["žluťoučký", *words] for words in topics()], "cp852")
    code = """model = fasttext.train_unsupervised('text', dim=4, bucket=500, thread=12, verbose=0)
model.save_model('m.bin')
np.save('raw', model['žluťoučký'.encode('cp852')])"""
    in_fasttext(code, tmp_path)
    wv = load_facebook_vectors(tmp_path / "m.bin", encoding="cp852")
    np.testing.assert_allclose(wv["žluťoučký"], np.load(tmp_path / "raw.npy"), atol=1e-6)
