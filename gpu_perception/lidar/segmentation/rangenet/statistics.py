"""What a frame showed about how well the input suits the network."""

from typing import NamedTuple

from .projection import Projection

MAX_METRES = 1000
"""The network's input is clamped to this, so that one stray point cannot overflow FP16."""

DIM = 1 / 16


class InputStatistics(NamedTuple):
    """Counts of valid points, unless said otherwise. `Counters` in job.cuh has the same members."""

    valid: int
    outside: int
    """Well above or below the field of view."""
    lit: int
    """With an intensity above 0; of these, after scaling,"""
    glaring: int
    """those above 1"""
    dim: int
    """and those up to DIM."""
    filled: int
    """Pixels that have a point."""
    not_finite: int
    """Such pixels whose class scores are not all finite."""

    def mismatch(self, projection: Projection) -> str | None:
        """Why the labels will be poor, and the remedy."""
        causes = []
        if self.outside > 0.05 * self.valid:
            causes.append(
                f"{self.outside / self.valid:.0%} of the points lie outside the model's vertical "
                f"field of view of {projection.down:g}° to {projection.up:g}°"
            )
        if 0 < self.filled < 0.45 * projection.pixels:
            size = f"{projection.height} × {projection.width}"
            causes.append(
                f"the points fill only {self.filled / projection.pixels:.0%} of its {size} range image"
            )
        if self.valid and not self.lit:
            causes.append("the points have no intensity (see intensity_field)")
        elif self.glaring > self.lit / 2:
            causes.append("most intensities are above 1 (see intensity_scale)")
        if not causes:
            return None
        return (
            f"this lidar does not suit the model, so labels will be poor: {'; '.join(causes)}. "
            "Set model to one trained on this sensor, or leave it empty to find the ground by geometry"
        )
