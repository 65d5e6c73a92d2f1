"""What every pipeline declares and does."""

from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar, NamedTuple

from ..core.settings import Settings
from .inputs import CameraInputs, Input
from .matcher import Match, Matcher
from .outputs import Outputs
from .parts import Parts


class Command(NamedTuple):
    """How a pipeline runs on recordings. Its docstring is the command's help."""

    name: str
    files: tuple[str, ...]
    """The outputs that have a form outside bags."""
    topic_prefix: str = ""
    """In the bags that it writes; empty: the node's name."""
    on_request: tuple[str, ...] = ()
    """The outputs that it writes only if --only names them."""


class Fact(NamedTuple):
    """Something about the loaded model, which a node shows as a read-only parameter."""

    name: str
    description: str
    value: list[str]


class Pipeline:
    NODE: ClassVar[str]
    COMMAND: ClassVar[Command | None] = None
    SETTINGS: ClassVar[tuple[type[Settings], ...]]
    NODE_SETTINGS: ClassVar[tuple[type[Settings], ...]] = ()
    """Those that it has only as a node of its own."""
    INHERITED: ClassVar[tuple[str, ...]] = ()
    """The settings that it fills in itself, and so does not declare."""
    INPUT: ClassVar[Input]
    """Each of its frames is processed."""
    SIDE_INPUTS: ClassVar[tuple[Input, ...]] = ()
    """The matcher keeps these. The later ones are of use only with the first."""
    OUTPUTS: ClassVar[dict[str, str]]
    """The message type of each, in the order in which they are published."""
    SIDE_OUTPUTS: ClassVar[tuple[str, ...]] = ()
    """Those that there are only with the side inputs."""
    DRAWN: ClassVar[tuple[str, ...]] = ()
    """Those that are for people to look at, and slow to make. A node makes them on another thread."""
    CLEARS: ClassVar[bool] = False
    """Whether it has a memory that users may `clear`."""

    tf_frames: tuple[str, ...] = ()
    """Those that `Match.transforms` lead to, each from the one before. An empty name stays there."""
    cameras: Sequence[CameraInputs] = ()
    """Further side inputs, which the settings name."""
    linked: Mapping[str, Input | None] = {}
    """Likewise, by the name of the other step's output."""
    reads_tf = False
    """Whether it looks up further transforms itself."""
    always_runs = False
    """Whether frames are processed even when no output is wanted."""
    unused_outputs: Collection[str] = ()
    """Those that the settings leave empty. The command does not write them."""
    facts: tuple[Fact, ...] = ()

    def __init__(self, parts: Parts) -> None:
        self.parts, self.outputs = parts, self.OUTPUTS
        self.set_up()

    @property
    def named_frames(self) -> tuple[str, ...]:
        """All that the settings name, the target frame first. Some may be empty."""
        return self.tf_frames

    def set_up(self) -> None:
        """Add the stages to `parts`."""
        raise NotImplementedError

    def process(self, match: Match) -> Outputs:
        raise NotImplementedError

    def clear(self) -> None:
        """Any thread may call it."""
        raise NotImplementedError

    def catch_up(self, matcher: Matcher) -> Outputs:
        """Called once a frame's outputs are out, and when a side input comes. Returns late outputs."""
        return {}
