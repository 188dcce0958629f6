"""Hooks into training."""

import math
from typing import Any

from fastw2v._checks import real_number, whole_number
from fastw2v._training.hooks import LossWatcher, StopTraining

__all__ = ["CallbackAny2Vec", "EarlyStopping", "StopTraining"]


class CallbackAny2Vec:
    """Override any of these. They run in the caller's thread, while no weight is changing.

    A hook may query, save or edit the model. An exception ends training and, unless it is
    `StopTraining`, reaches the caller.
    """

    def on_train_begin(self, model: Any) -> None:
        """Called before the first epoch."""

    def on_epoch_begin(self, model: Any) -> None:
        """Called before each epoch."""

    def on_epoch_end(self, model: Any) -> None:
        """Called after each epoch."""

    def on_train_end(self, model: Any) -> None:
        """Called after the last epoch."""


class EarlyStopping(CallbackAny2Vec, LossWatcher):
    """Ends training when the loss in `model.loss_history` has stopped falling.

    Parameters
    ----------
    patience : int
        How many epochs in a row may fail to improve on the best one.
    min_delta : float
        The least fall that counts, as a share of the best loss.

    Attributes
    ----------
    stopped_epoch : int or None
        How many epochs the latest call had run, if it was stopped.
    """

    def __init__(self, patience: int = 2, min_delta: float = 0.001) -> None:
        self.patience = whole_number("patience", patience, 1)
        self.min_delta = real_number("min_delta", min_delta, 0)
        self.stopped_epoch: int | None = None
        self._earlier = 0

    def on_train_begin(self, model: Any) -> None:
        self._earlier, self.stopped_epoch = len(model.loss_history), None

    def on_epoch_end(self, model: Any) -> None:
        # From the history, and not from counters, so that a resumed run stops at the same epoch.
        losses = model.loss_history[self._earlier :]
        best, waited = math.inf, 0
        for loss in losses:
            improved = best == math.inf or loss < best * (1 - self.min_delta)
            best, waited = (loss, 0) if improved else (best, waited + 1)
        if waited >= self.patience:
            self.stopped_epoch = len(losses)
            raise StopTraining
