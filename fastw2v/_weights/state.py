"""The attributes through which a model and its parts meet. Users may assign any of them."""

from typing import Any

import numpy as np

from fastw2v._formats.native import SaveLoad
from fastw2v._types import Array, Epochs


class ModelState(SaveLoad):
    wv: Any  # the KeyedVectors of this kind of model
    vector_size: int
    layer1_size: int
    alpha: float
    min_alpha: float
    epochs: Epochs
    workers: int
    seed: int | None
    encoding: str
    min_count: int
    max_vocab_size: int | None
    max_final_vocab: int | None
    sample: float | None
    sorted_vocab: int
    null_word: int
    compute_loss: bool
    concat: bool = False
    comm: Any = None
    progress: bool | None = None
    # What counting and training leave behind.
    random: np.random.RandomState
    corpus_count: int
    corpus_total_words: int
    effective_min_count: int
    carried_counts: Array
    train_count: int
    total_train_time: float
    running_training_loss: float
    min_alpha_yet_reached: float
    loss_history: list[float]
    syn1neg: Array
    syn1: Array
