"""Training time against another build of fastw2v, such as the last release, in alternating runs."""

import argparse
import json
import os
import subprocess
import sys
from statistics import median

from common import MODES, against, print_header, print_row

# Each case's class, settings, and targets against 0.2.0 for each instruction set.
CASES = {
    "cbow-ns": ("Word2Vec", MODES["cbow-ns"], {"avx512": 2, "avx2": 1.5}),
    "sg-ns": ("Word2Vec", MODES["sg-ns"], {"avx512": 1.6, "avx2": 1.15}),
    "cbow-hs": ("Word2Vec", MODES["cbow-hs"], {"avx512": 1.6, "avx2": 1.3}),
    "sg-hs": ("Word2Vec", MODES["sg-hs"], {"avx512": 1.5, "avx2": 1.15}),
    "fasttext-cbow": ("FastText", MODES["cbow-ns"], {"avx512": 2, "avx2": 1.6}),
    "fasttext-sg": ("FastText", MODES["sg-ns"], {"avx512": 1.4, "avx2": 1.2}),
    "window-50": ("Word2Vec", {"window": 50}, {}),
    "softmax": ("Word2Vec", {"softmax": True, "max_final_vocab": 1000}, {"avx512": 5, "avx2": 5}),
}
TRAIN = """
import json, sys, fastw2v
print(getattr(fastw2v, sys.argv[1])(**json.loads(sys.argv[2])).total_train_time)
"""


def seconds(build: str, cls: str, settings: dict, simd: str) -> float:
    done = subprocess.run(
        [sys.executable, "-c", TRAIN, cls, json.dumps(settings)],
        cwd=build,
        env=os.environ | {"FASTW2V_SIMD": simd},
        capture_output=True,
        check=True,
    )
    return float(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="uncompressed text, one sentence a line")
    parser.add_argument("other", help="a folder that holds the other build's fastw2v package")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--simd", default="avx512")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    shared = {
        "corpus_file": os.path.abspath(options.corpus),
        "epochs": options.epochs,
        "workers": 2,
    }
    builds = options.other, os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    print_header(["Case", "The other build, s", "This one, s", "Gain"])
    for name in options.cases:
        cls, settings, targets = CASES[name]
        turns = [
            [seconds(build, cls, shared | settings, options.simd) for build in builds]
            for _ in range(options.repeats)
        ]
        times = (f"{median(side):.2f}" for side in zip(*turns, strict=True))
        gain = median(theirs / ours for theirs, ours in turns)
        print_row([name, *times, against(gain, targets.get(options.simd, 0))])


if __name__ == "__main__":
    main()
