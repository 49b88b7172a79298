"""The progress bar of a long fit."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

#: The number of seconds before the progress bar appears.
_DELAY_SECONDS = 1.0


@contextmanager
def progress_bar(*, always: bool) -> Iterator[Callable[[int, int, float], None]]:
    """Yield ``report(step, steps, loss)``. Unless ``always``, the bar is delayed and only interactive."""
    start = time.monotonic()
    bar: Any = None

    def report(step: int, steps: int, loss: float) -> None:
        nonlocal bar
        if bar is None and (always or time.monotonic() - start >= _DELAY_SECONDS):
            from tqdm.auto import tqdm

            bar = tqdm(
                total=steps, initial=step, unit="step", leave=always, disable=False if always else None
            )
        if bar is not None:
            bar.set_postfix(loss=f"{loss:.4f}", refresh=False)
            bar.update(step - bar.n)

    try:
        yield report
    finally:
        if bar is not None:
            bar.close()
