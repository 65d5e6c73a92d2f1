"""The player node: replays a bag, a folder or the built-in scene."""

import contextlib
import time
from typing import Any

from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from rosidl_runtime_py.utilities import get_message

from ..core.errors import FrameError, SettingError
from ..core.log import logger
from ..core.memory import tune_memory
from ..io import open_recording
from ..io.bin_scans import BinSettings
from ..io.recording import is_latched
from ..pipelines.parameters import DECLARED
from ..pipelines.parameters.settings import PlayerSettings
from . import process, rcl, signals
from .parameters import Parameters

_NOT_REPLAYED = ("/clock", "/rosout", "/parameter_events")
_CLOCK_PERIOD = 0.02
_ANNOUNCEMENT = 4.0  # seconds within which every DDS participant says again that it is there
_DISCOVERY = 1.0  # and then, for the subscribers to find the publishers
_ABSENT_AFTER = 30  # seconds without a sign of an awaited node


class Player(Node):
    def __init__(self) -> None:
        super().__init__("player")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self)

    def prepare(self) -> None:
        process.log_to(self.get_logger())
        parameters = Parameters(self, DECLARED["player"], self._refuse)
        self._settings = parameters.get(PlayerSettings)
        self._recording = open_recording(
            self._settings.source, self._settings.fps, parameters.get(BinSettings)
        )
        self._outputs = {}
        for topic, kind in self._recording.topics.items():
            if topic not in _NOT_REPLAYED:
                durability = DurabilityPolicy["TRANSIENT_LOCAL" if is_latched(topic) else "VOLATILE"]
                try:
                    self._outputs[topic] = self.create_publisher(
                        get_message(kind), topic, QoSProfile(depth=10, durability=durability)
                    )
                except (ImportError, AttributeError, ValueError, InvalidTopicNameException) as error:
                    logger.warning("skipping %s (%s): %s", topic, kind, error)
        self._clock_output = self.create_publisher(Clock, "/clock", 10) if self._settings.clock else None

    def play(self) -> None:
        tune_memory()
        for name in self._settings.wait_for:
            self._await_active(name)
        self._await_subscribers()
        logger.info("playing %s: %s", self._settings.source, ", ".join(self._outputs))
        try:
            self._play_once()
            while self._settings.loop:
                self._pause(1 / self._settings.fps / self._settings.rate)
                self._play_once()
        finally:
            for output in self._outputs.values():
                output.wait_for_all_acked(Duration(seconds=2))

    def _await_subscribers(self) -> None:
        """A message that is published before a subscriber has been found never reaches it."""
        end = time.monotonic() + _ANNOUNCEMENT
        while time.monotonic() < end and not any(
            one.get_subscription_count() for one in self._outputs.values()
        ):
            self._pause(0.05)
        self._pause(_DISCOVERY)

    def _play_once(self) -> None:
        began, first = 0.0, None
        for message in self._recording:
            if message.topic not in self._outputs:
                continue
            if first is None:
                began, first = time.monotonic(), message.time
            while (
                ahead := (message.time - first) / 1e9 / self._settings.rate - (time.monotonic() - began)
            ) > _CLOCK_PERIOD:
                self._tell_time(message.time - round(ahead * self._settings.rate * 1e9))
                self._pause(_CLOCK_PERIOD)
            self._pause(ahead)
            # After a stall, go on at the usual pace: a burst would only be dropped.
            began -= min(ahead + _CLOCK_PERIOD, 0)
            self._tell_time(message.time)
            rcl.publish(self._outputs[message.topic], message.data)
        if first is None:
            raise FrameError(f"{self._settings.source} has nothing that can be played")

    def _tell_time(self, nanoseconds: int) -> None:
        if self._clock_output:
            self._clock_output.publish(Clock(clock=Time(nanoseconds=nanoseconds).to_msg()))

    def _await_active(self, name: str) -> None:
        client, seen = self.create_client(GetState, f"{name}/get_state"), time.monotonic()
        while time.monotonic() - seen < _ABSENT_AFTER:
            answer = client.call_async(GetState.Request()) if client.service_is_ready() else None
            self._pause(0.2)
            if answer:
                seen = time.monotonic()
                if answer.done() and answer.result().current_state.id == State.PRIMARY_STATE_ACTIVE:
                    return
                client.remove_pending_request(answer)
        logger.warning("%s is not running; playing without it", name)

    def _pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while not signals.received():  # Python sees a signal only between waits
            self._executor.spin_once(timeout_sec=min(max(end - time.monotonic(), 0), 0.2))
            if time.monotonic() >= end:
                return
        raise KeyboardInterrupt

    def _refuse(self, changes: dict[str, Any]) -> None:
        raise SettingError(f"{', '.join(changes)} cannot change while playing")


def main() -> None:
    process.run("player", _play)


def _play() -> int:
    player = Player()
    try:
        player.prepare()
        with contextlib.suppress(KeyboardInterrupt):
            player.play()
    finally:
        player.destroy_node()
    return 0
