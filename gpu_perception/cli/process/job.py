"""What the processing commands have in common."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeVar

from ...errors import SettingError
from ...frames import Transform
from ...outputs import Outputs
from ...outputs.camera import PoseOutputs
from ...outputs.objects import Objects
from ...settings import Settings
from ...stage import Stage, StageSettings
from ...wire import Bytes, Header
from ..flags import given
from ..sources import BagSource, Item, Kind, Source
from .stopwatch import Stopwatch

S = TypeVar("S", bound=Settings)
T = TypeVar("T", bound=Stage[Any])


class Result:
    """A frame's messages, just as its node would publish them. Files are made from those."""

    def __init__(
        self,
        item: Item,
        header: Header,
        outputs: Outputs,
        found: Objects | PoseOutputs | None = None,
        to_target: Transform | None = None,
    ) -> None:
        """`to_target` leads from the points' frame to the boxes'."""
        self.item, self.header, self.found, self.to_target = item, header, found, to_target
        self._outputs = outputs
        self._made: dict[str, Bytes] = {}

    def message(self, name: str) -> Bytes:
        if name not in self._made:
            self._made[name] = self._outputs[name]()
        return self._made[name]


class Job:
    """A subclass's docstring is its command's help."""

    NAME: ClassVar[str]
    NODE: ClassVar[str]
    """Whose parameters it takes from a file."""
    READS: ClassVar[Kind]
    SETTINGS: ClassVar[tuple[type[Settings], ...]]
    NAMESPACE: ClassVar[str]
    """Of its topics, as the launch files have it."""
    TOPICS: dict[str, str]
    FILES: ClassVar[tuple[str, ...]]
    """The outputs that have a form outside bags."""

    def __init__(
        self, flags: Mapping[str, Any], parameters: Mapping[str, Any], source: Source, stopwatch: Stopwatch
    ) -> None:
        """The flags that were given override the `parameters` of a preset or a file."""
        self._flags, self._source, self._stopwatch = flags, source, stopwatch
        self._values = {**parameters, **{name: value for name, value in flags.items() if value is not None}}
        self.device = self.settings(StageSettings).device
        self.set_up()

    def set_up(self) -> None:
        raise NotImplementedError

    def process(self, item: Item, header: Header, frame: Any) -> Result:
        raise NotImplementedError

    def settings(self, kind: type[S]) -> S:
        return kind(**given(kind, self._values))

    def has_flag(self, name: str) -> bool:
        return bool(self._flags.get(name))

    def stage(self, kind: type[T]) -> T:
        """The first chooses the device for all."""
        stage = kind(**given(kind.settings_type, self._values) | {"device": self.device})
        self.device = stage.device
        return stage

    def timed(self, name: str, work: Callable[..., Any], *args: Any, **options: Any) -> Any:
        with self._stopwatch.timing(name):
            return work(*args, **options)

    def bag(self, needed_by: str) -> BagSource:
        if not isinstance(self._source, BagSource):
            raise SettingError(f"{needed_by} needs a bag as the input")
        return self._source
