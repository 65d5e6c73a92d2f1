"""A pipeline's settings, and the stages that are made from them."""

import functools
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from ..core.log import Warnings
from ..core.settings import S, Values
from ..frames import Image, jpeg
from ..frames.compressed import CompressedImage, compress
from ..frames.frame import F
from ..gpu.stage import Stage, StageSettings
from ..tracking import IdCounter
from ..tracking.tracker import Tracker

T = TypeVar("T", bound=Stage[Any])


class Parts:
    def __init__(self, values: Values, id_counters: Mapping[type, IdCounter] | None = None) -> None:
        """`id_counters` has one for each kind of tracker. Without them, ids start from 0."""
        self.values, self._id_counters = values, id_counters
        self.device = self.settings(StageSettings).device
        """Either "cuda" or "cpu", once there is a stage: the first chooses for all."""
        self.stages: dict[str, Stage[Any]] = {}
        self.warnings = Warnings()
        self.errors = Warnings()
        """What must stop the robot."""
        self.details: dict[str, object] = {}
        """For the diagnostics."""

    def settings(self, kind: type[S]) -> S:
        return self.values.get(kind)

    def add(self, step: str, kind: type[T]) -> T:
        self.stages[step] = stage = kind(**self.values.given(kind.settings_type) | {"device": self.device})
        self.device = stage.device
        if isinstance(stage, Tracker) and self._id_counters is not None:
            stage.id_counter = self._id_counters[kind]
        return stage

    def update(self, changes: Mapping[str, Any]) -> None:
        """Change live settings. If a stage refuses one, none changes."""
        updates = [(stage, Values(changes).given(stage.settings_type)) for stage in self.stages.values()]
        for stage, its_changes in updates:
            stage.settings_with(**its_changes)
        for stage, its_changes in updates:
            stage.update(**its_changes)
        self.values |= changes

    def resident(self, frame: F) -> F:
        """The frame where the stages run, so that their results stay there until an output needs them."""
        return frame.start_upload() if self.device == "cuda" else frame

    def picture(self, frame: Image | CompressedImage) -> Image:
        """Decoded where the stages run, if that can be done."""
        return frame.decoded(self._gpu_jpeg) if isinstance(frame, CompressedImage) else frame

    def compress(self, image: Image) -> CompressedImage:
        return compress(image, self._gpu_jpeg)

    def warm_up_decoder(self) -> None:
        """Its first picture takes a second."""
        self.picture(compress(Image.from_array(np.zeros((64, 64, 3), np.uint8))))

    @functools.cached_property
    def _gpu_jpeg(self) -> jpeg.GpuJpeg | None:
        return jpeg.GpuJpeg() if self.device == "cuda" and jpeg.library() else None

    @property
    def all_warnings(self) -> list[str]:
        """The pipeline's and its stages'. It may be at work on another thread."""
        groups = [self.warnings, *(stage.warnings for stage in self.stages.values())]
        return [warning for group in groups for warning in group.copy().values()]
