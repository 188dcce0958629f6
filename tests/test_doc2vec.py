"""Doc2Vec, and each way in which gensim's goes wrong."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from support import DOCUMENT_MODES, built, hooks, run_python, small, topics, train, write_lines

from fastw2v import Doc2Vec, KeyedVectors, Pairs, Texts, Word2Vec
from fastw2v.models import TaggedDocument, TaggedLineDocument
from fastw2v.similarities import UsearchIndexer

SENTENCES = topics(120, 30)
DOCUMENTS = [TaggedDocument(words, [n]) for n, words in enumerate(SENTENCES)]
NAMED = [TaggedDocument(words, [f"d{n}"]) for n, words in enumerate(SENTENCES)]
each_mode = pytest.mark.parametrize("mode", DOCUMENT_MODES.values(), ids=DOCUMENT_MODES)


def model_of(documents=DOCUMENTS, **settings):
    return small(documents, Doc2Vec, **settings)


def trained_rows(documents=None, **settings):
    """Which rows of `dv` differ from where they start."""
    rows = (model_of(documents, epochs=2, alpha=a, min_alpha=a, **settings) for a in (0, 0.05))
    return np.not_equal(*(model.dv.vectors for model in rows)).any(1)


@each_mode
@pytest.mark.parametrize("loss", [{}, {"hs": 1, "negative": 0}], ids=["ns", "hs"])
def test_documents_of_one_topic_are_near(mode, loss):
    model = model_of(epochs=40, window=1, alpha=0.05, **mode | loss)
    found = model.dv.most_similar_batch(model.infer_vectors(SENTENCES[:40]), topn=1)
    same = [SENTENCES[row][0][:2] == SENTENCES[n][0][:2] for n, ((row, _),) in enumerate(found)]
    assert np.mean(same) > 0.9 and model.loss_history[-1] < model.loss_history[0]


@each_mode
def test_every_kind_of_corpus_trains_alike(mode, tmp_path):
    path = write_lines(tmp_path / "lines.txt", SENTENCES)
    settings = mode | {"epochs": 2, "shrink_windows": False}
    expected = model_of(**settings).dv.vectors
    objects = [SimpleNamespace(words=words, tags=np.array(tags)) for words, tags in DOCUMENTS]
    for corpus in [
        *(SENTENCES, iter(DOCUMENTS), map(TaggedDocument._make, DOCUMENTS), objects),
        *(TaggedLineDocument(path), Texts(path)),
    ]:
        np.testing.assert_array_equal(model_of(corpus, **settings).dv.vectors, expected)
    for more in [{"corpus_file": path}, {"corpus_file": path, "max_vocab_size": 999}]:
        np.testing.assert_array_equal(model_of(None, **settings | more).dv.vectors, expected)
    capped = model_of(iter(DOCUMENTS), max_vocab_size=999, **settings)
    np.testing.assert_array_equal(capped.dv.vectors, expected)


def test_subclasses_get_documents():
    class Own(Doc2Vec):
        def _do_train_job(self, job, alpha, inits):
            assert all(len(document.tags) == 1 for document in job)
            return super()._do_train_job(job, alpha, inits)

    for corpus in iter(NAMED), SENTENCES:
        assert trained_rows(list(corpus)).all()
    assert small(iter(NAMED), Own, epochs=2).loss_history[1] < 4.2


def test_the_constructors_arguments_are_honoured_or_refused():
    assert (model_of(dm_mean=0).cbow_mean, model_of().cbow_mean) == (0, 1)
    assert "g0w0" not in model_of(trim_rule=lambda word, *_: int(word == "g0w0")).wv
    own = KeyedVectors(12)
    model = model_of(dv=own, comment="mine")
    assert model.dv is own and len(own) == 120
    assert str(model) == 'Doc2Vec<"mine",dm/m,d12,n5,w5>'
    assert str(Doc2Vec()) == "Doc2Vec<dm/m,d100,n5,w5,mc5,s0.001,t3>"
    for arguments in [{"dv_mapfile": "x"}, {"trim_rule": max}, {"sg": 1}, {"dv": KeyedVectors(3)}]:
        with pytest.raises((TypeError, ValueError), match=next(iter(arguments))):
            Doc2Vec(**arguments)
    with pytest.raises(ValueError, match="Pairs"):
        model_of(Pairs([1], [2]))


def test_given_document_vectors_are_the_start():
    (own := KeyedVectors(12)).add_vectors(["d3", "other"], np.ones((2, 12)))
    model = model_of(NAMED, dv=own, alpha=0, min_alpha=0)
    assert len(model.dv) == 121 and (model.dv[["d3", "other"]] == 1).all()


def test_the_loss_is_reported():
    model = model_of(compute_loss=True, dm=0, alpha=0, min_alpha=0, negative=1)
    assert model.get_latest_training_loss() == pytest.approx(3600 * 2 * np.log(2), rel=0.03)


def test_every_word_of_a_long_document_trains():
    documents = [TaggedDocument(["a", "b"] * 5000 + ["y", "z"] * 50, [0])]
    assert model_of(documents, dm=0, negative=1, ns_exponent=9).syn1neg[2:].all()


@each_mode
def test_line_n_trains_row_n(write, mode):
    path = write("a b c\n\nd e f\ng h i\n")
    assert trained_rows(corpus_file=path, **mode).tolist() == [True, False, True, True]
    assert list(TaggedLineDocument(path))[1:3] == [([], [1]), (["d", "e", "f"], [2])]
    path = write("a b c " * 9000 + "\n" + "a b\n" * 99 + "a b")
    assert trained_rows(corpus_file=path, workers=2, **mode).tolist() == [True] * 101


def test_a_missing_text_keeps_its_row_and_is_never_an_answer():
    model = model_of(Texts(["a b", None, "b c", "c a"]), epochs=2)
    assert len(model.dv) == 4 and {tag for tag, _ in model.dv.most_similar(0)} == {2, 3}


def test_each_word_has_its_own_lock():
    model = built(DOCUMENTS, cls=Doc2Vec)
    model.wv.vectors_lockf, before = np.resize(np.float32([0, 1]), 32), model.wv.vectors.copy()
    train(model, DOCUMENTS)
    assert (model.wv.vectors != before).any(1).tolist() == [False, True] * 16


def test_concat_counts_its_tags():
    documents = [TaggedDocument(words, [n, "all"]) for n, words in enumerate(SENTENCES)]
    with pytest.raises(ValueError, match="2 tags, but dm_tag_count is 1"):
        model_of(documents, dm_concat=1)
    model = model_of(documents, dm_concat=1, dm_tag_count=2, window=2, epochs=5)
    assert model.layer1_size == model.syn1neg.shape[1] == 72 and "\0" in model.wv
    assert abs(model.infer_vector(SENTENCES[0])).max() > 1 / 12


def test_growth_keeps_every_vector():
    model = model_of([*NAMED[:3], DOCUMENTS[0]])
    before = {tag: model.dv[tag].copy() for tag in model.dv.index_to_key}
    more = [TaggedDocument(["new", "g0w0"], ["fresh", 2, 1, "d1"])]
    model.build_vocab(more, update=True)
    assert model.dv.index_to_key == [0, 1, 2, "d0", "d1", "d2", "fresh"]
    assert list(model.dv.key_to_index) == ["d0", "d1", "d2", "fresh"]
    assert all((model.dv[tag] == vector).all() for tag, vector in before.items())
    assert [model.dv.get_vecattr("d1", name) for name in ("doc_count", "word_count")] == [2, 32]
    train(model, more)
    assert [tag for tag in before if (model.dv[tag] != before[tag]).any()] == ["d1"]
    model.update([TaggedDocument(["new"], [3])])
    assert len(model.dv) == 8 and (model.dv["d2"] == before["d2"]).all()


def test_a_second_vocabulary_starts_afresh():
    model = model_of(NAMED, epochs=5)
    model.build_vocab([TaggedDocument(["a"], ["x"])])
    assert model.dv.index_to_key == ["x"] and abs(model.dv["x"]).max() <= 1 / 12
    (other := small(None, Doc2Vec)).reset_from(model_of(NAMED, epochs=5))
    assert len(other.dv) == 120 and abs(other.dv.vectors).max() <= 1 / 12


@pytest.mark.parametrize(
    ("document", "error", "message"),
    [
        (TaggedDocument(["a"], "12"), TypeError, "tags must be a list"),
        (TaggedDocument(["a"], 12), TypeError, "tags must be a list"),
        (TaggedDocument("hello", [0]), TypeError, "string"),
        (TaggedDocument(["a"], [-1]), ValueError, "-1"),
        (TaggedDocument(["a"], [None]), ValueError, "missing"),
        (TaggedDocument(["a"], [10**9]), ValueError, r"str\(tag\)"),
        (["a"], TypeError, "no tags"),
    ],
)
def test_bad_documents_change_nothing(document, error, message):
    model = model_of(NAMED)
    before = copy.deepcopy(model.dv)
    with pytest.raises(error, match=message):
        model.build_vocab([DOCUMENTS[0], document], update=True)
    assert (
        model.dv.index_to_key == before.index_to_key and (model.dv.vectors == before.vectors).all()
    )


@pytest.mark.parametrize("tag", ["unheard", 0, 500])
def test_an_unknown_tag_is_named(tag):
    with pytest.raises(ValueError, match=f"tag {tag!r} has no vector"):
        train(model_of(NAMED), [TaggedDocument(["g0w0"], [tag])])


def test_rows_between_integer_tags_are_never_answers(caplog, tmp_path):
    model = model_of([TaggedDocument(SENTENCES[n], [1000 * n]) for n in (1, 2, 3)])
    assert "2998 rows" in caplog.text
    model.save(tmp_path / "model")
    dv = Doc2Vec.load(tmp_path / "model").dv
    assert {tag for tag, _ in dv.most_similar(1000)} == {2000, 3000}
    assert set(dv.nearest([1000], 3)[0][0]) == {2000, 3000, None}
    assert len(dv.closer_than(1000, 2000)) < 2 and len(UsearchIndexer(dv).index) == 3


def test_indexing_and_old_names():
    model = model_of()
    assert (model[0] == model.dv.vectors[0]).all() and (model["g0w0"] == model.wv["g0w0"]).all()
    assert model[[0, "g0w0"]].shape == (2, 12) and (model.dm, model.dbow) == (True, False)
    with pytest.deprecated_call():
        assert model.docvecs is model.dv


def test_export(tmp_path):
    model, path = model_of(), tmp_path / "vectors.txt"
    model.save_word2vec_format(path, doctag_vec=True, fvocab=tmp_path / "counts.txt")
    loaded = KeyedVectors.load_word2vec_format(path, tmp_path / "counts.txt")
    assert loaded.index_to_key == model.wv.index_to_key + [f"*dt_{n}" for n in range(120)]
    np.testing.assert_array_equal(loaded.vectors, np.vstack([model.wv.vectors, model.dv.vectors]))
    model.save_word2vec_format(path, doctag_vec=True, word_vec=False, prefix="", binary=True)
    assert len(KeyedVectors.load_word2vec_format(path, binary=True)) == 120


@each_mode
def test_inference_depends_only_on_the_model_and_the_words(mode, tmp_path):
    model = model_of(workers=3, sample=0.01, epochs=3, **mode)
    model.save(tmp_path / "model")
    mapped = Doc2Vec.load(tmp_path / "model", mmap="r")
    documents = [*SENTENCES, SENTENCES[0] * 30, SENTENCES[1][:2]] * 2
    expected = np.array([model.infer_vector(iter(words)) for words in documents])
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(mapped.infer_vector, documents)), expected)
    np.testing.assert_array_equal(mapped.infer_vectors(documents), expected)
    np.testing.assert_array_equal(model.infer_vectors(NAMED), expected[:120])
    with pytest.raises(ValueError, match="read-only"):
        train(mapped, DOCUMENTS)


def test_inference_is_the_same_in_another_process_and_changes_nothing(tmp_path):
    model = model_of()
    model.save(tmp_path / "model")
    twin, vector = pickle.loads(pickle.dumps(model)), model.infer_vector(SENTENCES[0])
    code = f"""
        from fastw2v import Doc2Vec
        print(Doc2Vec.load("model").infer_vector({SENTENCES[0]}).tolist())
    """
    assert run_python(code, tmp_path) == f"{vector.tolist()}\n"
    for each in model, twin:
        train(each, DOCUMENTS)
    np.testing.assert_array_equal(model.dv.vectors, twin.dv.vectors)


def test_inference_follows_the_model_and_its_arguments(caplog):
    model, words = model_of(epochs=5), SENTENCES[0]
    seen = [model.infer_vector(words, **a) for a in ({}, {"min_alpha": 0}, {"epochs": 9}, {})]
    model.negative = 2
    seen.append(model.infer_vector(words))
    model.syn1neg = model.syn1neg / 2
    seen.append(model.infer_vector(words))
    assert len({vector.tobytes() for vector in seen}) == 5
    assert model.similarity_unseen_docs(words, words) == 1 and not caplog.text
    model.infer_vector(["unheard"])
    model.infer_vectors([words, [], ["unheard"]])
    assert "none of the document's words" in caplog.text and "2 documents" in caplog.text
    with pytest.raises(TypeError, match="string"):
        model.infer_vector("a text")
    assert abs(model_of([[1, 2, 3]] * 9, epochs=50).infer_vector(np.array([1, 2]))).max() > 0.5 / 12


def test_a_checkpoint_resumes(tmp_path):
    def fail(model):
        if len(model.loss_history) == 2:
            raise KeyboardInterrupt

    saving = {"epochs": 4, "checkpoint": tmp_path / "run", "resume": True}
    with pytest.raises(KeyboardInterrupt):
        model_of(NAMED, callbacks=hooks(on_epoch_begin=fail), **saving)
    renamed = [TaggedDocument(words, [f"other {tags}"]) for words, tags in NAMED]
    with pytest.raises(ValueError, match="another corpus"):
        model_of(renamed, **saving)
    np.testing.assert_array_equal(
        model_of(NAMED, **saving).dv.vectors, model_of(NAMED, epochs=4).dv.vectors
    )


def test_it_starts_from_word_vectors():
    words = small(SENTENCES, sg=1)
    model = Doc2Vec.from_pretrained(words, NAMED, freeze=True, workers=1)
    assert (model.wv.vectors == words.wv.vectors).all() and len(model.dv) == 120


def test_a_concatenated_input_is_a_language_model():
    sentences = [["a", "b", "up"], ["b", "a", "down"]] * 300
    model = small(sentences, concat=True, window=(4, 0), softmax=True, epochs=10, alpha=0.1)
    for *context, word in sentences[:2]:
        (best, chance), *_ = model.predict_output_word(context)
        assert best == word and chance > 0.9
        assert model.recommend([context], 1)[0].tolist() == [[word]]
    whole, start = model.score([["a", "b", "up"], ["a", "b"]])
    assert np.exp(start) == pytest.approx(0.5, abs=0.1)
    assert np.exp(whole - start) == pytest.approx(model.predict_output_word(["a", "b"])[0][1], 1e-3)
    assert "\0" not in model.recommend([["a"]], 9)[0]
    with pytest.raises(ValueError, match="sg=0"):
        Word2Vec(concat=True, sg=1)


@pytest.mark.parametrize("kind", [list, iter, Texts])
def test_an_update_numbers_plain_documents_on(kind):
    model, more = model_of(SENTENCES), ["g0w0 g0w1", "g1w0 g1w1"]
    before = model.dv.vectors.copy()
    model.update(Texts(more) if kind is Texts else kind(text.split() for text in more))
    assert len(model.dv) == 122 and (model.dv.vectors[:120] == before).all()
    with pytest.raises(ValueError, match=r"use model\.update"):
        model.build_vocab([["a"]], update=True)


def test_a_document_with_no_known_word_is_never_an_answer():
    dv = model_of([*SENTENCES, ["rare"]], min_count=2).dv
    assert 120 not in dv.nearest([0], 200)[0] and len(dv.most_similar(0, among=[1, 120])) == 1


def test_concat_models_pad_and_refuse_early():
    (model := small(None, Doc2Vec, dm_concat=1)).reset_from(model_of())
    assert train(model, DOCUMENTS) == (3600, 3600)
    with pytest.raises(ValueError, match="dm_tag_count"):
        model.update([TaggedDocument(["new"], ["a", "b"])])
    assert (len(model.dv), len(model.wv)) == (120, 33)


def test_inference_notices_an_edited_count():
    (model := model_of()).infer_vector(SENTENCES[0])
    model.wv.set_vecattr("g0w0", "count", 10**6)
    first, second = (each.infer_vector(SENTENCES[0]) for each in (model, copy.deepcopy(model)))
    np.testing.assert_array_equal(first, second)
