"""The compiled kernels, built once per instruction set. The widest that the CPU runs is used."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

try:
    from fastw2v._kernels import baseline
except ImportError as error:
    raise ImportError(
        "fastw2v's compiled modules are not built. Run `pip install .` in its source folder and "
        "import it from elsewhere, or run `pip install -e .` to build them in place."
    ) from error

AVAILABLE = [
    *(
        name
        for name, ok in baseline.cpu_features().items()
        if ok and find_spec(f"{__name__}.{name}")
    ),
    "baseline",
]
INSTRUCTION_SET = os.environ.get("FASTW2V_SIMD") or AVAILABLE[0]
if INSTRUCTION_SET not in AVAILABLE:
    raise ImportError(f"FASTW2V_SIMD is {INSTRUCTION_SET!r}, but this machine runs {AVAILABLE}")

if TYPE_CHECKING:
    active = baseline
else:
    active = import_module(f"{__name__}.{INSTRUCTION_SET}")
