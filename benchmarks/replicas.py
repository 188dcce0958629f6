"""Repeatable threads, MPI ranks, and two ranks on a slow link, which needs root."""

import argparse
import json
import logging
import math
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import numpy as np
from common import (
    MODES,
    against,
    isolated,
    memory,
    print_header,
    print_row,
    quality,
    timed,
    unpacked,
)

from fastw2v import Word2Vec

SPEED_TARGET = 1.5  # of two against one
TOLERANCE = 0.015  # of eight ranks, on analogies
TRAFFIC_TARGETS = {2: 27 / 4, 8: 70 / 4}  # a quarter of 0.2.0's MB a million words
SCORES = ["Analogy", "WS353", "SimLex"]
LINK = "1gbit"


def on_threads(path: Path, settings: dict) -> list[float]:
    model = Word2Vec(corpus_file=path, deterministic=True, **settings)
    return [model.total_train_time, memory(), *quality(model.wv)]


def threads(path: Path, options: argparse.Namespace) -> None:
    print_header(["Mode", "Workers", "Training s", "Peak MB", *SCORES, "Against one"])
    for mode in options.modes:
        turns = np.array(
            [
                [
                    isolated(on_threads, path, MODES[mode] | {"workers": n, "seed": seed})
                    for n in options.workers
                ]
                for seed in range(1, options.turns + 1)
            ]
        )
        for workers, runs in zip(options.workers, turns.transpose(1, 0, 2), strict=True):
            gain = against(np.median(turns[:, 0, 0] / runs[:, 0]), SPEED_TARGET) * (workers == 2)
            cells = f"{np.median(runs[:, 0]):.1f}", f"{runs[:, 1].max():.0f}"
            print_row([mode, workers, *cells, *map("{:.3f}".format, runs.mean(0)[2:]), gain])


def one_rank(path: str, seed: int) -> None:
    from mpi4py import MPI

    sent = []
    logger = logging.getLogger("fastw2v.models.word2vec")
    logger.setLevel(logging.INFO)
    logger.addFilter(lambda line: sent.append(line.args[1]) if "merged" in line.msg else False)
    comm = MPI.COMM_WORLD
    comm.barrier()
    seconds, model = timed(Word2Vec, corpus_file=path, sg=1, workers=1, seed=seed, comm=comm)
    if comm.rank == 0:
        words = model.corpus_total_words * model.epochs / 1e6
        print(json.dumps([seconds, sum(sent) / 1e6 / words, *quality(model.wv)]))


def job(launcher: list[str], path: Path, seed: int, **environment: str) -> list[float]:
    command = [*launcher, sys.executable, __file__, str(path), f"--as-rank={seed}"]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


def ranks(path: Path, options: argparse.Namespace) -> None:
    print_header(["Ranks", "Wall s", "MB a million words", *SCORES, "Target"])
    seeds, counts = range(1, options.turns + 1), options.ranks
    turns = np.array(
        [[job(["mpiexec", "-n", str(n)], path, seed) for n in counts] for seed in seeds]
    )
    for count, runs in zip(counts, turns.transpose(1, 0, 2), strict=True):
        _, traffic, *scores = runs.mean(0)
        target = f"{TRAFFIC_TARGETS[count]} MB" if count in TRAFFIC_TARGETS else ""
        target += f", and {TOLERANCE} below one rank" * (count == 8)
        cells = f"{np.median(runs[:, 0]):.1f}", f"{traffic:.1f}", *map("{:.3f}".format, scores)
        print_row([count, *cells, target])


@contextmanager
def two_hosts() -> Iterator[list[str]]:
    """Two network namespaces and a shaped link. Yields the command that starts a rank in each."""

    def run(command: str) -> None:
        subprocess.run(command.split(), check=True)

    with ExitStack() as stack:
        for n in 0, 1:
            run(f"ip netns add fastw2v{n}")
            stack.callback(run, f"ip netns delete fastw2v{n}")
        run("ip link add link0 netns fastw2v0 type veth peer name link0 netns fastw2v1")
        for n in 0, 1:
            run(f"ip -n fastw2v{n} address add 10.99.0.{n + 1}/24 dev link0")
            run(f"ip -n fastw2v{n} link set link0 up")
            run(
                f"tc -n fastw2v{n} qdisc add dev link0 root tbf rate {LINK} burst 128k latency 50ms"
            )
        # Without these, MPICH would see one machine and use shared memory.
        network = "MPIR_CVAR_NOLOCAL=1 MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp FI_TCP_IFACE=link0"
        enter = 'exec ip netns exec fastw2v$PMI_RANK taskset -c $PMI_RANK "$@"'
        yield ["env", *network.split(), "mpiexec", "-n", "2", "sh", "-c", enter, "rank"]


def link(path: Path, options: argparse.Namespace) -> None:
    print_header([f"At {LINK}", "One rank, s", "Two ranks, s", "Gain"])
    builds = {"This build": {}} | (
        {"The other": {"PYTHONPATH": options.other}} if options.other else {}
    )
    with two_hosts() as launcher:
        for name, environment in builds.items():
            turns = [
                [
                    job(each, path, seed + 1, **environment)[0]
                    for each in (["mpiexec", "-n", "1"], launcher)
                ]
                for seed in range(options.turns)
            ]
            gain = against(median(one / two for one, two in turns), SPEED_TARGET)
            print_row([name, *map("{:.1f}".format, np.median(turns, 0)), gain])


def modelled_traffic(counts: np.ndarray, size: int, ranks: int, epochs: int) -> float:
    """MB merged for each million words, by the merge schedule, if every row that is due changed."""
    from fastw2v._training.backends import replicas
    from fastw2v._training.plan import make_plan
    from fastw2v._training.transports import Transport, Urgency

    model = Word2Vec(sg=1, vector_size=1, min_count=1)
    model.build_vocab_from_freq(dict(enumerate(counts.tolist())))
    plan, words = make_plan(model._weights, model.alpha), counts.sum() * epochs
    rounds = max(replicas.rounds_for(ranks, sg=True), int(words / ranks / Transport.longest_round))
    kept = (counts @ (plan.keep / 2**32)) * epochs / rounds
    rows = 0
    for urgency in (Urgency(table.load, ranks) for table in plan.matrices.values()):
        for number in range(1, rounds + 1):
            period = kept * model.alpha * (1 - number / rounds) * (1 - 1 / ranks)
            last = number % math.ceil(rounds / epochs) == 0
            rows += urgency.due(replicas.next_chance(number, period, last))
    return rows * size / words


def projection(path: Path, options: argparse.Namespace) -> None:
    """Scale the traffic measured on 8 ranks to a Zipf vocabulary of a million words."""
    model = Word2Vec()
    model.build_vocab(corpus_file=path)
    calibration = options.traffic / modelled_traffic(model.wv.expandos["count"], 100, 8, 5)
    zipf = 1 / np.arange(1, 1_000_001)
    print_header(["Billion words", "Machines", "MB a million words", "10 Gbit/s", "100 Gbit/s"])
    for billions, machines in [(0.1, 8), (1, 2), (1, 8), (10, 8), (100, 8), (100, 32)]:
        counts = np.ceil(zipf / zipf.sum() * billions * 1e9)
        traffic = calibration * modelled_traffic(counts, 300, machines, 5)
        computing = 1e6 / (options.machine * machines)
        wire = 2 * (machines - 1) / machines * traffic * 8e6  # bits, in a ring all-reduce
        merging = traffic * 1e6 / options.merging
        gains = (
            machines * computing / (max(computing, wire / rate) + merging) for rate in (1e10, 1e11)
        )
        print_row([billions, machines, f"{traffic:.1f}", *(f"{gain:.1f}x" for gain in gains)])


def main() -> None:
    parts = {part.__name__: part for part in (threads, ranks, link, projection)}
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("corpus", help="English text, one sentence a line; may be compressed")
    add("--only", nargs="+", choices=parts, default=["threads", "ranks"])
    add("--turns", type=int, default=3)
    add("--modes", nargs="+", choices=MODES, default=["sg-ns", "cbow-ns"])
    add("--workers", nargs="+", type=int, default=[1, 2, 8, 32])
    add("--ranks", nargs="+", type=int, default=[1, 2, 8])
    add("--other", help="for link: a folder that holds another build's fastw2v package")
    add("--traffic", type=float, help="for projection: the MB a million words of 8 ranks")
    add("--machine", type=float, default=15e6, help="its words a second at size 300")
    add("--merging", type=float, default=4e8, help="the bytes a second that one rank can merge")
    add("--as-rank", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_rank:
        one_rank(options.corpus, options.as_rank)
        return
    with unpacked(options.corpus) as path:
        for name in options.only:
            parts[name](path, options)


if __name__ == "__main__":
    main()
