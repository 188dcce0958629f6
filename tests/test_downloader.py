"""Downloads, from a mock of gensim-data on the loopback interface."""

import functools
import gzip
import hashlib
import json
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from importlib.util import find_spec

import pytest
from support import assert_same_vectors, random_vectors, run_python

from fastw2v import downloader


@pytest.fixture
def host(tmp_path, monkeypatch):
    """The paths that were asked for."""
    asked, listing = [], {"corpora": {"wiki": {}}, "models": {}}
    for name in "text", "binary", "text8", "damaged":
        (path := tmp_path / "host" / name / f"{name}.gz").parent.mkdir(parents=True)
        path.with_name("__init__.py").write_text("raise SystemExit")
        if name == "text8":
            path.write_bytes(gzip.compress(b"one two three"))
        else:
            random_vectors().save_word2vec_format(path, binary=name == "binary")
        checksum = hashlib.md5(path.read_bytes() + b"!" * (name == "damaged")).hexdigest()
        listing["corpora" if name == "text8" else "models"][name] = {"checksum": checksum}
    (tmp_path / "host" / "list.json").write_text(json.dumps(listing))

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=tmp_path / "host")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(downloader, "BASE_DIR", str(tmp_path / "cache"))
        monkeypatch.setattr(
            downloader, "DOWNLOAD_BASE_URL", url := f"http://127.0.0.1:{server.server_port}"
        )
        monkeypatch.setattr(downloader, "DATA_LIST_URL", f"{url}/list.json")
        yield asked
        server.shutdown()


@pytest.mark.parametrize("name", ["text", "binary"])
def test_vectors_are_downloaded_once_and_no_code_is(host, name, tmp_path):
    for _ in range(2):
        assert_same_vectors(downloader.load(name), random_vectors())
    assert host == ["/list.json", f"/{name}/{name}.gz"]
    assert downloader.load(name, return_path=True) == str(tmp_path / "cache" / name / f"{name}.gz")
    if find_spec("gensim"):  # which imports a download's folder
        code = f"import {name}; print(len({name}.load_data()))"
        assert run_python(code, tmp_path / "cache") == "200\n"


def test_text8(host):
    assert list(downloader.load("text8")) == [["one", "two", "three"]]


def test_gensims_downloads_are_used_without_their_code(host, tmp_path):
    (tmp_path / "host").rename(tmp_path / "cache")
    assert len(downloader.load("text")) == 200 and not host


def test_the_list_is_kept_for_when_the_host_fails(host, tmp_path):
    names = {"corpora": ["text8"], "models": ["text", "binary", "damaged"]}
    assert downloader.info(name_only=True) == names
    (tmp_path / "host" / "list.json").write_text("<html>Please sign in")
    assert downloader.info(name_only=True) == names and "checksum" in downloader.info("text")


@pytest.mark.parametrize(
    ("name", "message"), [("damaged", "MD5"), ("wiki", "text8, text"), ("../text", "not the name")]
)
def test_what_is_refused_leaves_nothing(host, tmp_path, name, message):
    with pytest.raises(ValueError, match=message):
        downloader.load(name)
    assert {path.name for path in tmp_path.glob("cache/*")} <= {"information.json"}
