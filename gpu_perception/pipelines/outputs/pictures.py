"""A picture that goes out both raw and as JPEG, as with image_transport."""

from collections.abc import Callable

from ...frames import Image
from ...frames.compressed import CompressedImage
from ...wire import Header, types
from ...wire.sensor import encode_compressed_image, encode_image
from . import Output, Outputs

COMPRESSED = "image/compressed"
TOPICS = {"image": types.IMAGE, COMPRESSED: types.COMPRESSED_IMAGE}


def picture_outputs(
    header: Header, make: Callable[[], Image], compress: Callable[[Image], CompressedImage]
) -> Outputs:
    raw = Output(header, make, encode_image)
    return {"image": raw, COMPRESSED: Output(header, lambda: compress(raw.value()), encode_compressed_image)}
