"""Files open as they are published, and the advice in an error works."""

import gzip
import io
import locale
import lzma
import pickle
import re
import struct
import tarfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import assert_same_vectors, keyed, python, random_vectors, run_command, small, topics

from fastw2v import FastText, KeyedVectors, Word2Vec
from fastw2v.cli import main
from fastw2v.models.fasttext import (
    FastTextKeyedVectors,
    load_facebook_model,
    load_facebook_vectors,
    save_facebook_model,
)
from fastw2v.models.word2vec import LineSentence, Text8Corpus

load = KeyedVectors.load_word2vec_format
MODEL = small(topics(40), FastText, vector_size=3, bucket=9)
WV = MODEL.wv
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


def written(save, *arguments, **options):
    save(*arguments, stream := io.BytesIO(), **options)
    return stream.getvalue()


FILES = {
    "native": (written(MODEL.save), FastText.load),
    "facebook": (written(save_facebook_model, MODEL), load_facebook_model),
    "text": (written(WV.save_word2vec_format), load),
    "binary": (
        written(WV.save_word2vec_format, binary=True),
        lambda file, **options: load(file, binary=True, **options),
    ),
}


def assert_is_the_model(loaded):
    np.testing.assert_array_equal(getattr(loaded, "wv", loaded)[WV.index_to_key], WV.vectors)


def archive(suffix, files):
    stream = io.BytesIO()
    if suffix == ".zip":
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as packed:
            for name, content in files.items():
                packed.writestr(name, content)
    else:
        compression = suffix.replace("tgz", "gz").rpartition(".")[2].removeprefix("tar")
        with tarfile.open(fileobj=stream, mode=f"w:{compression}") as packed:
            for name, content in files.items():
                (entry := tarfile.TarInfo(name)).size = len(content)
                packed.addfile(entry, io.BytesIO(content))
    return stream.getvalue()


READERS = {
    **{
        name: (data, lambda *a, read=read, **o: assert_is_the_model(read(*a, **o)))
        for name, (data, read) in FILES.items()
    },
    "lines": (
        b"a b\nc\n",
        lambda *a, **o: np.testing.assert_equal(list(LineSentence(*a, **o)), [["a", "b"], ["c"]]),
    ),
    "text8": (
        b"a b\nc\n",
        lambda *a, **o: np.testing.assert_equal(list(Text8Corpus(*a, **o)), [["a", "b", "c"]]),
    ),
    "analogies": (b"g0w0 g0w1 g1w0 g1w1", WV.evaluate_word_analogies),
    "pairs": (b"g0w0 g0w1 1\ng0w0 g1w1 2\ng0w0 g2w1 3", WV.evaluate_word_pairs),
}


@pytest.mark.parametrize("suffix", [".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz"])
@pytest.mark.parametrize("reader", READERS)
def test_every_reader_opens_an_archive(write, reader, suffix):
    content, read = READERS[reader]
    read(write(archive(suffix, {"d/f": content, "__MACOSX/d/._f": b"x"}), f"one{suffix}"))
    several = write(archive(suffix, {"README": b"x", "f.gz": gzip.compress(content)}), f"2{suffix}")
    for options in {}, {"member": "absent"}:
        with pytest.raises(ValueError, match=r"2 files: 'README', 'f\.gz'.*member="):
            read(several, **options)
    read(several, member="f.gz")


@pytest.mark.parametrize("suffix", [".zip", ".tar"])
def test_a_corpus_in_an_archive_trains_as_the_plain_one(write, suffix):
    packed = archive(suffix, {"c": "\n".join(map(" ".join, topics())).encode()})
    expected = small(topics(), epochs=2).wv
    assert_same_vectors(small(corpus_file=write(packed, "c"), epochs=2).wv, expected)
    assert_same_vectors(small(LineSentence(io.BytesIO(packed)), epochs=2).wv, expected)


def test_a_model_that_is_only_named_like_an_archive(write):
    assert_is_the_model(FastText.load(write(FILES["native"][0], "model.zip"), mmap="r"))


def test_two_models_in_one_stream():
    stream = io.BytesIO(FILES["native"][0] * 2)
    for _ in range(2):
        assert_is_the_model(FastText.load(stream))


def packers():
    yield ".gz", gzip.compress
    yield ".xz", lzma.compress
    yield ".zip", lambda data: archive(".zip", {"f": data})
    yield ".tar", lambda data: archive(".tar", {"f": data})
    for suffix in ".zst", ".lz4":
        yield suffix, None


@pytest.mark.parametrize(("suffix", "pack"), list(packers()))
def test_a_cut_or_damaged_file_is_named(tmp_path, suffix, pack):
    path = tmp_path / f"corpus{suffix}"
    text = written(random_vectors(2000).save_word2vec_format)
    if pack:
        path.write_bytes(pack(text))
    else:
        random_vectors(2000).save_word2vec_format(path)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    for read in load, lambda file: list(LineSentence(file)):
        with pytest.raises(EOFError, match=f"corpus{suffix} is cut short"):
            read(path)
    if suffix != ".tar":
        path.write_bytes(whole[:4] + b"\xff" * 60 + whole[64:])
        with pytest.raises(OSError, match=f"corpus{suffix} cannot be read"):
            load(path)


def test_a_first_key_with_spaces_and_a_number_is_still_text(write):
    assert load(write("2 3\nle café 2 1.5 2.5 3.5\nb 1.5 2.5 3.5\n")).index_to_key[0] == "le café 2"


def test_gloves_header_leaves_out_its_last_row(write):
    wv = load(write("2 2\nthe 0.1 0.2\nof 0.3 0.4\n<unk> 0.2 0.3\n"))
    assert wv.index_to_key == ["the", "of", "<unk>"] and wv.vectors.shape == (3, 2)


@pytest.mark.parametrize("size", [2, 50])
@pytest.mark.parametrize("errors", ["strict", "replace"])
def test_binary_keys_with_spaces_as_gensim_writes_them(write, size, errors):
    keys = ["the", "new york", "new car", "a b", "of", "bank of 北京", "x", "last one"]
    rows = np.random.default_rng(0).normal(size=(len(keys), size)).astype("<f4")
    lines = (f"{key} ".encode() + row.tobytes() for key, row in zip(keys, rows, strict=True))
    path = write(b"%d %d\n" % rows.shape + b"".join(lines))
    assert_same_vectors(load(path, binary=True, unicode_errors=errors), keyed(keys, rows))


@pytest.mark.parametrize("size", [1, 2, 30])
def test_values_that_look_like_the_rest_of_a_key_stay_values(size):
    wv = random_vectors(50_000, size)
    data = written(wv.save_word2vec_format, binary=True)
    assert_same_vectors(load(io.BytesIO(data), binary=True), wv)


PAIRS = [("g0w0", "g0w1", 7.35), ("g0w0", "g1w1", 1.5), ("g2w0", "g3w1", 4.0), ("g1w0", "g1w1", 9)]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("word1\tword2\tPOS\tSimLex999\tconc(w1)\n", "{}\t{}\tA\t{}\t2.72"),
        ("Word 1,Word 2,Human (mean)\n", "{},{},{}"),
        (",word1,word2,similarity\n", '0,"{}","{}",{}'),
        ("", "{} {} {:f}"),
        ("a;b;c\n", "{};{};{}"),
    ],
)
def test_rated_pairs(write, header, row):
    lines = [row.format(*pair) for pair in PAIRS]
    text = header + "\n".join(lines).replace(".", "," if ";" in row else ".")
    clean = write("".join("{}\t{}\t{}\n".format(*pair) for pair in PAIRS), "clean")
    assert WV.evaluate_word_pairs(write(text)) == WV.evaluate_word_pairs(clean)


def test_analogies_without_sections(write):
    _, (section, total) = WV.evaluate_word_analogies(write("g0w0 g0w1 g1w0 g1w1\n"))
    assert len(section["correct"] + section["incorrect"]) == 1 and section == total | {
        "section": "Questions"
    }


def test_a_stray_label_in_an_unsupervised_bin():
    data, words = FILES["facebook"][0], len(WV)
    end = 92 + sum(len(key) + 10 for key in WV.index_to_key)
    label = b"__label__\0" + struct.pack("<qb", 5, 1)
    data = data[:64] + struct.pack("<3i", words + 1, words, 1) + data[76:end] + label + data[end:]
    assert_is_the_model(loaded := load_facebook_model(io.BytesIO(data)))
    assert loaded.wv.index_to_key == WV.index_to_key


@pytest.fixture
def gensims_data():
    return Path(pytest.importorskip("gensim").__file__).parent / "test" / "test_data"


def test_the_line_end_of_a_bin_with_no_magic_number(gensims_data):
    wv = load_facebook_vectors(gensims_data / "lee_fasttext.bin")
    text = load(gensims_data / "lee_fasttext.vec")
    assert "</s>" in text
    np.testing.assert_allclose(wv[text.index_to_key], text.vectors, atol=1e-4)


def test_models_from_gensim_0_13_4_to_3_2(gensims_data):
    import gensim

    models = sorted(gensims_data.glob("old_w2v_models/*"))
    extra = "word2vec_old", "word2vec_old_sep", "old_keyedvectors_320.dat"
    for path in *models[9:], *map(gensims_data.joinpath, extra):
        ours, theirs = (c.load(str(path)) for c in (KeyedVectors, gensim.models.KeyedVectors))
        assert_same_vectors(getattr(ours, "wv", ours), getattr(theirs, "wv", theirs))
        if isinstance(ours, Word2Vec):
            np.testing.assert_array_equal(ours.syn1neg, theirs.syn1neg)
            assert ours.train([ours.wv.index_to_key], total_examples=1, epochs=ours.epochs)[1]
    with pytest.raises(ValueError, match=r"before 0\.13\.4"):
        Word2Vec.load(models[8])


@pytest.mark.parametrize("spoilt", [False, True])
def test_a_bins_tree_weights_are_kept_only_if_they_predict(spoilt):
    model = small(topics(1000), FastText, sg=1, hs=1, epochs=3)
    if spoilt:
        model.syn1 = 3 * np.random.default_rng(0).normal(size=model.syn1.shape).astype("f")
    loaded = load_facebook_model(io.BytesIO(written(save_facebook_model, model)))
    assert FastText.from_pretrained(loaded, topics(9), epochs=1).negative == 0
    loaded.train(topics(), total_examples=300, epochs=1, start_alpha=0, end_alpha=0)
    assert (loaded.hs, loaded.negative, hasattr(loaded, "syn1neg")) == (1, 0, False)
    np.testing.assert_array_equal(loaded.syn1, 0 * model.syn1 if spoilt else model.syn1)


def test_gensims_tree_weights_are_trained_on_with_its_tree(tmp_path):
    fasttext = pytest.importorskip("gensim.models.fasttext")
    text = topics(1000, words=30)
    theirs = fasttext.FastText(text, vector_size=12, sg=1, hs=1, negative=0, bucket=999, workers=1)
    fasttext.save_facebook_model(theirs, str(tmp_path / "m.bin"))
    model = load_facebook_model(tmp_path / "m.bin")
    model.train(iter(text), total_examples=1000, epochs=1)
    for key in theirs.wv.index_to_key:
        np.testing.assert_array_equal(*(m.wv.get_vecattr(key, "point") for m in (model, theirs)))
    assert (model.wv.get_normed_vectors() * theirs.wv.get_normed_vectors()).sum(1).mean() > 0.97


def test_one_long_line_is_refused_at_once(write):
    path = write(b"word " * (40 << 20))
    started = time.process_time()
    with pytest.raises(ValueError, match="never ends"):
        load(path)
    assert time.process_time() - started < 5


@pytest.mark.parametrize("name", ["de_DE.UTF-8", "C"])
def test_numbers_do_not_depend_on_the_locale(name):
    usual = locale.setlocale(locale.LC_NUMERIC)
    try:
        locale.setlocale(locale.LC_NUMERIC, name)
    except locale.Error:
        pytest.skip("that locale is not installed")
    try:
        assert (
            written(load(io.BytesIO(b"a 0.5 1e-60\n")).save_word2vec_format) == b"1 2\na 0.5 0.0\n"
        )
        with pytest.raises(ValueError, match="line 2"):
            load(io.BytesIO(b"a 0.5 1\nb 0x10 1\n"))
    finally:
        locale.setlocale(locale.LC_NUMERIC, usual)


LOADERS = {
    "KeyedVectors.load ": KeyedVectors.load,
    "load_facebook_model": load_facebook_model,
    "binary=True": FILES["binary"][1],
    "binary=False": load,
}


@pytest.mark.parametrize("loader", FILES)
@pytest.mark.parametrize("kind", FILES)
def test_the_wrong_loader_names_the_right_one(write, kind, loader):
    path = write(FILES[kind][0])
    try:
        loaded = FILES[loader][1](path)
    except ValueError as error:
        (advised,) = (read for name, read in LOADERS.items() if name in str(error))
        loaded = advised(path)
    assert_is_the_model(loaded)


@pytest.mark.parametrize("reader", READERS)
def test_pointers_and_unnamed_compression(write, reader):
    content, read = READERS[reader]
    for name in "file", "file.gz":
        with pytest.raises(ValueError, match="Git LFS"):
            read(write(POINTER, name))
    with pytest.raises(ValueError, match=r"suffix: \.gz"):
        read(path := write(gzip.compress(content)))
    read(path.rename(f"{path}.gz"))


@pytest.mark.parametrize("content", [POINTER, pickle.dumps(1)])
def test_a_side_file_that_is_no_array(tmp_path, content):
    vectors = pytest.importorskip("gensim.models").KeyedVectors(2, 3)
    vectors.save(str(tmp_path / "kv"), sep_limit=0)
    (tmp_path / "kv.vectors.npy").write_bytes(content)
    with pytest.raises(ValueError, match="Git LFS" if content == POINTER else "NumPy's") as error:
        KeyedVectors.load(tmp_path / "kv")
    assert "allow_pickle" not in str(error.value)


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (b"3 2\na 1 2\nb 3 4\n", 2),
        (b"1 2\na 1 2\nb 3 4\n", 1),
        (b"2 2\na 1 2\nb 3 -1.2345", 1),
        (b"3 2\na 1 2\nb 3 4\nc 5", 2),
        (b"5 1\n6 2\n7 3\n", 3),
        (b"2 2\n\xff 1 2\nb 3 4\n", 2),
        (b"3 1\na \0\0\x80?b \0\0\x80?", 2),
    ],
)
def test_the_advice_about_a_vector_file_works(write, capsys, content, rows):
    path, binary = write(content), b"\0" in content
    with pytest.raises((ValueError, EOFError)) as error:
        load(path, binary=binary)
    option = re.search(r"pass (\w+=\S+)\.$", str(error.value))[1]
    assert len(load(path, binary=binary, **eval(f"dict({option})"))) == rows
    assert main(["info", str(path)]) == 1
    flags = re.search(r"add (--\S+ \S+)\.$", capsys.readouterr().err)[1].split()
    assert main(["info", str(path), *flags]) == 0
    assert f"words\t{rows}\n" in capsys.readouterr().out


def test_a_last_line_with_no_end_may_be_cut(write):
    with pytest.raises(EOFError, match=r"line 2: the last line has no end.*add a line break"):
        load(write("1 2\na 1 -1.2345"))


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("name", ["karate.emb", "german.model", "m.zip"])
def test_the_command_reads_by_content(write, capsys, kind, name):
    content = FILES[kind][0]
    path = write(archive(".zip", {"f": content}) if "zip" in name else content, name)
    assert main(["similar", str(path), "g0w0", "--topn", "1"]) == 0
    assert capsys.readouterr().out.split()[0] == WV.most_similar("g0w0")[0][0]


def test_the_command_takes_members_and_odd_words(write, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write(archive(".zip", {"c": b"a b\n" * 9, "q": b"a b a b\n"}), "c.zip")
    write("a\xa0b 7\na 9\nb 9\n", "counts")
    assert main(["train", "c.zip", "-o", "m.txt"]) == 1 and "--member" in capsys.readouterr().err
    assert (
        main(["-train", "c.zip", "--member", "c", "-read-vocab", "counts", "-output", "m.txt"]) == 0
    )
    assert "a\xa0b" in load("m.txt")
    assert main(["evaluate", "m.txt", "c.zip", "--test-member", "q"]) == 0


def test_keys_print_as_they_are_on_any_output(tmp_path, monkeypatch):
    keys = ["می\u200cخواهم", "👩\u200d💻", "汉字", "a\u202eb\n"]
    keyed(["q", *keys], np.ones((5, 2))).save(tmp_path / "v")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    code = "from fastw2v.cli import main; main('similar v q'.split())"
    done = run_command(python(code), tmp_path, encoding="utf-8")
    assert done.stdout.split()[::2] == [*keys[:3], r"a\u202eb\n"]


def test_advice_about_the_wrong_object():
    with pytest.raises(TypeError, match=r"Use KeyedVectors\.load_word2vec_format"):
        FastTextKeyedVectors.load_word2vec_format("vectors.vec")
    with pytest.raises(AttributeError, match="from_pretrained"):
        WV.train(topics())
    with pytest.raises(TypeError, match=r"'king' in model\.wv"):
        assert "king" in MODEL


def test_fastw2v_needs_no_lzma(tmp_path):
    code = """
        sys.modules["_lzma"] = None
        import support
        support.random_vectors().save("v.gz")
        print(len(support.KeyedVectors.load("v.gz")))
    """
    assert run_command(python(code), tmp_path).stdout == "200\n"
