"""The life of a node's process: start-up errors, logging and exit codes."""

import contextvars
import logging
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rclpy
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from ..core.errors import PerceptionError, SettingError
from ..core.log import logger
from ..core.yaml_file import refuse_repeated_keys
from .dead_ports import avoid_dead_ports

EXIT_BAD_SETUP = 1
EXIT_CUDA_LOST = 75
"""CUDA cannot go on in this process. The launch files start another."""

_SWITCH_INTERVAL = 0.0005  # seconds for which one node may keep the interpreter from another
_ARGUMENT_ERRORS = (
    rclpy_implementation.RCLError,
    rclpy_implementation.RCLInvalidROSArgsError,
    rclpy_implementation.UnknownROSArgsError,
)


cuda_lost = threading.Event()

_ros_logger: contextvars.ContextVar[Any] = contextvars.ContextVar("ros_logger")


def run(name: str, work: Callable[[], int]) -> None:
    """Start ROS, do the work, and exit with the code that it returns."""
    logger.handlers, logger.propagate = [_Forwarder(get_logger(name))], False
    logger.setLevel(logging.INFO)
    sys.setswitchinterval(_SWITCH_INTERVAL)
    try:
        _initialise()
        code = work()
    except PerceptionError as error:
        get_logger(name).fatal(str(error))
        code = EXIT_BAD_SETUP
    rclpy.try_shutdown()
    # Not sys.exit: an engine may still be building, or CUDA be lost, and neither survives a tidy teardown.
    sys.stdout.flush()
    os._exit(code)


def log_to(ros_logger: Any) -> None:
    """Send the package's logging from this thread, and from those that `start_thread` starts from it."""
    _ros_logger.set(ros_logger)


def start_thread(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    thread.start()
    return thread


class _Forwarder(logging.Handler):
    def __init__(self, default: Any) -> None:
        super().__init__()
        self._default = default

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage().encode(errors="backslashreplace").decode()
        target = _ros_logger.get(self._default)
        # rclpy ties each line of code to one severity.
        if record.levelno >= logging.ERROR:
            target.error(message)
        elif record.levelno >= logging.WARNING:
            target.warning(message)
        else:
            target.info(message)


def _initialise() -> None:
    for flag, value in zip(sys.argv, sys.argv[1:], strict=False):
        if flag == "--params-file":
            refuse_repeated_keys(Path(value), SettingError)  # ROS would take the last in silence
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except _ARGUMENT_ERRORS as error:
        if "logging" in str(error):
            raise SettingError(
                f"ROS cannot write its log; set ROS_LOG_DIR to a writable folder: {error}"
            ) from None
        raise SettingError(f"ROS cannot read the arguments: {error}") from None
    if "fastrtps" in rclpy.get_rmw_implementation_identifier():
        avoid_dead_ports()
