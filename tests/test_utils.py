import re
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run_python

from fastw2v import matutils, utils
from fastw2v.models.word2vec import LineSentence

LETTERS = re.compile(r"[^\W\d]+")


def test_every_character_is_classed_as_the_re_module_does():
    text = " ".join(map(chr, range(sys.maxunicode + 1)))
    assert list(utils.simple_tokenize(text)) == LETTERS.findall(text)


@given(st.text("aB_ 1²é词İ-"), st.integers(0, 3), st.integers(0, 6))
def test_simple_preprocess(text, shortest, longest):
    words = LETTERS.findall(text.lower())
    expected = [word for word in words if shortest <= len(word) <= longest and word[0] != "_"]
    assert utils.simple_preprocess(text, min_len=shortest, max_len=longest) == expected


def test_text_helpers():
    assert utils.simple_preprocess("Žluť 42 a KŮŇ".encode() + b"\xff", deacc=True) == [
        "zlut",
        "kun",
    ]
    assert list(utils.tokenize("Été 2x".encode("latin1"), lower=True, encoding="latin1")) == [
        "été",
        "x",
    ]
    assert utils.deaccent("한글 é") == "한글 e"
    assert utils.to_unicode(utils.to_utf8("词".encode("gbk"), encoding="gbk")) == "词"


def test_save_as_line_sentence(tmp_path):
    path = tmp_path / "corpus.gz"
    utils.save_as_line_sentence([["词", b"b"], [1, 2]], path)
    with pytest.raises(ValueError, match="'new york'"):
        utils.save_as_line_sentence([["new york"]], path)
    assert list(LineSentence(path)) == [["词", "b"], ["1", "2"]]
    with utils.open(path, "rb") as stream:
        assert stream.read() == "词 b\n1 2\n".encode()


def test_corpus_wrappers():
    assert list(utils.RepeatCorpus([1, 2], 5)) == [1, 2, 1, 2, 1]
    assert list(utils.RepeatCorpusNTimes([1, 2], 2)) == [1, 2, 1, 2]
    clipped = utils.ClippedCorpus([1, 2, 3], 2)
    assert (list(clipped), len(clipped)) == ([1, 2], 2)
    assert list(utils.grouper(range(5), 2)) == [[0, 1], [2, 3], [4]]


def test_prune_vocab():
    vocab = {"a": 1, "b": 2, "c": 9}
    assert utils.prune_vocab(vocab, 3, lambda word, *_: word == "a" and utils.RULE_KEEP) == 2
    assert vocab == {"a": 1, "c": 9}


def test_unitvec():
    assert matutils.unitvec(np.array([3, 4], np.float32)).dtype == np.float32
    vector, length = matutils.unitvec(np.array([1, -3]), "l1", return_norm=True)
    assert (vector.tolist(), length) == ([0.25, -0.75], 4)
    assert matutils.unitvec(np.zeros(2)).tolist() == [0, 0]


@pytest.mark.parametrize("dtype", [np.uint8, int, float])
def test_argsort(dtype):
    values = np.array([2, 0, 9, 4], dtype)
    assert matutils.argsort(values).tolist() == [1, 0, 3, 2]
    assert matutils.argsort(values, 2, reverse=True).tolist() == [2, 3]
    assert matutils.argsort(values, 0).tolist() == []


def test_importing_is_light_and_reaches_gensims_paths(tmp_path):
    code = """
        import fastw2v
        models = fastw2v.models
        print(models.word2vec.FAST_VERSION, models.basemodel.BaseTopicModel.__name__)
        print({"scipy", "smart_open", "gensim"} & set(sys.modules))
    """
    assert run_python(code, tmp_path) == "1 BaseTopicModel\nset()\n"
