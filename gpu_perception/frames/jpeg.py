"""JPEG on the GPU, through nvImageCodec."""

import contextlib
import functools
import importlib
import os
import queue
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from ..core.log import logger
from ..gpu.arrays import Array, to_device, wait
from ..gpu.device import current_gpu

QUALITY = 90

_OLDEST = 0, 9
_MOST_DECODERS = 3


@functools.cache
def library() -> Any:
    """The module, or None."""
    os.environ.setdefault("PYNVIMGCODEC_VERBOSITY", "0")  # a bad frame gets one message, which is ours
    try:
        codec = importlib.import_module("nvidia.nvimgcodec")
    except (ImportError, RuntimeError) as error:
        logger.info("JPEG stays on the CPU, since nvImageCodec does not import: %s", error)
        return None
    if tuple(map(int, codec.__version__.split(".")[:2])) < _OLDEST:
        logger.info("JPEG stays on the CPU, since nvImageCodec %s is too old", codec.__version__)
        return None
    return codec


class GpuJpeg:
    """One thread may decode while another encodes. Each returns None for what only OpenCV can do."""

    def decode(self, data: bytes, channels: int) -> Array | None:
        """To grey or BGR, (h, w, channels)."""
        import cupy

        stream = cupy.cuda.get_current_stream().ptr
        with self._decoders.borrow() as decoder:
            picture = decoder.decode(
                library().CodeStream(data), params=_decoding_to(channels), cuda_stream=stream
            )
            wait()  # other nodes read it on their own streams
        if picture is None:
            return None
        memory = cupy.cuda.UnownedMemory(picture.__cuda_array_interface__["data"][0], picture.size, picture)
        return cupy.ndarray(picture.shape, np.uint8, cupy.cuda.MemoryPointer(memory, 0), picture.strides)

    def encode(self, pixels: Array) -> bytes | None:
        """From grey or BGR, (h, w, channels)."""
        import cupy

        codec, stream = library(), cupy.cuda.get_current_stream().ptr
        picture = codec.as_image(
            cupy.ascontiguousarray(to_device(pixels)), stream, sample_format=_sample_format(pixels.shape[2])
        )
        quality = codec.EncodeParams(quality_type=codec.QualityType.QUALITY, quality_value=QUALITY)
        encoded = self._encoder.encode(picture, "jpeg", params=quality, cuda_stream=stream)
        return None if encoded is None else bytes(encoded)

    @functools.cached_property
    def _decoders(self) -> "_Decoders":
        decoders = _DECODERS[current_gpu("cuda")]
        decoders.grow()
        return decoders

    @functools.cached_property
    def _encoder(self) -> Any:
        return library().Encoder(max_num_cpu_threads=1)


class _Decoders:
    """Those of a process. Each takes tens of megabytes, and a few keep up with many cameras."""

    def __init__(self) -> None:
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._count = 0

    def grow(self) -> None:
        if self._count < _MOST_DECODERS:
            codec = library()
            backends = list(
                map(codec.Backend, (codec.BackendKind.HW_GPU_ONLY, codec.BackendKind.HYBRID_CPU_GPU))
            )
            # The upsampling is libjpeg's, so that both devices see the same picture.
            options = ":fancy_upsampling=1 :num_cuda_streams=1"
            decoder = codec.Decoder(max_num_cpu_threads=1, backends=backends, options=options)
            blank = cv2.imencode(".jpg", np.zeros((64, 64, 3), np.uint8))[1].tobytes()
            decoder.decode(
                codec.CodeStream(blank), params=_decoding_to(3)
            )  # its first picture takes a second
            self._idle.put(decoder)
            self._count += 1

    @contextlib.contextmanager
    def borrow(self) -> Iterator[Any]:
        decoder = self._idle.get()
        try:
            yield decoder
        finally:
            self._idle.put(decoder)


_DECODERS = defaultdict[int | None, _Decoders](_Decoders)  # by GPU


@functools.cache
def _decoding_to(channels: int) -> Any:
    colours = library().ColorSpec.GRAY if channels == 1 else library().ColorSpec.SRGB
    return library().DecodeParams(
        apply_exif_orientation=False, color_spec=colours, sample_format=_sample_format(channels)
    )


def _sample_format(channels: int) -> Any:
    return library().SampleFormat.I_Y if channels == 1 else library().SampleFormat.I_BGR
