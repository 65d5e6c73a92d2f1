"""Goes through frames behind a progress bar, and names the bad ones."""

from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

from tqdm import tqdm

from ..errors import FrameError
from ..log import logger

EXIT_SKIPPED = 1


class _Named(Protocol):
    @property
    def name(self) -> str: ...


T = TypeVar("T", bound=_Named)


def for_each(items: Iterable[T], total: int, work: Callable[[T], None]) -> int:
    """Returns how many were skipped. A recording that breaks off counts as one more."""
    skipped = 0
    try:
        for item in tqdm(items, total=total or None, unit="frame", disable=None, leave=False):
            try:
                work(item)
            except FrameError as error:
                logger.error("skipping %s: %s", item.name, error)
                skipped += 1
    except FrameError as error:
        logger.error(error)
        skipped += 1
    return skipped
