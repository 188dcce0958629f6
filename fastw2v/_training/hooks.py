"""Calling a user's callbacks."""

from collections.abc import Iterable
from typing import Any

HOOKS = ("on_train_begin", "on_epoch_begin", "on_epoch_end", "on_train_end")


class StopTraining(Exception):
    """Raise this in `on_epoch_begin` or `on_epoch_end` to end training early, with no error.

    Examples
    --------
    >>> class Once(CallbackAny2Vec):
    ...     def on_epoch_end(self, model):
    ...         raise StopTraining
    >>> len(Word2Vec(sentences, callbacks=[Once()]).loss_history)
    1
    """


class LossWatcher:
    """Its direct subclasses only read the loss. A user's subclass of one may edit anything."""


class Hooks:
    def __init__(self, callbacks: Iterable[Any] | None) -> None:
        self.callbacks = list(callbacks or ())
        for callback in self.callbacks:
            if isinstance(callback, type) or not any(hasattr(callback, hook) for hook in HOOKS):
                raise TypeError(
                    f"a callback must be an object with some of {HOOKS}, not {callback!r}"
                )
        self.may_edit = any(LossWatcher not in type(each).__bases__ for each in self.callbacks)
        # A sample's noise is larger than a late epoch's gain.
        self.need_exact_loss = any(isinstance(each, LossWatcher) for each in self.callbacks)

    def notify(self, hook: str, model: object) -> bool:
        """Call each callback's hook, and return whether one of them asked to stop."""
        stop = False
        for callback in self.callbacks:
            try:
                if hasattr(callback, hook):
                    getattr(callback, hook)(model)
            except StopTraining:
                if "epoch" not in hook:
                    raise
                stop = True
        return stop
