"""URLs, against a server on the loopback address."""

import functools
import gzip
import threading
import traceback
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import assert_same_vectors, small

from fastw2v import KeyedVectors, Word2Vec


@pytest.fixture
def url(tmp_path, monkeypatch):
    pytest.importorskip("requests")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield f"http://dummy:secret@127.0.0.1:{server.server_port}"
        server.shutdown()
        thread.join()


def test_corpora_vectors_and_models(url, write, tmp_path):
    write(gzip.compress(b"a b c\nb c d\n"), "corpus.gz")
    model = small(corpus_file=f"{url}/corpus.gz?token=secret")
    assert_same_vectors(model.wv, small([list("abc"), list("bcd")]).wv)
    model.save(tmp_path / "model")
    model.wv.save_word2vec_format(f"file://{tmp_path}/vectors.bz2", binary=True)
    assert_same_vectors(Word2Vec.load(f"{url}/model").wv, model.wv)
    loaded = KeyedVectors.load_word2vec_format(f"{url}/vectors.bz2", binary=True)
    assert_same_vectors(loaded, model.wv)


@pytest.mark.parametrize("action", [KeyedVectors.load, lambda url: small(corpus_file=url), small])
def test_a_failed_request_shows_no_secret(url, action):
    with pytest.raises((OSError, TypeError), match="/absent") as error:
        action(f"{url}/absent?token=secret")
    assert "secret" not in "".join(traceback.format_exception(error.value, limit=0))


def test_a_cut_download_is_named(url, write, monkeypatch):
    write("a b c\n" * 99, "corpus")
    monkeypatch.setattr(SimpleHTTPRequestHandler, "copyfile", lambda _, a, b: b.write(a.read(50)))
    with pytest.raises(EOFError, match="/corpus is cut short"):
        small(corpus_file=f"{url}/corpus")


def test_our_messages_leave_out_a_urls_secrets(url, write):
    write("not vectors", "bad")
    with pytest.raises(ValueError, match=r"127\.0\.0\.1:\d+/bad") as error:
        KeyedVectors.load_word2vec_format(f"{url}/bad?token=secret")
    assert "secret" not in str(error.value)
