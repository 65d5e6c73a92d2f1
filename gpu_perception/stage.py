"""What every stage shares: settings, a device, and warnings that are said once."""

import dataclasses
import importlib
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from .errors import FrameError, SettingError
from .gpu.device import Device, choose_device
from .log import logger
from .settings import Settings, declared, setting, unknown_name


@dataclass(frozen=True, kw_only=True)
class StageSettings(Settings):
    device: str = setting(
        "auto",
        "Where to run; auto takes the GPU if it can, cuda never falls back.",
        choices=("auto", "cuda", "cpu"),
    )


@dataclass(frozen=True, kw_only=True)
class LidarSettings(StageSettings):
    min_range: float = setting(
        0.1, "Points nearer to the sensor than this, in metres, are invalid.", between=(0, 1000), live=True
    )
    ground_labels: tuple[int, ...] = setting(
        (40, 44, 48, 49, 60, 72), "The labels that are ground; at most 64.", between=(0, 2**32 - 1), live=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.ground_labels) > 64:
            raise SettingError(f"ground_labels holds at most 64 labels, not {len(self.ground_labels)}")


S = TypeVar("S", bound=StageSettings)


class Stage(Generic[S]):
    """A callable step of perception, on either device. Its arguments are the fields of `settings_type`."""

    settings_type: type[S]

    def __init__(self, *args: Any, **settings: Any) -> None:
        self._check_names(settings)
        self.settings: S = self.settings_type(*args, **settings)
        self.warnings: dict[str, str] = {}
        """What is wrong with the set-up or the latest frame without stopping the work, by topic."""
        self._device = self._choose_device()
        if self._device.degraded:
            self.warnings["device"] = self._device.reason
        self._said: set[str] = set()
        self._lock = threading.Lock()  # frames share scratch buffers
        self._set_up()

    @property
    def device(self) -> str:
        """Either "cuda" or "cpu"."""
        return self._device.kind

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

    def _check_place(self, on_device: bool) -> None:
        if on_device and self.device == "cpu":
            raise FrameError("the input is on the GPU but this stage runs on the CPU; use device='cuda'")

    def _warn(self, topic: str, message: str | None) -> None:
        """Set the warning on `topic`, or clear it with None. Only the first on each topic is logged."""
        if message is None:
            self.warnings.pop(topic, None)
            return
        self.warnings[topic] = message
        if topic not in self._said:
            self._said.add(topic)
            logger.warning(message)


def backend(package: str | None, device: str, name: str) -> Any:
    """The class `Cuda<name>` of the package's cuda.py, or `Cpu<name>` of its cpu.py.

    Only that file is imported: CuPy may be missing, and SciPy would add a second to a start on the GPU.
    """
    return getattr(importlib.import_module(f".{device}", package), f"{device.title()}{name}")
