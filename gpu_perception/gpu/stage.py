"""What every stage shares: settings, a device, and warnings that are said once."""

import dataclasses
import functools
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from ..core.errors import FrameError, SettingError
from ..core.log import Warnings
from ..core.settings import Settings, declared, setting, unknown_name
from . import pinned
from .arrays import Array, as_array, on_device, wait
from .device import Device, choose_device, current_gpu, on_gpu


@dataclass(frozen=True, kw_only=True)
class StageSettings(Settings):
    device: str = setting(
        "auto",
        "The device to run on. auto takes the GPU if it can; cuda never falls back.",
        choices=("auto", "cuda", "cpu"),
    )


@dataclass(frozen=True, kw_only=True)
class RangeSettings(StageSettings):
    min_range: float = setting(
        0.1, "Points nearer to the sensor than this, in metres, are invalid.", between=(0, 1000), live=True
    )


@dataclass(frozen=True, kw_only=True)
class LidarSettings(RangeSettings):
    ground_labels: tuple[int, ...] = setting(
        (40, 44, 48, 49, 60, 72), "The labels that are ground; at most 64.", between=(0, 2**32 - 1), live=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.ground_labels) > 64:
            raise SettingError(f"ground_labels holds at most 64 labels, not {len(self.ground_labels)}")


def floor_height_setting() -> Any:
    return setting(
        None,
        "The z of the floor under the robot, in target_frame or else the cloud's frame; unset: estimated.",
        between=(-1e6, 1e6),
        live=True,
    )


S = TypeVar("S", bound=StageSettings)
Method = TypeVar("Method", bound=Callable[..., Any])


def exclusive(method: Method) -> Method:
    """For the methods that use a stage's state: one thread at a time, and on the stage's own GPU."""

    @functools.wraps(method)
    def run(stage: "Stage[Any]", /, *args: Any, **options: Any) -> Any:
        with stage._lock, on_gpu(stage._gpu):
            start = time.perf_counter()
            result = method(stage, *args, **options)
            stage.busy_time += time.perf_counter() - start
        return pinned.unpinned(result) if pinned.is_scarce() else result

    return cast(Method, run)


class Stage(Generic[S]):
    """A callable step of perception, on either device. Its arguments are the fields of `settings_type`.

    Only the chosen device's code is imported: CuPy may be missing, and SciPy is slow to load.
    """

    settings_type: type[S]

    def __init__(self, *args: Any, **settings: Any) -> None:
        self._check_names(settings)
        self.settings: S = self.settings_type(*args, **settings)
        self.warnings = Warnings()
        """What is wrong with the set-up or the latest frame without stopping the work, by topic."""
        self._device = self._choose_device()
        if self._device.degraded:
            self.warnings["device"] = self._device.reason
        self.busy_time = 0.0
        """The seconds that it has worked."""
        self._lock, self._gpu = threading.RLock(), current_gpu(self.device)
        self._set_up()
        if self.device == "cuda":
            wait()  # the first frame may come on another stream

    @property
    def device(self) -> str:
        """Either "cuda" or "cpu"."""
        return self._device.kind

    @exclusive
    def update(self, **changes: Any) -> None:
        """Change live settings from the next frame on. If one is refused, none changes."""
        self.settings = self.settings_with(**changes)

    def settings_with(self, **changes: Any) -> S:
        """The settings that `update` would leave."""
        self._check_names(changes)
        changed = dataclasses.replace(self.settings, **changes)
        for name, declaration in declared(self.settings_type).items():
            if not declaration.live and getattr(changed, name) != getattr(self.settings, name):
                raise SettingError(f"{name} cannot change once the stage is set up")
        return changed

    def _check_names(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in declared(self.settings_type):
                raise SettingError(unknown_name(name, declared(self.settings_type)))

    def _set_up(self) -> None:
        raise NotImplementedError

    def _choose_device(self) -> Device:
        return choose_device(self.settings.device)

    def _check_place(self, data: Array) -> None:
        if on_device(data):
            if self.device == "cpu":
                raise FrameError("the input is on the GPU but this stage runs on the CPU; use device='cuda'")
            as_array(data, "the input")  # refuses another GPU's
