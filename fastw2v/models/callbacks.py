"""Hooks into training."""

from typing import Any


class CallbackAny2Vec:
    """Override any of these. They run in the caller's thread, while no weight is changing.

    A hook may query, save or edit the model. An exception ends training and reaches the caller.
    """

    def on_train_begin(self, model: Any) -> None:
        """Called before the first epoch."""

    def on_epoch_begin(self, model: Any) -> None:
        """Called before each epoch."""

    def on_epoch_end(self, model: Any) -> None:
        """Called after each epoch."""

    def on_train_end(self, model: Any) -> None:
        """Called after the last epoch."""
