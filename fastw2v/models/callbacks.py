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

    Examples
    --------
    >>> class Report(CallbackAny2Vec):
    ...     def on_epoch_end(self, model):
    ...         print(len(model.loss_history))
    >>> model = Word2Vec(sentences, epochs=2, callbacks=[Report()])
    1
    2
    """

    def on_train_begin(self, model: Any) -> None:
        """Called before the first epoch.

        Parameters
        ----------
        model : Word2Vec or another model
            The one that is training.
        """

    def on_epoch_begin(self, model: Any) -> None:
        """Called before each epoch.

        Parameters
        ----------
        model : Word2Vec or another model
            The one that is training.
        """

    def on_epoch_end(self, model: Any) -> None:
        """Called after each epoch.

        Parameters
        ----------
        model : Word2Vec or another model
            The one that is training.
        """

    def on_train_end(self, model: Any) -> None:
        """Called after the last epoch.

        Parameters
        ----------
        model : Word2Vec or another model
            The one that is training.
        """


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

    Examples
    --------
    >>> model = Word2Vec(sentences, epochs=50, callbacks=[EarlyStopping(patience=3)])
    """

    def __init__(self, patience: int = 2, min_delta: float = 0.001) -> None:
        self.patience = whole_number("patience", patience, 1)
        self.min_delta = real_number("min_delta", min_delta, 0)
        self.stopped_epoch: int | None = None
        self._earlier = 0

    def on_train_begin(self, model: Any) -> None:
        """Forget the losses of earlier calls.

        Parameters
        ----------
        model : Word2Vec or another model
            The one that is training.
        """
        self._earlier, self.stopped_epoch = len(model.loss_history), None

    def on_epoch_end(self, model: Any) -> None:
        # From the history, and not from counters, so that a resumed run stops at the same epoch.
        """Stop training if the loss has not fallen for `patience` epochs.

        Parameters
        ----------
        model : Word2Vec or another model
            The one that is training.
        """
        losses = model.loss_history[self._earlier :]
        best, waited = math.inf, 0
        for loss in losses:
            improved = best == math.inf or loss < best * (1 - self.min_delta)
            best, waited = (loss, 0) if improved else (best, waited + 1)
        if waited >= self.patience:
            self.stopped_epoch = len(losses)
            raise StopTraining
