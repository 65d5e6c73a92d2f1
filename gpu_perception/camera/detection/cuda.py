"""Detection on the GPU."""

import numpy as np

from ...frames import Image
from ...frames.encodings import Family
from ...frames.views import image_view
from ...gpu.arrays import BYTE, address, start_striped_upload, to_device
from ...gpu.columns import ColumnLayout
from ...gpu.program import Kernel, Program
from ...gpu.source import structs
from ...inference import DeviceNetwork
from .layout import Layout
from .letterbox import Letterbox, Window
from .types import DetectorSettings, Poses

_SOURCE = "camera/detection/detection.cu"
_SHARED_WITH_LAYOUT = (
    *("rows", "columns", "classes", "keypoints", "keypoint_size"),
    *("objectness_column", "class_column", "keypoint_column", "end2end"),
)


class CudaDetection:
    def __init__(self, network: DeviceNetwork, layout: Layout) -> None:
        decoding = [Kernel("decode_head", (number,)) for number in range(len(layout.heads))]
        self._program = program = Program(
            _SOURCE,
            [
                Kernel("letterbox"),
                network,
                *decoding,
                Kernel("find_candidates"),
                Kernel("select_detections", blocks=1),
            ],
        )
        self._layout, job = layout, program.job
        self._results = ColumnLayout(  # as in select_detections
            boxes=(np.float32, 4),
            scores=(np.float32,),
            classes=(np.int32,),
            keypoints=(np.float32, layout.keypoints, 3),
        )
        self._wanted: tuple[int, ...] = ()
        job.input = address(network.input)
        job.input_height, job.input_width = network.input_shape[2:]
        for name in _SHARED_WITH_LAYOUT:
            setattr(job.layout, name, getattr(layout, name))
        job.layout.row_step, job.layout.column_step = (
            (1, layout.rows) if layout.transposed else (layout.columns, 1)
        )
        program.reserve(candidates=layout.rows, kept=layout.rows)
        if layout.heads:
            self._bind_heads(network)
        else:
            job.table = address(network.outputs[layout.output])

    def detect(
        self,
        image: Image,
        window: Window,
        letterbox: Letterbox,
        settings: DetectorSettings,
        wanted: tuple[int, ...],
        for_device: bool,
    ) -> tuple[Poses, int]:
        """Those of the wanted classes, if any, and how many rows were dropped for not being finite."""
        program, job = self._program, self._program.job
        if image.on_device:
            resident, job.window = image, window
        else:  # which the detector gives only whole and upright
            resident = _sampled_rows(image, letterbox.height)
            job.window = 0, 0, resident.width, resident.height
        job.image, job.rotation, job.letterbox = image_view(resident), settings.rotation, letterbox
        job.source_size = window.width, window.height
        if wanted != self._wanted:
            self._wanted, self._resident_wanted = wanted, to_device(np.array(wanted, np.int32))
            job.wanted, job.wanted_count = address(self._resident_wanted), len(wanted)
        job.confidence, job.iou = settings.confidence, settings.iou
        job.max_detections = settings.max_detections
        most = min(settings.max_detections, self._layout.rows)
        results = program.output("results", (most, self._results.row_size), BYTE, for_device)
        program.run()
        return Poses(**self._results.take(results, program.counters.detections)), program.counters.not_finite

    def _bind_heads(self, network: DeviceNetwork) -> None:
        layout, head_struct = self._layout, structs(_SOURCE)["Head"]
        self._program.reserve(table=layout.rows * layout.columns)
        self._anchors = [to_device(np.array(head.anchors, np.float32)) for head in layout.heads]
        heads, first_row = b"", 0
        for head, anchors in zip(layout.heads, self._anchors, strict=True):
            heads += head_struct(
                raw=address(network.outputs[head.output]),
                anchors=address(anchors),
                first_row=first_row,
                rows=head.rows,
                height=head.height,
                width=head.width,
                stride=head.stride,
                planar=head.planar,
            )
            first_row += head.rows
        self._heads = to_device(np.frombuffer(heads, np.uint8))
        self._program.job.heads = address(self._heads)


def _sampled_rows(image: Image, height: int) -> Image:
    """On the device, an image that gives the same letterbox of that height: of 1080p, a third of the rows.

    Shrinking by a whole factor reads only the middle row of each group, or the middle two.
    """
    factor, rest = divmod(image.height, height)
    needs_all_rows = rest or factor < 3 or image.format.family in (Family.YUV420, Family.BAYER)
    if needs_all_rows or image.is_shared:
        return image.start_upload()
    rows, step = 2 - factor % 2, image.step
    first, size = image.data[(factor - 1) // 2 * step :], (rows - 1) * step + image.row_size
    data = start_striped_upload(first, height, size, factor * step, rows * step)
    return Image(data, image.width, rows * height, image.encoding, step, image.big_endian)
