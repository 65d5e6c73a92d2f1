"""The base of the perception nodes: a managed node with one input, some stages and lazy outputs."""

import logging
from collections import defaultdict
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.qos_overriding_options import QoSOverridingOptions, QoSPolicyKind
from rosidl_runtime_py.utilities import get_message

from ..errors import FrameError, PerceptionError, SettingError
from ..gpu.device import context_is_poisoned
from ..log import logger
from ..outputs import Outputs
from ..parameters import NODE_SETTINGS
from ..parameters.settings import NodeSettings
from ..settings import Settings, declared
from ..stage import Stage
from ..tracking import IdCounter
from ..tracking.tracker import Tracker
from ..wire import Bytes, Header
from . import process, rcl, signals
from .health import Health
from .inputs import Input
from .parameters import Parameters
from .subscription import Subscription
from .transforms import MissingTransformError

T = TypeVar("T", bound=Stage[Any])

_OVERRIDABLE = QoSOverridingOptions(
    (QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH, QoSPolicyKind.RELIABILITY, QoSPolicyKind.DURABILITY)
)
_TICKS_A_SECOND = 4
_ID_COUNTERS: dict[type, IdCounter] = defaultdict(IdCounter)  # they outlast a cleanup


class PerceptionNode(LifecycleNode):
    """A subclass names its stages and outputs, and implements `input` and `process`."""

    NAME: ClassVar[str]
    """Its settings are listed under this in parameters/nodes.py."""
    STAGES: ClassVar[tuple[type[Stage[Any]], ...]]
    OUTPUTS: ClassVar[dict[str, str]]
    """The message type of each."""

    @classmethod
    def settings_classes(cls) -> list[type[Settings]]:
        return list(NODE_SETTINGS[cls.NAME])

    @classmethod
    def main(cls) -> None:
        process.run(cls.NAME, cls)

    def __init__(self) -> None:
        super().__init__(self.NAME)

    def prepare(self) -> None:
        process.forward_logging(self.get_logger())
        self._stages: dict[type, Any] = {}
        self._inputs: list[Subscription] = []
        self._wanted: list[str] = []
        self._health, self._ticks, self._was_silent = Health(), 0, False
        self.details: dict[str, object] = {}
        """More for the diagnostics."""
        self.parameters = Parameters(self, self.settings_classes(), self._change)

        settings = self.parameters.get(NodeSettings)
        try:
            self._outputs = {
                name: self.create_publisher(
                    get_message(kind),
                    f"~/{name}",
                    max(settings.queue_size, 5),
                    qos_overriding_options=_OVERRIDABLE,
                )
                for name, kind in self.OUTPUTS.items()
            }
        except Exception as error:  # rclpy has several, with no common base
            raise SettingError(f"cannot create the outputs; see qos_overrides: {error}") from None
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        # On the steady clock, so that a paused simulation is reported too.
        self.create_timer(1 / _TICKS_A_SECOND, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = _refusing_bad_transitions(service.callback)

        if settings.autostart:
            if self.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                raise SystemExit(process.EXIT_BAD_SETUP)
            self.trigger_activate()

    def destroy_node(self) -> None:
        super().destroy_node()
        # rclpy forgets this. It would keep DDS alive, whose shared memory would then outlast the process.
        self._state_machine.destroy_when_not_in_use()

    def input(self) -> Input:
        raise NotImplementedError

    def process(self, header: Header, frame: Any) -> Outputs:
        raise NotImplementedError

    def set_up(self) -> None:
        """Called once the stages exist."""

    def side_inputs(self) -> list[Subscription]:
        """Subscribe to whatever else is read while the node is active."""
        return []

    def always_runs(self) -> bool:
        """Whether frames are processed even when no output is wanted."""
        return False

    def problems(self) -> list[str]:
        """More warnings for the diagnostics."""
        return []

    def stage(self, kind: type[T]) -> T:
        return self._stages[kind]

    @property
    def on_gpu(self) -> bool:
        return self.details["device"] == "cuda"

    def resident(self, frame: Any) -> Any:
        """The frame where the stages run, so that their results stay there until an output needs them."""
        return frame.to_device() if self.on_gpu else frame

    def on_configure(self, _state: Any) -> TransitionCallbackReturn:
        try:
            with signals.interruptible():
                for kind in self.STAGES:
                    values = self.parameters.values(kind.settings_type)
                    values["device"] = self.details.get("device", values["device"])  # the first chooses
                    self._stages[kind] = stage = kind(**values)
                    self.details["device"] = stage.device
                    if isinstance(stage, Tracker):
                        stage.id_counter = _ID_COUNTERS[kind]
                self.set_up()
        except Exception as error:  # rclpy would swallow it
            logger.error(_describe(error))
            self._stages, self.details = {}, {}
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _state: Any) -> TransitionCallbackReturn:
        self._input, settings = self.input(), self.parameters.get(NodeSettings)
        topic, message_type, _ = self._input
        main = Subscription(self, topic, message_type, settings, self._on_message, pinned=self.on_gpu)
        self._inputs = [main, *self.side_inputs()]
        self._health.start_listening()
        logger.info("ready on %s, reading %s", self.details["device"], main.topic)
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _state: Any) -> TransitionCallbackReturn:
        while self._inputs:
            self._inputs.pop().close()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        self._stages, self.details = {}, {}
        return self.on_deactivate(state)

    on_shutdown = on_error = on_cleanup

    def is_wanted(self, output: str) -> bool:
        """Whether it had a subscriber when the latest frame came."""
        return output in self._wanted

    def publish(self, outputs: Outputs) -> None:
        for name in self._wanted:
            if name in outputs:
                rcl.publish(self._outputs[name], outputs[name]())

    def guarded(self, work: Callable[[], None]) -> None:
        """Do some of a frame's work. Whatever goes wrong costs that frame only, unless CUDA is lost."""
        try:
            work()
        except FrameError as error:
            self._health.refused(
                str(error), logging.WARNING if isinstance(error, MissingTransformError) else logging.ERROR
            )
        except Exception as error:  # such as lack of memory
            if self.on_gpu and context_is_poisoned():
                logger.error("CUDA cannot go on in this process: %s", error)
                raise SystemExit(process.EXIT_CUDA_LOST) from None
            self._health.refused(_describe(error))

    def _on_message(self, message: Bytes) -> None:
        def handle() -> None:
            header, frame = self._input.decode(message)
            self._wanted = [name for name, output in self._outputs.items() if output.get_subscription_count()]
            if self._wanted or self.always_runs():
                self.publish(self.process(header, frame))
                self._health.processed()

        self._health.received()
        self.guarded(handle)

    def _change(self, changes: dict[str, Any]) -> None:
        fixed = [name for name in changes if not self.parameters.declared[name].live]
        if fixed and self._stages:
            raise SettingError(f"{fixed[0]} can change only while the node is unconfigured")
        updates = [
            (stage, {name: value for name, value in changes.items() if name in declared(stage.settings_type)})
            for stage in self._stages.values()
        ]
        for stage, its_changes in updates:
            stage.settings_with(**its_changes)  # all must agree before any changes
        for stage, its_changes in updates:
            stage.update(**its_changes)

    def _tick(self) -> None:
        for subscription in self._inputs:
            subscription.follow_publishers()
        self._ticks += 1
        if self._ticks % _TICKS_A_SECOND == 0:
            self._report()

    def _report(self) -> None:
        problems = [warning for stage in self._stages.values() for warning in stage.warnings.values()]
        details = {"state": self._state_machine.current_state[1]} | self.details
        if self._inputs:
            subscription, problems = self._inputs[0], problems + self.problems()
            details |= {"input": subscription.topic, "reliability": subscription.reliability}
            silent = self._health.silence > self.parameters.get(NodeSettings).input_timeout
            if silent:
                how = "input stopped" if self._health.has_heard else "no input yet"
                problems.append(f"{how} on {subscription.topic}: {subscription.explain_silence()}")
                if not self._was_silent:
                    logger.warning(problems[-1])
            self._was_silent = silent
        if self._diagnostics.get_subscription_count():
            report = DiagnosticArray(
                status=[self._health.status(self.get_fully_qualified_name(), problems, details)]
            )
            report.header.stamp = self.get_clock().now().to_msg()
            self._diagnostics.publish(report)


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, PerceptionError) else f"{type(error).__name__}: {error}"


def _refusing_bad_transitions(callback: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """rclpy answers a transition that the state does not allow, such as activating twice, by crashing."""

    def guarded(request: Any, response: Any) -> Any:
        try:
            return callback(request, response)
        except rclpy_implementation.RCLError:
            response.success = False
            return response

    return guarded
