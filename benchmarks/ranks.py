"""Train skip-gram on 1, 2 and 8 MPI ranks in turn, and project the traffic to a larger job."""

import argparse
import json
import logging
import math
import subprocess
import sys
from pathlib import Path
from statistics import mean, median

import numpy as np
from common import against, print_header, print_row, quality, timed, unpacked

from fastw2v import Word2Vec
from fastw2v._training import sharing
from fastw2v._training.backends import replicas
from fastw2v._training.plan import make_plan

SPEED_TARGET = 1.6  # of two ranks
TOLERANCE = 0.015  # of eight ranks, on analogies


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


def modelled_traffic(counts: np.ndarray, size: int, ranks: int, epochs: int) -> float:
    """MB merged for each million words, by the merge schedule, if every row that is due changed."""
    model = Word2Vec(sg=1, vector_size=1, min_count=1)
    model.build_vocab_from_freq(dict(enumerate(counts.tolist())))
    plan = make_plan(model._weights, model.alpha)
    rounds = replicas.ROUNDS * (ranks - 1)
    kept = (counts @ (plan.keep / 2**32)) * epochs / rounds
    rows = 0
    for weights in plan.matrices:
        longest = np.sort(sharing.safe_periods(weights.load) / replicas.CAUTION)
        for number in range(1, rounds + 1):
            period = kept * model.alpha * (1 - number / rounds) * (1 - 1 / ranks)
            last = number % math.ceil(rounds / epochs) == 0
            rows += longest.searchsorted(replicas.next_chance(number, period, last))
    return rows * size * 4 / (counts.sum() * epochs)


def project(path: Path, measured: float, words_a_second: float) -> None:
    """Scale the traffic measured on 8 ranks to a Zipf vocabulary of a million words."""
    model = Word2Vec()
    model.build_vocab(corpus_file=path)
    calibration = measured / modelled_traffic(model.wv.expandos["count"], 100, 8, 5)
    zipf = 1 / np.arange(1, 1_000_001)
    print_header(["Billion words", "Machines", "MB a million words", "10 Gbit/s", "100 Gbit/s"])
    for billions in 1, 100:
        for ranks in 8, 32:
            counts = np.ceil(zipf / zipf.sum() * billions * 1e9)
            traffic = calibration * modelled_traffic(counts, 300, ranks, 5)
            computing = 1e6 / (words_a_second * ranks)
            wire = 2 * (ranks - 1) / ranks * traffic * 8e6  # bits, in a ring all-reduce
            shares = (computing / (computing + wire / link) for link in (1e10, 1e11))
            print_row([billions, ranks, f"{traffic:.1f}", *(f"{share:.0%}" for share in shares)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="English text, one sentence a line; may be compressed")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument(
        "--machine", type=float, default=15e6, help="its words a second at size 300"
    )
    parser.add_argument("--as-rank", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_rank:
        return one_rank(options.corpus, options.as_rank)

    runs: dict[int, list[list[float]]] = {1: [], 2: [], 8: []}
    with unpacked(options.corpus) as path:
        for seed in range(1, options.turns + 1):
            for ranks, results in runs.items():
                command = ["mpiexec", "-n", str(ranks), sys.executable, __file__, str(path)]
                results.append(json.loads(subprocess.check_output([*command, f"--as-rank={seed}"])))
                print(ranks, results[-1], file=sys.stderr, flush=True)
        print_header(["Ranks", "Wall s", "MB a million words", "Analogy", "WS353", "SimLex", ""])
        means = {ranks: list(map(mean, zip(*each, strict=True))) for ranks, each in runs.items()}
        gain = median(one[0] / two[0] for one, two in zip(runs[1], runs[2], strict=True))
        gap = means[1][2] - means[8][2]
        verdicts = "", against(gain, SPEED_TARGET), f"{gap:.3f} below (at most {TOLERANCE})"
        for (ranks, (_, traffic, *scores)), verdict in zip(means.items(), verdicts, strict=True):
            seconds = median(run[0] for run in runs[ranks])
            print_row(
                [ranks, f"{seconds:.1f}", f"{traffic:.0f}", *map("{:.3f}".format, scores), verdict]
            )
        return project(path, means[8][1], options.machine)


if __name__ == "__main__":
    main()
