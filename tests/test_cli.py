import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import assert_same_vectors, keyed, python, run_command, topics, write_lines

from fastw2v import Doc2Vec, FastText, GloVe, KeyedVectors, Phrases, Sessions, Word2Vec
from fastw2v.cli import main
from fastw2v.models.fasttext import load_facebook_vectors

QUICK = "--vector-size 8 --workers 1 --min-count 1"
SETTINGS = {"vector_size": 8, "workers": 1, "min_count": 1}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that has `corpus`, and return its output as rows of fields."""
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "corpus", topics(1000))

    def run(command, fails=False):
        try:
            status = main(command.split())
        except SystemExit as exit:
            status = exit.code
        out, err = capsys.readouterr()
        assert bool(status) == fails == bool(err), err
        assert err.count("\n") == fails
        return err if fails else [line.split("\t") for line in out.splitlines()]

    return run


@pytest.mark.parametrize(
    ("flags", "cls", "settings"),
    [
        ("--sg 1 --hs 1 --negative 0", Word2Vec, {"sg": 1, "hs": 1, "negative": 0}),
        ("--model fasttext --bucket 99 --softmax 1", FastText, {"bucket": 99, "softmax": True}),
        ("--model glove --x-max 3", GloVe, {"x_max": 3}),
    ],
)
def test_train_gives_the_librarys_result_in_every_format(run, flags, cls, settings):
    expected = cls(topics(1000), **SETTINGS, **settings).wv
    for name in "m.model", "m.bin", "m.txt", "m.vec.gz":
        run(f"train corpus -o {name} {QUICK} {flags}")
        run(f"convert {name} back.kv --vectors-only")
        wv = KeyedVectors.load("back.kv")
        np.testing.assert_array_equal(wv[expected.index_to_key], expected.vectors)
        assert ["words", "32"] in run(f"info {name}")
    assert type(cls.load("m.model")) is cls
    if cls is FastText:
        np.testing.assert_array_equal(load_facebook_vectors("m.bin")["new"], expected["new"])


def test_several_files_a_folder_and_standard_input(run, tmp_path):
    lines = Path("corpus").read_text().splitlines(True)
    Path("folder").mkdir()
    Path("first.gz").write_bytes(gzip.compress("".join(lines[:300]).encode()))
    Path("folder/second").write_text("".join(lines[300:600]))
    script = "import runpy; runpy.run_module('fastw2v', run_name='__main__')"
    command = [*python(script), *f"train first.gz folder -o m.model - {QUICK}".split()]
    done = run_command(command, tmp_path, input="".join(lines[600:]))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert_same_vectors(Word2Vec.load("m.model").wv, Word2Vec(topics(1000), **SETTINGS).wv)


@pytest.mark.parametrize(
    ("tokenize", "words"),
    [
        ("whitespace", {"Hello,", "我来到北京。"}),
        ("simple", {"hello", "我来到北京"}),
        ("jieba", {"Hello", "我", "来到", "北京"}),
    ],
)
def test_tokenizers_and_encodings(run, tokenize, words):
    Path("gbk").write_text("Hello, 我来到北京。\n" * 999, "gbk")
    assert "--encoding" in run("train gbk -o m.txt", fails=True)
    run(f"train gbk -o m.txt --encoding gbk --tokenize {tokenize} {QUICK}")
    assert KeyedVectors.load_word2vec_format("m.txt").key_to_index.keys() == words


def test_checkpoints_and_fine_tuning(run):
    run(f"train corpus -o m.txt --checkpoint c.model --resume --patience 9 {QUICK}")
    assert "window" in run(
        f"train corpus -o m.txt --checkpoint c.model --resume --window 2 {QUICK}", True
    )
    write_lines(Path("more"), topics(groups=5))
    run("train more -o tuned.model --pretrained m.txt --freeze")
    old, new = Word2Vec.load("c.model").wv, Word2Vec.load("tuned.model").wv
    assert len(new) == 40 and np.array_equal(new[old.index_to_key], old.vectors)


def test_word2vec_c_flags(run):
    flags = "-size 8 -threads 1 -iter 2 -min-count 1 -debug 0"
    run(f"train -train corpus -output vectors -binary 1 -save-vocab words {flags}")
    expected = Word2Vec(topics(1000), alpha=0.05, min_alpha=0.05 * 1e-4, epochs=2, **SETTINGS).wv
    found = KeyedVectors.load_word2vec_format("vectors", "words", binary=True)
    np.testing.assert_array_equal(found[expected.index_to_key], expected.vectors)
    assert found.get_vecattr("g0w0", "count") == expected.get_vecattr("g0w0", "count")
    run(f"-train corpus -read-vocab words -output classes -classes 12 -cbow 0 -sample 0 {flags}")
    rows = [line.split() for line in Path("classes").read_text().splitlines()]
    assert len(rows) == 32
    assert len({(word[:2], label) for word, label in rows}) == len({label for _, label in rows})


def test_queries(run):
    keyed(["a", "b", "c\x1b[2J", 7], [[1, 0], [1, 1], [0, 1], [-1, 1]]).save("v.kv")
    assert run("similar v.kv a --topn 2") == [["b", "0.7071"], ["c\\x1b[2J", "0.0000"]]
    assert run("similar v.kv b 7 --negative a")[0][0] == "c\\x1b[2J"
    keyed("abcd", [[1, 0], [1, 1], [-1, 0.1], [-1, 1]]).save("v.kv")
    Path("questions").write_text(": one\na b c d\na b c zzz\n")
    Path("pairs").write_text("a\tb\t3\na\td\t2\na\tc\t1\n")
    rows = run("evaluate v.kv questions pairs")
    assert ["questions", "Total accuracy", "1.0000", "1/1"] in rows
    assert ["pairs", "Spearman", "1.0000"] in rows


def test_plots(run):
    run(f"train corpus -o m.model {QUICK}")
    run("plot m.model g0w0 -o map.png g1w0 --neighbours 2 --pair g2w0 g3w0")
    run("plot m.model --loss -o loss.svg")
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")
    assert "Mean loss" in Path("loss.svg").read_text()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("", "COMMAND"),
        ("train corpus", "-o"),
        ("train missing -o m.txt", "missing: No such file"),
        ("train bad -o nowhere/m.txt", "nowhere"),
        ("train bad -o m.xyz", ".model"),
        ("train v.txt -o v.txt", "in use"),
        ("train corpus -o m.model --checkpoint m.model", "in use"),
        ("train -train corpus -output v.txt -read-vocab v.txt", "in use"),
        ("train bad -o m.txt", "bad, line 1"),
        ("train corpus -o m.txt --encoding nope", "nope"),
        ("train corpus -o m.txt --window 0", "window"),
        ("train corpus -o m.txt --window wide", "wide"),
        ("train corpus -o m.txt --min-count 99999", "min_count"),
        ("train corpus -o m.txt --model glove --sg 1", "--sg"),
        ("train corpus -o m.txt --freeze", "--pretrained"),
        ("train -train corpus", "-output"),
        ("train -train corpus -output m.txt -read-vocab corpus", "line 1"),
        ("similar v.txt kingg", "king"),
        ("similar corpus king", "neither a header"),
        ("info bad.model", "bad.model"),
        ("plot v.txt -o m.png", "--loss"),
        ("plot v.txt king -o m.nope", "nope"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(run, command, words):
    for name in "bad", "bad.model":
        Path(name).write_bytes(b"\xff\xff not text\n")
    Path("v.txt").write_text("1 2\nking 1 2\n")
    assert words in run(command, fails=True)
    assert sorted(path.name for path in Path().iterdir()) == ["bad", "bad.model", "corpus", "v.txt"]


@pytest.mark.parametrize("command", ["", "train", "train -train x", "similar", "plot"])
def test_help(run, command):
    assert run(f"{command} --help")[0][0].startswith("usage: fastw2v")


def test_raw_text_in_records_and_folders(run):
    Path("news/2020").mkdir(parents=True)
    Path("news/2020/d.jsonl").write_text('{"id": 1, "body": "In New York, हिन्दी!"}\n' * 9, "utf-8")
    for tokenize in "whitespace", "simple":
        assert "--field" in run(f"train news -o m.model --tokenize {tokenize}", fails=True)
    run(f"train news -o m.model --field body --epochs auto {QUICK}")
    model = Word2Vec.load("m.model")
    assert set(model.wv.index_to_key) == {"in", "new", "york", "हिन्दी"} and model.epochs == 200


def test_phrases_are_joined_and_kept(run):
    write_lines(Path("corpus"), topics(999, words=99) + [["New", "York"]] * 20)
    run(f"train corpus -o m.model --phrases --tokenize words {QUICK}")
    assert "new_york" in Word2Vec.load("m.model").wv
    assert Phrases.load("m.model.phrases")[["new", "york"]] == ["new_york"]


def test_from_events_to_a_table_of_neighbours(run):
    rows = [
        f"{n};{-at};0{word}" for n, words in enumerate(topics()) for at, word in enumerate(words)
    ]
    Path("events.csv").write_text("\n".join(["user;time;sku", *rows]))
    columns = "--by user --item sku --order time --gap 5"
    run(f"train events.csv {columns} --window 3,0 -o m.model {QUICK}")
    sessions = Sessions("events.csv", "user", "sku", "time")
    wv = Word2Vec(sessions, window=(3, 0), **SETTINGS).wv
    assert_same_vectors(Word2Vec.load("m.model").wv, wv)
    for flags in "", "--approximate":
        run(f"nearest m.model -o near.parquet --topn 2 {flags}")
        table = pd.read_parquet("near.parquet")
        assert table.key.tolist() == np.repeat(wv.index_to_key, 2).tolist()
        assert table.neighbour.tolist() == wv.nearest(topn=2)[0].ravel().tolist()
        assert table["rank"].tolist() == [1, 2] * 32 and table.score.between(-1, 1).all()
    assert "'user', 'time', 'sku'" in run("train events.csv --by u --item sku -o m.kv", fails=True)
    assert "--field" in run("train events.csv -o m.model", fails=True)
    assert "--item" in run("train events.csv --by user -o m.model", fails=True)


def test_doc2vec_on_repeatable_threads(run):
    run("train corpus --model doc2vec --dm 0 --deterministic --epochs 2 -o d.model")
    expected = Doc2Vec(topics(1000), dm=0, deterministic=True, workers=4, epochs=2)
    assert_same_vectors(Doc2Vec.load("d.model").dv, expected.dv)
    assert ["tags", "1000"] in run("info d.model")
    run("nearest d.model -o near.parquet --topn 1")
    assert pd.read_parquet("near.parquet").key.tolist() == list(range(1000))
    assert ".model" in run("train corpus --model doc2vec -o d.txt", fails=True)
