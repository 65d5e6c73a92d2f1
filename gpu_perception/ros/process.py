"""The life of a node's process: start-up errors, logging and exit codes."""

import ctypes
import gc
import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ..errors import PerceptionError, SettingError
from ..log import logger
from ..yaml_file import refuse_repeated_keys
from . import signals

EXIT_BAD_SETUP = 1
EXIT_CUDA_LOST = 75
"""CUDA cannot go on in this process. The launch files start another."""

_ARGUMENT_ERRORS = (
    rclpy_implementation.RCLError,
    rclpy_implementation.RCLInvalidROSArgsError,
    rclpy_implementation.UnknownROSArgsError,
)


def run(name: str, create: Callable[[], Node], work: Callable[[Any, "Spinner"], None] | None = None) -> None:
    """Create and prepare the node, and spin it, or do its `work`, until SIGINT or SIGTERM."""
    forward_logging(get_logger(name))
    code, node = 0, None
    try:
        _initialise()
        node = create()
        node.prepare()  # all that may fail, so that there is a node to destroy then
        spinner = Spinner(node)
        tune_memory()
        if work:
            work(node, spinner)
        else:
            while spinner.spin_once():
                pass
    except KeyboardInterrupt:
        pass
    except SystemExit as leaving:
        code = int(leaving.code or 0)
    except PerceptionError as error:
        get_logger(name).fatal(str(error))
        code = EXIT_BAD_SETUP
    if node:
        node.destroy_node()
    rclpy.try_shutdown()
    # Not sys.exit: an engine may still be building, or CUDA be lost, and neither survives a tidy teardown.
    sys.stdout.flush()
    os._exit(code)


class Spinner:
    def __init__(self, node: Node) -> None:
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)

    def spin_once(self, timeout: float = 0.2) -> bool:
        """Handle one event. Returns whether to go on; Python sees a signal only between waits."""
        self._executor.spin_once(timeout_sec=timeout)
        return not signals.received()


def forward_logging(target: Any) -> None:
    """Send the package's Python logging to a ROS logger."""
    logger.handlers, logger.propagate = [_Forwarder(target)], False
    logger.setLevel(logging.INFO)


class _Forwarder(logging.Handler):
    def __init__(self, target: Any) -> None:
        super().__init__()
        self._target = target

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage().encode(errors="backslashreplace").decode()
        # rclpy ties each line of code to one severity.
        if record.levelno >= logging.ERROR:
            self._target.error(message)
        elif record.levelno >= logging.WARNING:
            self._target.warning(message)
        else:
            self._target.info(message)


def tune_memory() -> None:
    # glibc would hand each frame's megabytes back to the kernel, and fault them in again for the next.
    trim_threshold, top_pad, mmap_threshold = -1, -2, -3
    for option, megabytes in (trim_threshold, 256), (top_pad, 16), (mmap_threshold, 32):
        ctypes.CDLL(None).mallopt(option, megabytes * 2**20)
    gc.freeze()  # a full collection over all that start-up made would take many frames' time


def _initialise() -> None:
    for flag, value in zip(sys.argv, sys.argv[1:], strict=False):
        if flag == "--params-file":
            refuse_repeated_keys(Path(value), SettingError)  # ROS would take the last in silence
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except _ARGUMENT_ERRORS as error:
        raise SettingError(f"ROS cannot read the arguments: {error}") from None
