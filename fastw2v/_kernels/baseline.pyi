from fastw2v._corpus.batches import Encoded
from fastw2v._training.plan import Plan
from fastw2v._types import Array

GROUP: int
NARROW_PANEL: int
WIDE_PANEL: int

def cpu_features() -> dict[str, bool]: ...
def cosines(rows: Array, query: Array, out: Array) -> None: ...
def cosmul(cosines: Array, positive: int, out: Array) -> None: ...
def keep_best(
    scores: Array,
    first_row: int,
    best: Array,
    rows: Array,
    analogies: Array | None = None,
    multiply: bool = False,
    allowed: Array | None = None,
) -> None: ...
def keep_best_products(
    matrix: Array,
    first_row: int,
    panels: Array,
    unit: bool,
    allowed: Array | None,
    barred: Array,
    starts: Array,
    best: Array,
    rows: Array,
) -> None: ...
def infer_batch(plan: Plan, batch: Encoded, rates: Array, vectors: Array) -> bool: ...
def noise_words(plan: Plan, seed: int, count: int) -> list[int]: ...
def train_batch(
    plan: Plan,
    batch: Encoded,
    rates: tuple[float, float],
    seed: int,
    losses: Array | None = None,
) -> tuple[int, float, int, bool]: ...
def train_cells(
    state: Array,
    cells: Array,
    mirrored: bool,
    size: int,
    rate: float,
    locks: Array | None,
) -> float: ...
