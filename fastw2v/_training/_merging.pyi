from fastw2v._types import Array

def merge_copies(
    array: Array, slots: Array, copies: Array, rows: Array, gains: Array, refresh: bool
) -> None: ...
def measure_changes(array: Array, rows: Array, base: Array) -> Array: ...
def quantise(
    array: Array,
    rows: Array,
    base: Array,
    changed: Array,
    units: Array,
    limits: Array,
    levels: Array,
) -> None: ...
def apply_totals(
    array: Array,
    rows: Array,
    base: Array,
    changed: Array,
    units: Array,
    own: Array,
    totals: Array,
    squares: Array,
    gains: Array,
) -> None: ...
