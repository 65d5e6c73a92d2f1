"""Keeps Ctrl-C from hanging the launch."""

import signal
from types import FrameType

from launch import LaunchContext


def leave_sigint_to_launch(context: LaunchContext) -> None:
    """launch hears SIGINT through a socket, but lets Python raise KeyboardInterrupt too.

    If that strikes while the exit of a process is handled, such as the player's, launch waits for it forever.
    """

    def on_sigint(number: int, frame: FrameType | None) -> None:
        if context.asyncio_loop is None:  # the launch is over
            signal.default_int_handler(number, frame)

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, on_sigint)
