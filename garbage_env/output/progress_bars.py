"""Progress bars, on stderr."""

from typing import Any

from garbage_env import notices


def bar(total: int | None, unit: str, shown: bool, done: int = 0) -> Any:
    """A bar that appears once the work has taken a second. In a log it updates seldom."""
    from tqdm import tqdm

    on_terminal = shown and notices.is_watched()
    return tqdm(
        total=total,
        initial=done,
        unit=unit,
        unit_scale=(total or 0) >= 100_000,
        disable=not shown,
        delay=1,
        leave=False,
        ascii=None if on_terminal else True,
        mininterval=0.2 if on_terminal else 5,
    )
