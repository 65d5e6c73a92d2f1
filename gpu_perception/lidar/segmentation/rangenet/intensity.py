"""Chooses the field and the factor that give the network an intensity from 0 to 1."""

from typing import NamedTuple

import numpy as np

from ....frames import Cloud, Column, Field
from ....gpu.arrays import HostArray
from ..types import SegmenterSettings
from .statistics import InputStatistics


class Intensity(NamedTuple):
    field: str | None
    scale: float

    def column(self, cloud: Cloud) -> Column | None:
        return cloud.column(self.field) if self.field and len(cloud) else None


class IntensityChooser:
    """A choice holds while the layout stays, and until a frame plainly contradicts it."""

    def __init__(self) -> None:
        self._layout: tuple[Field, ...] = ()
        self._choice = Intensity(None, 1)

    def current(self, cloud: Cloud, settings: SegmenterSettings) -> Intensity:
        field = settings.intensity_of(cloud)
        if settings.intensity_scale or not len(cloud):
            return Intensity(field, settings.intensity_scale)
        if cloud.fields != self._layout:
            self._layout, self._choice = cloud.fields, Intensity(field, 1)
        return self._choice

    def reconsider(self, cloud: Cloud, settings: SegmenterSettings, statistics: InputStatistics) -> bool:
        """Choose again if the frame did not fit. Returns whether the choice changed."""
        too_bright = statistics.glaring > 0.1 * statistics.lit
        too_dark = self._choice.scale < 1 and statistics.dim > 0.999 * statistics.lit
        if settings.intensity_scale or not (too_bright or too_dark):
            return False
        before = self._choice
        self._choice = self._choose(cloud, settings, may_brighten=too_dark)
        return self._choice != before

    def _choose(self, cloud: Cloud, settings: SegmenterSettings, may_brighten: bool) -> Intensity:
        field = settings.intensity_of(cloud) or ""
        values = _lit(cloud, field)
        if may_brighten and (values % 1 == 0).all() and values.max(initial=0) <= 16:
            return self._choice  # a dark scene, not another scale
        top = float(np.percentile(values, 99.9)) if len(values) else 0
        if top <= 2:
            return Intensity(field, 1)
        # An Ouster's intensity is a photon count; since firmware 2.1 its reflectivity is calibrated to 0–255.
        if (
            not settings.intensity_field
            and cloud.has("reflectivity")
            and 1 < _lit(cloud, "reflectivity").max(initial=0) <= 255
        ):
            return Intensity("reflectivity", 1 / 255)
        return Intensity(field, 1 / max(top, 255))


def _lit(cloud: Cloud, field: str) -> HostArray:
    values = cloud.column(field).floats()
    return values[np.isfinite(values) & (values > 0)]
