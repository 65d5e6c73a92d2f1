"""The terms in which wiring.py is written."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..core.errors import SettingError
from ..core.settings import Values
from ..wire import types
from .pipeline import Pipeline


class Request(NamedTuple):
    """What a launch line or a command asks for."""

    values_of: Callable[["Step"], Values]
    switches: Mapping[str, bool] = {}
    """Those that were given; see `Step.switch`."""
    sensors: Sequence[str] = (types.CLOUD,)
    """The message type of each range sensor. One that is not known counts as a cloud."""
    live: bool = False
    """Whether the steps run as nodes."""


@dataclass(frozen=True, eq=False)
class Step:
    """A pipeline's place among the others."""

    pipeline: type[Pipeline]
    reads: "Step | None" = None
    """The step whose ~/points it takes; None: the sensor. A step that does not run passes its input on."""
    runs: Callable[[Request, Values], bool] = lambda _request, _values: True
    """Whether it runs by default, given the request and its own settings."""
    switch: str = ""
    """The launch argument or flag that overrides that."""
    model_argument: str = ""
    """The launch argument that gives its model."""
    lidar_topics: tuple[str, ...] = ()
    """The outputs that go out as lidar/NAME."""
    named_by: "Step | None" = None
    """The camera step whose ~/detections it reads, from every camera."""
    links: Mapping[str, "Step"] = field(default_factory=dict)
    """Further outputs that it reads if their steps run. The setting NAME_topic tells it where."""
    inherits: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Settings that default to the first of these that any step of its wing has."""
    asks: Callable[[Values], Mapping[str, Any]] = lambda _values: {}
    """The defaults that it needs of itself and the steps that lead to it, given its own settings."""

    @property
    def name(self) -> str:
        return self.pipeline.NODE

    @property
    def upstream(self) -> list["Step"]:
        """The steps that lead to it, from the sensor on."""
        return [*self.reads.upstream, self.reads] if self.reads else []

    def source_among(self, steps: Sequence["Step"]) -> "Step | None":
        """The one that it reads when only these run."""
        return next((step for step in reversed(self.upstream) if step in steps), None)

    def inherited(self, own: Mapping[str, Any], others: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        found = {}
        for setting, names in self.inherits.items():
            given = [own.get(setting), *(values.get(name) for values in others for name in names)]
            if value := next(filter(None, given), None):
                found[setting] = value
        return found


def running(steps: Iterable[Step], request: Request) -> list[Step]:
    if len(request.sensors) > 1 and not request.switches.get("merge", True):
        raise SettingError("several points topics need the merger; leave merge:= out")
    return [
        step
        for step in steps
        if request.switches.get(step.switch, step.runs(request, request.values_of(step)))
    ]
