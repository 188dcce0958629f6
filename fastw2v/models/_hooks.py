"""Calling a user's callbacks."""

from collections.abc import Iterable
from typing import Any

from fastw2v.models.callbacks import EarlyStopping, StopTraining

HOOKS = ("on_train_begin", "on_epoch_begin", "on_epoch_end", "on_train_end")


class Hooks:
    def __init__(self, callbacks: Iterable[Any] | None) -> None:
        self.callbacks = list(callbacks or ())
        for callback in self.callbacks:
            if isinstance(callback, type) or not any(hasattr(callback, hook) for hook in HOOKS):
                raise TypeError(
                    f"a callback must be an object with some of {HOOKS}, not {callback!r}"
                )
        self.may_edit = any(type(callback) is not EarlyStopping for callback in self.callbacks)
        # A sample's noise is larger than a late epoch's gain.
        self.need_exact_loss = any(isinstance(each, EarlyStopping) for each in self.callbacks)

    def notify(self, hook: str, model: Any) -> bool:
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
