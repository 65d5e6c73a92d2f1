"""The topics of lidar segmentation."""

from ..frames import Cloud, Image
from ..frames.packing import pack_points, select_points
from ..segmentation import LidarSegmenter, Segmentation
from ..wire import Bytes, Header, types
from ..wire.sensor import encode_cloud, encode_image
from . import Outputs

TOPICS = {"points": types.CLOUD, "obstacles": types.CLOUD, "range_image": types.IMAGE}


def segmentation_outputs(
    header: Header, cloud: Cloud, segmenter: LidarSegmenter, result: Segmentation
) -> Outputs:
    def points() -> Bytes:
        intensity = segmenter.settings.intensity_of(cloud)
        extras = {"label": result.labels, "score": result.scores, "rgb": None, "height": result.heights}
        return encode_cloud(
            header, pack_points(cloud, intensity, extras, "label", segmenter.label_table.palette)
        )

    def obstacles() -> Bytes:
        return encode_cloud(header, select_points(cloud, result.obstacles, result.labels), dense=True)

    def range_image() -> Bytes:
        return encode_image(header, Image.from_array(segmenter.range_image(cloud, result)))

    return {"points": points, "obstacles": obstacles, "range_image": range_image}
