"""The signals that end a run."""

import contextlib
import signal
from collections.abc import Iterator

_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


def treat_all_as_ctrl_c() -> None:
    """Except one that is ignored, as under nohup."""
    for number in _SIGNALS[1:]:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


@contextlib.contextmanager
def held_back() -> Iterator[None]:
    """Until the block has ended, so that no frame is half written."""
    received = []
    ours = [number for number in _SIGNALS if signal.getsignal(number) is signal.default_int_handler]
    for number in ours:
        signal.signal(number, lambda number, _: received.append(number))
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.default_int_handler)
    if received:
        raise KeyboardInterrupt
