"""The managed node that runs any pipeline: its life cycle, parameters and diagnostics."""

import contextlib
import functools
import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger

from ..core.errors import SettingError, describe
from ..core.log import logger
from ..frames.packing import prepare_packing
from ..gpu.device import new_stream, shrink_stacks
from ..lidar.clustering.footprints import prepare_hulls
from ..pipelines import Parts, Pipeline
from ..pipelines.inputs import IMAGE, RANGES
from ..pipelines.parameters import DECLARED
from ..pipelines.parameters.settings import CameraSettings, NodeSettings
from ..tracking import IdCounter
from . import right_of_way
from .bus import Bus
from .health import Health
from .inputs import Inputs
from .parameters import Parameters
from .publisher import Publisher
from .sensors import SensorInputs
from .subscription import LeftAlone
from .ticker import Ticker
from .worker import Worker

_TICKS_A_SECOND = 4
_ONE_AT_A_TIME = threading.Lock()  # building an engine can break another thread's graph capture
_ID_COUNTERS: dict[type, IdCounter] = defaultdict(IdCounter)  # they outlast a node's cleanup


class PipelineNode(LifecycleNode):
    def __init__(
        self, kind: type[Pipeline], bus: Bus, overrides: dict[str, Any], remappings: dict[str, str]
    ) -> None:
        """Both go before those that ROS has for the whole process."""
        parameters = [Parameter(name, value=value) for name, value in overrides.items()]
        rules = [word for old, new in remappings.items() for word in ("--remap", f"{old}:={new}")]
        super().__init__(kind.NODE, parameter_overrides=parameters, cli_args=["--ros-args", *rules])
        self._kind, self._bus = kind, bus
        self._pipeline: Pipeline | None = None
        self._inputs: Inputs | None = None
        self._worker: Worker | None = None
        self._outputs: dict[str, Publisher] = {}
        self._stream_on = functools.cache(new_stream)  # for good, since CuPy pools memory by stream
        self._health, self._ticks, self._was_silent = Health(), 0, False
        self._errors: list[str] = []
        self._ticker = Ticker(1 / _TICKS_A_SECOND, self._tick)
        self.is_configuring = False

    def start(self) -> bool:
        """All that may fail, so that there is a node to destroy then. Returns whether it went well."""
        self._settings = Parameters(self, DECLARED[self._kind.NODE], self._change)
        settings = self._settings.get(NodeSettings)
        self._advertise(self._kind.OUTPUTS)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        if self._kind.CLEARS:
            self.create_service(Trigger, "~/clear", self._clear)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = self._guarded(service.callback)

        success = TransitionCallbackReturn.SUCCESS
        if settings.autostart and not self.trigger_configure() == success == self.trigger_activate():
            return False
        self._ticker.start()
        return True

    def destroy_node(self) -> None:
        self._ticker.stop()
        with contextlib.nullcontext() if self.is_configuring else self._ticker.paused:
            self.on_cleanup(None)
        super().destroy_node()
        # rclpy forgets this. It would keep DDS alive, whose shared memory would then outlast the process.
        self._state_machine.destroy_when_not_in_use()

    def set_parameters_atomically(self, parameter_list: list[Parameter]) -> Any:
        """The parameter services come through here."""
        with self._ticker.paused:
            result = super().set_parameters_atomically(parameter_list)
            self._settings.declare()
        return result

    def on_configure(self, _state: Any) -> TransitionCallbackReturn:
        self.is_configuring = True
        try:
            with _ONE_AT_A_TIME:
                parts = Parts(self._settings.values, _ID_COUNTERS)
                if parts.device != "cpu":
                    shrink_stacks()
                pipeline = self._kind(parts)
                self._warm_up(pipeline)
        except Exception as error:  # rclpy would swallow it
            logger.error(describe(error))
            return TransitionCallbackReturn.FAILURE
        finally:
            self.is_configuring = False
        self._advertise(pipeline.outputs)
        for fact in pipeline.facts:
            self._settings.show(fact)
        inputs = SensorInputs if pipeline.INPUT is RANGES else Inputs
        self._pipeline, self._inputs = (
            pipeline,
            inputs(self, self._bus, pipeline, self._settings, self._health),
        )
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _state: Any) -> TransitionCallbackReturn:
        assert self._pipeline
        assert self._inputs
        device = self._pipeline.parts.device
        self._health.start_listening()
        self._worker = Worker(
            self._pipeline, self._inputs.matcher, self._settings, self._outputs, self._health
        )
        self._worker.start(self._stream_on(device, sleeps=self._pipeline.INPUT is IMAGE))
        self._inputs.open(self._worker)
        logger.info("ready on %s, reading %s", device, self._inputs.topic)
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _state: Any) -> TransitionCallbackReturn:
        if self._inputs and self._worker:
            self._inputs.close()
            self._worker.stop()
        self._worker = None
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        if self._inputs:
            self._inputs.destroy()
        self._pipeline = self._inputs = None
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def _warm_up(self, pipeline: Pipeline) -> None:
        """What is loaded on its first use would cost several frames."""
        if self._settings.get(CameraSettings).transport == "compressed":
            pipeline.parts.warm_up_decoder()
        if pipeline.INPUT is not IMAGE:
            prepare_packing(pipeline.parts.device)
        if "footprints" in pipeline.outputs:
            prepare_hulls(pipeline.parts.device)

    def _advertise(self, outputs: dict[str, str]) -> None:
        depth = max(self._settings.get(NodeSettings).queue_size, 5)
        for name, message_type in outputs.items():
            if name not in self._outputs:
                self._outputs[name] = Publisher(self, self._bus, name, message_type, depth)

    def _guarded(self, change_state: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        def guarded(request: Any, response: Any) -> Any:
            try:
                with self._ticker.paused:
                    return change_state(request, response)
            except rclpy_implementation.RCLError:  # the state does not allow it, and rclpy would crash
                response.success = False
                return response

        return guarded

    def _clear(self, _request: Any, response: Any) -> Any:
        if self._pipeline:
            self._pipeline.clear()
        response.success = True
        return response

    def _change(self, changes: dict[str, Any]) -> None:
        if not self._pipeline:
            return
        if fixed := [name for name in changes if not DECLARED[self._kind.NODE][name].live]:
            raise SettingError(f"{fixed[0]} can change only while the node is unconfigured")
        self._pipeline.parts.update(changes)

    def _tick(self) -> None:
        right_of_way.give_way()
        self._ticks += 1
        # Asking the graph is slow, and there is no hurry while all is well.
        is_well = self._health.has_heard and self._health.silence < 1 / _TICKS_A_SECOND and not self._errors
        if self._inputs and self._worker and (not is_well or self._ticks % (2 * _TICKS_A_SECOND) == 0):
            self._inputs.follow_publishers()
        last_errors, self._errors = self._errors, self._find_errors()
        if self._ticks % _TICKS_A_SECOND == 0 or bool(self._errors) != bool(last_errors):
            self._read_clock()
            self._report()

    def _find_errors(self) -> list[str]:
        if not (self._pipeline and self._inputs and self._worker):
            return []
        return [*self._inputs.errors, *self._pipeline.parts.errors.copy().values()]

    def _read_clock(self) -> None:
        """Only the diagnostics need it, and the executor would wake for each message."""
        for clock in [one for one in self.subscriptions if one.msg_type is Clock]:
            clock.callback_group = LeftAlone()
            while taken := clock.handle.take_message(Clock, False):
                clock.callback(taken[0])

    def _report(self) -> None:
        problems, details = [], {"state": self._state_machine.current_state[1]}
        if self._pipeline:
            parts = self._pipeline.parts
            problems, details = parts.all_warnings, details | {"device": parts.device} | parts.details
        if self._inputs and self._worker:
            details |= {"input": self._inputs.topic, "reliability": self._inputs.reliability}
            problems += self._inputs.problems + self._silence_on(self._inputs)
        if self._diagnostics.get_subscription_count():
            report = DiagnosticArray(
                status=[self._health.status(self.get_fully_qualified_name(), self._errors, problems, details)]
            )
            report.header.stamp = self.get_clock().now().to_msg()
            self._diagnostics.publish(report)

    def _silence_on(self, inputs: Inputs) -> list[str]:
        was_silent = self._was_silent
        self._was_silent = self._health.silence > self._settings.get(NodeSettings).input_timeout
        if not self._was_silent:
            return []
        how = "input stopped" if self._health.has_heard else "no input yet"
        problem = f"{how} on {inputs.topic}: {inputs.explain_silence()}"
        if not was_silent:
            logger.warning(problem)
        return [problem]
