from fastw2v._types import Array

def hash_ngrams(
    words: list[bytes], min_n: int, max_n: int, line_end: bytes | None
) -> tuple[Array, Array]: ...
