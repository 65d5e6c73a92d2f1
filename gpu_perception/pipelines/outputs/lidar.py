"""The topics of lidar segmentation."""

import functools
from typing import NamedTuple

from ...frames import Cloud, Column, Image
from ...frames.cloud import column_for
from ...frames.packing import pack_points, select_points
from ...gpu.arrays import Array
from ...lidar.segmentation import LidarSegmenter, Segmentation
from ...wire import Header, types
from ...wire.sensor import encode_cloud, encode_image
from . import Output, Outputs

TOPICS = {"points": types.CLOUD, "obstacles": types.CLOUD, "range_image": types.IMAGE}

encode_dense_cloud = functools.partial(encode_cloud, dense=True)


class LabelledScan(NamedTuple):
    cloud: Cloud
    intensity: str | None
    """The field's name."""
    labels: Array | None = None
    """None: the cloud's own, if it has any."""
    heights: Array | None = None
    """Above the ground; None: likewise."""

    @property
    def height_column(self) -> Column | None:
        return column_for(self.cloud, "height", self.heights, "metres")


def segmentation_outputs(
    header: Header, cloud: Cloud, segmenter: LidarSegmenter, result: Segmentation
) -> Outputs:
    scan = LabelledScan(cloud, segmenter.settings.intensity_of(cloud), result.labels, result.heights)

    def points() -> Cloud:
        extras = {"label": result.labels, "score": result.scores, "rgb": None, "height": result.heights}
        return pack_points(cloud, scan.intensity, extras, "label", segmenter.label_table.palette)

    def obstacles() -> Cloud:
        return select_points(cloud, result.obstacles, result.labels)

    def range_image() -> Image:
        return Image.from_array(segmenter.range_image(cloud, result))

    return {
        "points": Output(header, points, encode_cloud, source=scan),
        "obstacles": Output(header, obstacles, encode_dense_cloud),
        "range_image": Output(header, range_image, encode_image),
    }
