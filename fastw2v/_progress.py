"""Progress bars for long jobs."""

import math
import sys
import time
from contextlib import ExitStack
from typing import Any

DELAY = 2.0  # seconds that a job takes before its bar appears by itself
LAYOUT = "{l_bar}{bar}| {remaining} left, {rate_noinv_fmt}{postfix}"


def is_watched() -> bool:
    return "ipykernel" in sys.modules or getattr(sys.stderr, "isatty", bool)()


class Progress(ExitStack):
    """A bar on standard error. With `shown=None`, only for long jobs in a terminal or notebook."""

    def __init__(self, label: str, unit: str, total: int | None, shown: bool | None) -> None:
        super().__init__()
        if shown not in (None, True, False):
            raise ValueError(f"progress must be True, False or None, not {shown!r}")
        self.label, self.unit, self.total = label, unit, total
        self.done = 0
        automatic = shown is None and is_watched()
        self._due = time.monotonic() + (0 if shown else DELAY if automatic else math.inf)
        self._bar: Any = None

    def advance(self, amount: int, note: str = "") -> None:
        self.done += amount
        if self._bar is None:
            if time.monotonic() < self._due:
                return
            self._bar = self.enter_context(self._open())
        self._bar.desc = self.label
        self._bar.total = self.total and max(self.total, self.done)
        self._bar.set_postfix_str(note, refresh=False)
        self._bar.update(self.done - self._bar.n)

    def _open(self) -> Any:
        from tqdm import tqdm

        return tqdm(
            desc=self.label,
            total=self.total,
            initial=self.done,
            unit=f" {self.unit}",
            unit_scale=True,
            dynamic_ncols=True,
            miniters=1,
            smoothing=0.05,
            bar_format=LAYOUT if self.total else None,
        )
