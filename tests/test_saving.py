"""Saving loses nothing, and leaves a file as `open(path, "wb")` would."""

import errno
import gzip
import os
import re
import sys
import tempfile

import numpy as np
import pytest
from support import assert_same_vectors, keyed, python, run_command, small, topics, write_lines

from fastw2v import KeyedVectors, Word2Vec
from fastw2v._files import locations, staging
from fastw2v.cli import main
from fastw2v.models.word2vec import LineSentence

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX files")

WV = keyed("ab", np.eye(2))


def test_an_open_temporary_file_sees_each_save():
    with tempfile.NamedTemporaryFile() as file:
        for wv in WV, keyed("xyz", np.eye(3)):
            wv.save(file.name)
            file.seek(0)
            assert_same_vectors(KeyedVectors.load(file), wv)


def test_a_mapped_model_outlives_a_save_over_its_file():
    with tempfile.NamedTemporaryFile() as file:
        WV.save(file.name)
        mapped = KeyedVectors.load(file.name, mmap="r")
        keyed("xyz", np.full((3, 3), 7)).save(file.name)
        assert_same_vectors(mapped, WV)


def test_a_mapped_model_outlives_a_save_over_a_linked_file(tmp_path):
    WV.save(path := tmp_path / "m")
    os.link(path, tmp_path / "link")
    mapped = KeyedVectors.load(path, mmap="r")
    keyed("x", [[7]]).save(path)
    assert_same_vectors(mapped, WV)


def test_a_failed_copy_keeps_the_new_content(write, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space")

    monkeypatch.setattr(staging, "_copy_in", full)
    with pytest.raises(OSError, match="kept in") as error:
        WV.save(write(""))
    assert_same_vectors(KeyedVectors.load(str(error.value).split("kept in ")[1]), WV)


def test_hard_links_stay(write):
    os.link(path := write("old"), link := path.with_name("link"))
    WV.save(path)
    assert_same_vectors(KeyedVectors.load(link), WV)


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid(), reason="needs root")
def test_the_owner_stays(write):
    os.chown(path := write("old"), 1234, 5678)
    WV.save(path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


@pytest.mark.parametrize(
    ("call", "code"), [("replace", errno.EBUSY), ("chown", errno.EPERM), ("open", errno.EACCES)]
)
def test_a_file_that_cannot_be_renamed_over_is_written_in_place(write, monkeypatch, call, code):
    """A mounted file, another user's, and one in a read-only folder."""
    path, usual = write("old"), getattr(os, call)

    def refuse(name, *arguments, **options):
        if ".fastw2v-" in str(name):
            raise OSError(code, os.strerror(code))
        return usual(name, *arguments, **options)

    inode = path.stat().st_ino
    monkeypatch.setattr(os, call, refuse)
    WV.save(path)
    assert path.stat().st_ino == inode and os.listdir(path.parent) == [path.name]
    assert_same_vectors(KeyedVectors.load(path), WV)


def test_the_next_save_clears_what_a_killed_one_left(tmp_path):
    code = """
        import os, support
        os.fsync = lambda _: os.kill(os.getpid(), 9)
        support.random_vectors().save("m")
    """
    for _ in range(2):
        assert run_command(python(code), tmp_path).returncode == -9
        assert len(os.listdir(tmp_path)) == 1
    WV.save(tmp_path / "m")
    assert os.listdir(tmp_path) == ["m"]


def test_two_saves_of_one_file_do_not_mix(tmp_path):
    with staging.replacing(str(path := tmp_path / "m"), sync=False) as slow:
        slow.write(b"slow")
        WV.save(path)
        assert_same_vectors(KeyedVectors.load(path), WV)
    assert path.read_bytes() == b"slow" and os.listdir(tmp_path) == ["m"]


def test_no_output_overwrites_an_input(tmp_path):
    path = write_lines(tmp_path / "corpus", topics())
    for action in [
        lambda: small(corpus_file=path, checkpoint=path),
        lambda: small(LineSentence(path), checkpoint=f"file://{path}"),
        lambda: small(topics()).train(corpus_file=path, total_words=1, epochs=1, checkpoint=path),
        lambda: small(topics()).wv.save_word2vec_format(path, fvocab=path),
    ]:
        with pytest.raises(ValueError, match="in use"):
            action()
    assert list(LineSentence(path)) == topics()


@pytest.mark.parametrize("output", ["nosuchstore://bucket/m.model", "http://127.0.0.1:9/m.model"])
def test_an_output_that_cannot_be_written_is_refused_first(output, write, capsys):
    assert main(["train", str(write(b"\xff")), "-o", output]) == 1
    assert re.search("nosuchstore|read-only", capsys.readouterr().err)


def test_a_missing_client_is_found_before_training(tmp_path):
    (tmp_path / "unread").write_bytes(b"\xff")
    code = """
        sys.modules["boto3"] = None
        from fastw2v.cli import main
        main("train unread -o s3://bucket/m.model".split())
    """
    assert "smart_open[s3]" in run_command(python(code), tmp_path).stderr


def test_a_model_whose_last_save_fails_is_kept(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "corpus", topics())
    monkeypatch.setattr(KeyedVectors, "save_word2vec_format", lambda *_, **__: 1 / 0)
    for command in "train corpus -o m.txt", "-train corpus -output m.txt":
        assert main(command.split()) == 1
        assert len(Word2Vec.load(capsys.readouterr().err.split("kept in ")[1].strip()).wv) == 32


@pytest.mark.parametrize("name", ["~/v.txt", "file://{}/v.txt", "~/v.txt.gz"])
def test_appending_starts_on_a_new_line_under_any_name(tmp_path, monkeypatch, name):
    monkeypatch.setenv("HOME", str(tmp_path))
    pack = gzip.compress if name.endswith("gz") else bytes
    (tmp_path / os.path.basename(name)).write_bytes(pack(b"z 1.0 2.0"))
    WV.save_word2vec_format(name := name.format(tmp_path), write_header=False, append=True)
    assert KeyedVectors.load_word2vec_format(name).index_to_key == ["z", "a", "b"]


@pytest.mark.parametrize(
    ("url", "name", "compression"),
    [
        ("s3://b/run#1/v.txt.gz", "s3://b/run#1/v.txt.gz", ".gz"),
        ("s3://b/run@2/x?.gz", "s3://b/run@2/x?.gz", ".gz"),
        ("s3://key:sec/ret@b/x", "s3://b/x", ""),
        ("https://me:pw@host:80/a@b.gz?token=SECRET#x", "https://host:80/a@b.gz", ".gz"),
    ],
)
def test_only_web_addresses_have_queries(url, name, compression):
    assert (locations.name_of(url), locations.compression_of(url)) == (name, compression)


def test_a_windows_drive_in_a_file_url(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "name", "nt")
        path = locations.local_path("file:///C:/x")
    assert path == "C:/x"


def test_a_setting_that_a_checkpoint_lacks_counts_as_its_default(tmp_path):
    small(topics(), checkpoint=(path := tmp_path / "c"))
    older = Word2Vec.load(path)
    del older.resume_point["run"]["shrink_windows"]
    older.save(path)
    with pytest.raises(ValueError, match="shrink_windows"):
        small(topics(), checkpoint=path, resume=True, shrink_windows=False)
    assert_same_vectors(small(topics(), checkpoint=path, resume=True).wv, older.wv)
