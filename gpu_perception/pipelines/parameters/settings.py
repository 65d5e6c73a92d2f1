"""The settings that only nodes have."""

from dataclasses import dataclass

from ...core.settings import Settings, setting


@dataclass(frozen=True)
class NodeSettings(Settings):
    autostart: bool = setting(True, "Configure and activate at once, without a lifecycle manager.")
    reliability: str = setting(
        "auto",
        "The reliability that the inputs are read with; auto follows their publishers.",
        choices=("auto", "reliable", "best_effort"),
    )
    queue_size: int = setting(
        1, "The most frames that wait while the node is busy; with 1 the newest wins.", between=(1, 100_000)
    )
    input_timeout: float = setting(
        3.0, "Seconds without input after which the node warns.", between=(0.1, 1e6), live=True
    )


@dataclass(frozen=True)
class CameraSettings(Settings):
    transport: str = setting(
        "raw",
        "How pictures arrive: raw on image, or compressed as JPEG or PNG on image/compressed.",
        choices=("raw", "compressed"),
    )


@dataclass(frozen=True)
class TfSettings(Settings):
    tf_timeout: float = setting(
        0.1, "Seconds that a cloud waits for its transforms.", between=(0, 10), live=True
    )


@dataclass(frozen=True)
class PlayerSettings(Settings):
    source: str = setting(
        "scene", "What to play: a bag, a folder of scans or pictures, one such file, or scene."
    )
    rate: float = setting(
        1.0, "The speed of the replay; 2 is twice as fast as recorded.", between=(0.001, 1000)
    )
    fps: float = setting(10.0, "Frames a second of a source without times.", between=(0.001, 1000))
    loop: bool = setting(False, "Start again at the end; stamps and /clock jump back.")
    clock: bool = setting(True, "Publish the recording's time on /clock.")
    wait_for: tuple[str, ...] = setting((), "Managed nodes that must be active before the first frame.")
