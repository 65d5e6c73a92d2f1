"""Declares `Settings` classes as ROS parameters."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from ..errors import SettingError
from ..log import logger
from ..parameters.nodes import OF_ROS
from ..settings import Setting, Settings, declarations, declared, unknown_name

S = TypeVar("S", bound=Settings)


class Parameters:
    """The checked values of a node's parameters. `on_change` may refuse a change with a SettingError."""

    def __init__(
        self, node: Node, classes: Iterable[type[Settings]], on_change: Callable[[dict[str, Any]], None]
    ) -> None:
        self.declared, self._on_change = declarations(classes), on_change
        self._values = {name: declaration.default for name, declaration in self.declared.items()}
        self._built: dict[type, Any] = {}
        for name, given in node._parameter_overrides.items():
            if name in self.declared:
                # ROS reads [] as no value at all.
                empty = given.value is None and self.declared[name].is_list
                self._values[name] = self.declared[name].check(() if empty else given.value)
            elif not name.startswith(OF_ROS):
                logger.warning("ignoring a parameter: %s", unknown_name(name, self.declared))
        for name, value in self._values.items():
            value = (list(value) or None) if isinstance(value, tuple) else value
            node.declare_parameter(name, value, _describe(self.declared[name]), ignore_override=True)
        node.add_on_set_parameters_callback(self._on_set)

    def values(self, settings: type[Settings]) -> dict[str, Any]:
        return {name: self._values[name] for name in declared(settings)}

    def get(self, settings: type[S]) -> S:
        if settings not in self._built:
            self._built[settings] = settings(**self.values(settings))
        return self._built[settings]

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            changes = {}
            for parameter in parameters:
                if declaration := self.declared.get(parameter.name):
                    if parameter.value is None:
                        raise SettingError(f"{parameter.name} cannot be unset")
                    if (value := declaration.check(parameter.value)) != self._values[parameter.name]:
                        changes[parameter.name] = value
            if changes:
                self._on_change(changes)
        except SettingError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._values |= changes
        self._built.clear()
        return SetParametersResult(successful=True)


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
