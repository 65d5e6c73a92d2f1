"""Goes through frames behind a progress bar, and names the bad ones."""

from collections.abc import Callable, Iterable

from tqdm import tqdm

from ..core.errors import FrameError
from ..core.log import logger
from .sources import Item

EXIT_SKIPPED = 1


def for_each(items: Iterable[Item], total: int, work: Callable[[Item], None]) -> int:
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
