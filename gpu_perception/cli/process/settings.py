"""The settings that only commands have."""

import math
from dataclasses import dataclass

from ...core.errors import SettingError
from ...core.settings import Settings, setting


@dataclass(frozen=True)
class RunSettings(Settings):
    fps: float = setting(10.0, "Frames a second of files, which have no times.", between=(0.001, 1000))
    only: tuple[str, ...] = setting((), "Write only these outputs, such as detections; empty: all.")
    start: float = setting(0.0, "Seconds from the first frame at which to start.", between=(0, 1e9))
    end: float | None = setting(None, "Seconds from the first frame at which to stop.", between=(0, 1e9))


@dataclass(frozen=True)
class MountSettings(Settings):
    mount: tuple[float, ...] = setting(
        (),
        "Without tf: the sensor's x, y, z in metres and its body's roll, pitch, yaw in radians, "
        "in the target frame or else base_link. The command info measures it.",
        between=(-1e6, 1e6),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mount and (len(self.mount) != 6 or max(map(abs, self.mount[3:])) > 2 * math.pi):
            raise SettingError("--mount takes x,y,z in metres and roll,pitch,yaw in radians")


@dataclass(frozen=True)
class SegmentSwitch(Settings):
    segment: bool = setting(True, "Label the points first; if not, a cloud's own label field counts, if any.")
