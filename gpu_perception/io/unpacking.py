"""Decompression with limits, since a few kilobytes can unpack to gigabytes."""

import bz2
import contextlib
import io
from collections.abc import Iterator
from typing import IO, Any

import lz4.frame
import zstandard

from ..core.errors import FrameError

ZSTD = b"\x28\xb5\x2f\xfd"
"""How its data starts."""

_ALWAYS_ALLOWED, _HIGHEST_RATIO = 2**27, 200  # a black 8K picture is within the first


def check_unpacked_size(unpacked: int, packed: int) -> None:
    if unpacked > _ALWAYS_ALLOWED + _HIGHEST_RATIO * packed:
        raise FrameError(
            f"{packed:,} bytes would unpack to {unpacked:,} or more, which no sensor's data does"
        )


def unpack(data: bytes, compression: str) -> bytes:
    """As far as the data is sound. The caller must find out whether that is all."""
    return b"".join(unpacked_pieces(io.BytesIO(data), len(data), compression))


def unpacked_pieces(file: IO[bytes], size: int, compression: str) -> Iterator[bytes]:
    stream: Any
    if compression == "zstd":
        stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    elif compression in ("lz4", "bz2"):
        stream = (lz4.frame if compression == "lz4" else bz2).open(file)
    else:
        raise FrameError(f"the compression {compression!r} is not supported")
    total = 0
    with contextlib.suppress(zstandard.ZstdError, EOFError, RuntimeError, OSError):
        while piece := stream.read1(2**20):
            check_unpacked_size(total := total + len(piece), size)
            yield piece
