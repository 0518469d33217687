"""Trials as Python values, and the progress bar."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tqdm.auto import tqdm


@dataclass(frozen=True)
class Trial:
    """One candidate's result. Only those whose status is "passed" may serve."""

    variant: str
    knobs: dict[str, int]
    status: str
    microseconds: float | None
    reason: str


def read_trial(variant: str, knobs: str, status: str, microseconds: float, reason: bytes) -> Trial:
    pairs = (knob.split("=") for knob in knobs.split(",") if knob)
    values = {name: int(value) for name, value in pairs}
    return Trial(variant, values, status, microseconds or None, reason.decode(errors="replace"))


@contextmanager
def progress_bar(name: str, is_shown: bool) -> Iterator[Callable[[int, float, float], None]]:
    layout = "{l_bar}{bar}| {elapsed}{postfix}"
    with tqdm(desc=name, total=1.0, bar_format=layout, disable=not is_shown, miniters=0) as bar:

        def show(trials: int, fraction: float, best: float) -> None:
            lead = f", best {best:.1f} us" if best else ""
            bar.set_postfix_str(f"{trials} trials{lead}", refresh=False)
            bar.update(fraction - bar.n)

        yield show
        bar.update(1 - bar.n)
