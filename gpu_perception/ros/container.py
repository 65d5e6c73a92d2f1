"""Runs one or several nodes in this process, each on threads of its own."""

import argparse
import json
import threading
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.utilities import remove_ros_args

from ..core.errors import PerceptionError
from ..core.memory import tune_memory
from ..pipelines import PIPELINES
from . import process, signals
from .bus import Bus
from .node import PipelineNode

_POLL = 0.1  # seconds; Python sees a signal only between waits


def main() -> None:
    parser = argparse.ArgumentParser(prog="container", description=__doc__)
    parser.add_argument(
        "nodes", nargs="+", type=_node, metavar="[NAMESPACE/]NODE", help=f"of {', '.join(PIPELINES)}"
    )
    for name in "parameters", "remappings":
        parser.add_argument(
            f"--{name}",
            type=json.loads,
            default={},
            metavar="JSON",
            help="for each node; they override ROS's",
        )
    options = parser.parse_args(remove_ros_args()[1:])
    run("container", {node: options.parameters.get(node, {}) for node in options.nodes}, options.remappings)


def _node(name: str) -> str:
    if name.rpartition("/")[2] not in PIPELINES:
        raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(PIPELINES)}")
    return name


def run(name: str, nodes: dict[str, dict[str, Any]], remappings: dict[str, dict[str, str]]) -> None:
    """Each node comes with its parameters. One that cannot start leaves the others running."""

    def create(path: str, bus: Bus) -> PipelineNode:
        namespace, _, node = path.rpartition("/")
        rules = {"__ns": f"/{namespace.strip('/')}"} if namespace else {}
        return PipelineNode(PIPELINES[node], bus, nodes[path], rules | remappings.get(path, {}))

    def serve() -> int:
        bus = Bus()
        threads = [_NodeThread(create(path, bus)) for path in nodes]
        while not (signals.received() or process.cuda_lost.wait(_POLL)):
            if not any(thread.is_running for thread in threads):
                break
        failed = not all(thread.is_running for thread in threads)
        for thread in threads:
            thread.stop()
        return process.EXIT_CUDA_LOST if process.cuda_lost.is_set() else process.EXIT_BAD_SETUP * failed

    process.run(name, serve)


class _NodeThread:
    """Starts a node, and serves its life cycle and parameters."""

    def __init__(self, node: PipelineNode) -> None:
        self._node, self._executor = node, SingleThreadedExecutor()
        self._stopping, self._destroyed = threading.Event(), threading.Lock()
        self._thread = process.start_thread(self._run)

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        """An engine may take minutes to build, so that is not waited for."""
        self._stopping.set()
        while self.is_running and not self._node.is_configuring:
            self._executor.create_task(lambda: None)  # a mere wake() would not end spin_once
            self._thread.join(_POLL)
        self._destroy()

    def _run(self) -> None:
        process.log_to(self._node.get_logger())
        try:
            if self._node.start():
                self._spin()
        except PerceptionError as error:
            self._node.get_logger().fatal(str(error))
        except Exception:
            if not self._stopping.is_set():  # or else the node was destroyed while it was configured
                raise
        finally:
            self._destroy()

    def _spin(self) -> None:
        tune_memory()
        self._executor.add_node(self._node)
        while not self._stopping.is_set():
            self._executor.spin_once()

    def _destroy(self) -> None:
        if self._destroyed.acquire(blocking=False):
            self._node.destroy_node()
