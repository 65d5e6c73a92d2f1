"""What a run found, in a line."""

import math
from collections import Counter

import click
import numpy as np

from ...gpu.arrays import to_host
from ...pipelines.outputs.lidar import LabelledScan
from .runner import Result

_NAMES_SHOWN = 5


class Summary:
    def __init__(self, ground_labels: tuple[int, ...]) -> None:
        self._ground_labels = ground_labels
        self._frames = self._points = self._ground = 0
        self._names: Counter[str] = Counter()
        self._has_detections = False
        self._tracks, self._movers = 0, set[int]()
        self._position: list[float] | None = None
        self._way = 0.0

    def write(self, result: Result) -> None:
        self._frames += 1
        if found := result.value("detections"):
            self._has_detections = True
            self._names.update(found.names)
            if tracks := found.tracks:
                self._tracks = max(self._tracks, int(tracks.ids.max(initial=-1)) + 1)
                self._movers.update(() if tracks.moving is None else tracks.ids[tracks.moving].tolist())
        elif odometry := result.value("odometry"):
            last, self._position = self._position, odometry.pose[:3, 3].tolist()
            self._way += math.dist(last or self._position, self._position)
        elif "points" in result.outputs and isinstance(scan := result.outputs["points"].source, LabelledScan):
            self._points += len(scan.cloud)
            self._ground += int(np.isin(to_host(scan.labels), self._ground_labels).sum())

    def finish(self) -> None:
        if self._position:
            click.echo(f"found: a way of {self._way:,.1f} m")
        elif self._points:
            click.echo(f"found: {self._ground / self._points:.0%} of the points are ground")
        elif self._has_detections:
            counts = [
                f"{count / self._frames:.1f} × {name}"
                for name, count in self._names.most_common(_NAMES_SHOWN)
            ]
            line = f"found in a frame, on average: {', '.join(counts) or 'nothing'}"
            if self._tracks:
                line += f"; {self._tracks:,} tracks"
            if self._movers:
                line += f", of which {len(self._movers):,} moved"
            click.echo(line)
