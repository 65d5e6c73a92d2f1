"""Declares `Settings` classes as ROS parameters."""

from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from ..core.errors import SettingError
from ..core.log import logger
from ..core.settings import S, Setting, Values, unknown_name
from ..pipelines.parameters.nodes import OF_ROS
from ..pipelines.pipeline import Fact


class Parameters:
    """The checked values of a node's parameters. `on_change` may refuse a change with a SettingError."""

    def __init__(
        self, node: Node, declared: dict[str, Setting], on_change: Callable[[dict[str, Any]], None]
    ) -> None:
        self._node, self._declared, self._on_change = node, declared, on_change
        self.values = Values({})
        """Only those that were given, since a pipeline may measure or assume the others."""
        for name, given in node._parameter_overrides.items():
            if name in self._declared:
                self.values |= {name: _checked(self._declared[name], given.value)}
            elif not name.startswith(OF_ROS):
                logger.warning("ignoring a parameter: %s", unknown_name(name, self._declared))
        self.declare()
        node.add_on_set_parameters_callback(self._on_set)

    def declare(self) -> None:
        """All that are not declared: rclpy forgets one that is unset, which could then never be set again."""
        for name in self._declared:
            if not self._node.has_parameter(name):
                value = self._current(name)
                value = (list(value) or None) if isinstance(value, tuple) else value
                self._node.declare_parameter(
                    name, value, _describe(self._declared[name]), ignore_override=True
                )

    def get(self, settings: type[S]) -> S:
        return self.values.get(settings)

    def show(self, fact: Fact) -> None:
        if self._node.has_parameter(fact.name):  # from an earlier model
            self._node.describe_parameter(fact.name).read_only = False
            self._node.undeclare_parameter(fact.name)
        descriptor = ParameterDescriptor(description=fact.description, read_only=True, dynamic_typing=True)
        self._node.declare_parameter(fact.name, fact.value, descriptor, ignore_override=True)

    def _current(self, name: str) -> Any:
        return self.values.raw.get(name, self._declared[name].default)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            ours = [(self._declared[one.name], one.value) for one in parameters if one.name in self._declared]
            values = {setting.name: _checked(setting, value) for setting, value in ours}
            changes = {name: value for name, value in values.items() if value != self._current(name)}
            if changes:
                self._on_change(changes)
        except SettingError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.values |= changes
        return SetParametersResult(successful=True)


def _checked(setting: Setting, value: Any) -> Any:
    if value is None and setting.default is not None and not setting.is_list:
        raise SettingError(f"{setting.name} cannot be unset")
    return setting.check(() if value is None and setting.is_list else value)  # ROS reads [] as no value


def _describe(setting: Setting) -> ParameterDescriptor:
    constraints = [f"One of {', '.join(setting.choices)}."] if setting.choices else []
    constraints.append("May change while running." if setting.live else "Read when the node is configured.")
    # Typed dynamically, so that 1 may stand for 1.0; Setting.check has the last word.
    descriptor = ParameterDescriptor(
        description=setting.description, additional_constraints=" ".join(constraints), dynamic_typing=True
    )
    if setting.between and not setting.is_list:
        low, high = map(setting.kind, setting.between)
        if setting.kind is int:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor
