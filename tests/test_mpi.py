"""Real `mpiexec` jobs on this machine, and the division of files among ranks."""

import gzip
import os
import shutil
import sys
from importlib.util import find_spec

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_vectors, python, run_command, separation, topics, write_lines

from fastw2v import Word2Vec
from fastw2v._corpus import shards

MPIEXEC = shutil.which("mpiexec", path=os.path.dirname(sys.executable)) or shutil.which("mpiexec")
PRELUDE = """
        import os, zlib, numpy as np, fastw2v
        from mpi4py import MPI
        from support import *
        comm = MPI.COMM_WORLD
        def check_same(model):
            state = fastw2v._formats.native.tensors_of(model, {"lifecycle_events"})
            del state["state"]  # it has each rank's own timings
            sums = [zlib.crc32(np.ascontiguousarray(array)) for array in state.values()]
            mine = sums, model.wv.index_to_key, model.loss_history
            assert all(other == mine for other in comm.allgather(mine))
"""


@pytest.fixture
def job(tmp_path):
    if not (MPIEXEC and find_spec("mpi4py")):
        pytest.skip("needs mpi4py and mpiexec")
    write_lines(tmp_path / "text", topics(2000))

    def job(ranks, code, *arguments, fails=False):
        command = [MPIEXEC, "-n", str(ranks), *python(PRELUDE + code), *arguments]
        done = run_command(command, tmp_path)
        assert bool(done.returncode) == fails, done.stderr
        return done

    return job


def test_every_mode_learns_and_ranks_agree(job):
    code = """
        cases = [*MODES.values(), {"softmax": True}, {"workers": 3, "seed": None}]
        cases += [{"cls": FastText, "sg": sg} for sg in (0, 1)]
        for settings in cases:
            model = small(corpus_file="text", comm=comm, epochs=3, **settings)
            check_same(model)
            alone = small(corpus_file="text", epochs=3, **settings)
            assert model.wv.index_to_key == alone.wv.index_to_key
            assert (model.wv.expandos["count"] == alone.wv.expandos["count"]).all()
            assert separation(model.wv) > 0.7 * separation(alone.wv), settings
            assert abs(model.min_alpha_yet_reached - model.min_alpha) < 1e-9
            for each in model, alone:  # the loss of the final weights
                each.train(corpus_file="text", total_words=1, epochs=1, start_alpha=0, end_alpha=0)
            assert model.loss_history[-1] < 1.05 * alone.loss_history[-1], settings
    """
    job(3, code)


def test_uneven_and_empty_shards_and_further_training(job):
    code = """
        shard = [topics(1500, groups=2), [], topics(500, seed=1), [["g0w0"]]][comm.rank]
        model = small(iter(shard), comm=comm, epochs=3, sg=1)
        assert (model.corpus_count, len(model.wv)) == (2001, 32) and separation(model.wv) > 0.3
        more = topics(100, groups=5, seed=comm.rank)
        model.build_vocab(more, update=True)
        assert train(model, more) == (4800, 4800)
        check_same(model)
    """
    job(4, code)


def test_one_ranks_callback_stops_all(job):
    code = """
        stop = [fastw2v.models.callbacks.EarlyStopping(1, 0.9)] if comm.rank else []
        assert len(small(corpus_file="text", comm=comm, epochs=9, callbacks=stop).loss_history) == 2
    """
    job(2, code)


@pytest.mark.parametrize("name", ["window", "epochs", "min_count"])
def test_different_settings_are_refused_on_every_rank(job, name):
    code = f"""
        try:
            small(corpus_file="text", comm=comm, {name}=1 + comm.rank)
        except ValueError as error:
            print(error)
    """
    assert job(2, code).stdout.count(f"the ranks differ in {name}") == 2


def test_a_different_file_on_each_rank_is_refused(job, tmp_path):
    write_lines(tmp_path / "other", topics(2000, seed=1))
    code = """        small(corpus_file=["text", "other"][comm.rank], comm=comm)"""
    assert "LineSentence" in job(2, code, fails=True).stderr


def test_a_failure_in_the_last_hook_ends_the_job(job):
    code = """
        small(corpus_file="text", comm=comm, callbacks=hooks(on_train_end=lambda _: 1 / comm.rank))
        comm.barrier()
    """
    assert "ZeroDivisionError" in job(2, code, fails=True).stderr


@pytest.mark.parametrize("failure", ["raise OSError('disk on fire')", "os.kill(os.getpid(), 9)"])
def test_a_failed_rank_ends_the_job_and_it_resumes(job, tmp_path, failure):
    code = f"""
        def fail(model):
            if comm.rank == 1 and len(model.loss_history) == 2 and "fail" in sys.argv:
                comm.recv()
                {failure}
            if comm.rank == 0 and len(model.loss_history) == 2 and "fail" in sys.argv:
                comm.send("saved", 1)
        settings = dict(corpus_file="text", comm=comm, epochs=4)
        model = small(checkpoint="c", resume=True, callbacks=hooks(on_epoch_begin=fail), **settings)
        check_same(model)
        assert_same_vectors(model.wv, small(**settings).wv)
    """
    done = job(2, code, "fail", fails=True)
    assert "disk on fire" in done.stderr or "kill" in (done.stdout + done.stderr).lower()
    assert len(Word2Vec.load(tmp_path / "c").loss_history) == 2
    job(2, code)


def test_the_command_line(job, tmp_path):
    code = """
        from fastw2v.cli import main
        sys.stderr = sys.stderr if comm.rank == 0 else sys.stdout
        sys.exit(main())
    """
    (tmp_path / "text.gz").write_bytes(gzip.compress((tmp_path / "text").read_bytes()))
    flags = ["--mpi", "--sg=1", "--workers=1", "--sample=0", "--progress", "--output=m.model"]
    done = job(3, code, "train", "text.gz", *flags)
    assert "Epoch 5/5: 100%" in done.stderr and not done.stdout  # only rank 0 has a bar
    model = Word2Vec.load(tmp_path / "m.model")
    assert model.corpus_total_words == 24000 and separation(model.wv) > 0.3
    failed = job(2, code, "train", "missing", *flags, fails=True)
    assert "missing: No such file" in failed.stdout + failed.stderr


def test_one_rank_is_the_same_as_no_mpi(job, tmp_path):
    job(1, """        Word2Vec(corpus_file="text", comm=comm, workers=1).save("m")""")
    assert_same_vectors(Word2Vec.load(tmp_path / "m").wv, Word2Vec(topics(2000), workers=1).wv)


@given(
    st.text("ab汉 \n\r", max_size=60),
    st.integers(1, 7),
    st.sampled_from(["utf-8", "utf-8-sig", "gbk", "utf-16"]),
    st.sampled_from([2, 1000]),
)
def test_shares_cover_a_file_exactly_once(tmp_path_factory, text, size, encoding, reach):
    (path := tmp_path_factory.getbasetemp() / "shared").write_bytes(text.encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shards, "REACH", reach)
        parts = [shards.TextFiles([path], encoding, rank, size) for rank in range(size)]
        assert [word for part in parts for words in part for word in words] == text.split()


def test_a_rank_reads_only_its_share_and_keeps_lines_whole(tmp_path):
    path = write_lines(tmp_path / "text", sentences := topics(1000))
    parts = [list(shards.TextFiles([path], "utf-8", rank, 4)) for rank in range(4)]
    assert [words for part in parts for words in part] == sentences
    with shards.Shard(path, 2, 4) as share:
        assert len(share.read()) == pytest.approx(os.path.getsize(path) / 4, abs=60)


def test_a_rank_that_is_bound_to_one_core_says_so(job):
    code = """
        os.cpu_count, os.sched_getaffinity = lambda: 8, lambda _: {0}
        small(corpus_file="text", comm=comm, workers=int(sys.argv[1]))
    """
    assert "--bind-to none" in job(2, code, "-1").stderr
    assert not job(2, code, "1").stderr
