"""Pictures and videos as files."""

import contextlib
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from ..core.errors import FrameError
from ..frames import Image
from ..frames.compressed import JPEG, PNG, check_header, decode_pixels
from ..gpu.arrays import HostArray
from .paths import as_text

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
VIDEO_SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg")


def read_picture(path: Path) -> Image:
    """Upright as its EXIF says: grey, BGR or BGRA, at its own depth."""
    data = path.read_bytes()
    if data.startswith((JPEG, PNG)):
        check_header(data, "it")
    upright = _decode(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    if upright.ndim == 3 and not data.startswith(JPEG):
        stored = _decode(data, cv2.IMREAD_UNCHANGED)  # keeps alpha, but is not turned
        turns = (np.rot90(side, k) for side in (stored, stored[:, ::-1]) for k in range(4))
        upright = next((turned for turned in turns if np.array_equal(turned[..., :3], upright)), upright)
    kind, channels = (
        {"f": "F", "i": "S"}.get(upright.dtype.kind),
        upright.shape[2] if upright.ndim == 3 else 1,
    )
    return Image.from_array(upright, f"{8 * upright.itemsize}{kind}C{channels}" if kind else None)


def encode_png(image: Image) -> bytes:
    """Of a grey, BGR or BGRA image on the host."""
    return cv2.imencode(".png", image.to_array())[1].tobytes()


def _decode(data: bytes, flags: int) -> HostArray:
    pixels = decode_pixels(data, flags)
    if pixels is None:
        raise FrameError("it is not a whole picture that OpenCV can read")
    return pixels


class Video:
    def __init__(self, path: Path) -> None:
        self._path, self._capture = path, cv2.VideoCapture(as_text(path))
        if not self._capture.isOpened():
            raise FrameError(f"{path} is not a whole video that OpenCV can read")
        self.fps: float = max(self._capture.get(cv2.CAP_PROP_FPS), 0)
        self.length = max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        """Frames; some containers only estimate it."""

    def frames(self, fps: float) -> Iterator[tuple[float, Image]]:
        """With the seconds of each, from the first. `fps` paces those that have no time."""
        count, first, seconds = 0, 0.0, -1 / fps
        while (frame := self._capture.read())[0]:
            stated = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            first = first if count else stated
            count, seconds = count + 1, stated - first if stated - first > seconds else seconds + 1 / fps
            yield seconds, Image.from_array(frame[1])
        # With a variable rate, the count may be an estimate from the duration.
        if not count or max(count, seconds * fps + 1) < 0.9 * self.length:
            raise FrameError(f"{self._path} ends after {count} of its {self.length} frames")


class VideoWriter:
    """It drops an odd row or column. A picture of another size is fitted in."""

    def __init__(self, path: Path, fps: float, width: int, height: int) -> None:
        self._path, self._count, self._size = path, 0, (width, height)
        self._encoder, self._last = ThreadPoolExecutor(1), Future[None]()
        self._last.set_result(None)
        # Browsers play H.264, which pip's OpenCV cannot write. FFmpeg would complain of that on stderr.
        with _without_stderr():
            for codec in "avc1", "mp4v":
                self._writer = cv2.VideoWriter(as_text(path), cv2.VideoWriter_fourcc(*codec), fps, self._size)
                if self._writer.isOpened():
                    return
        raise OSError(f"OpenCV cannot write a {width} × {height} video")

    def write(self, bgr: HostArray) -> None:
        """It is encoded while the caller goes on, and must not change."""
        if bgr.shape[1::-1] != self._size:
            scale = min(np.divide(self._size, bgr.shape[1::-1]))
            bgr = cv2.warpAffine(bgr, scale * np.eye(2, 3), self._size)
        self._last.result()
        self._last = self._encoder.submit(self._writer.write, bgr)
        self._count += 1

    def close(self) -> None:
        self._encoder.shutdown()
        self._writer.release()
        # OpenCV does not report a failed write.
        if cv2.VideoCapture(as_text(self._path)).get(cv2.CAP_PROP_FRAME_COUNT) != self._count:
            raise OSError("the video was not written whole; is the disk full?")


@contextlib.contextmanager
def _without_stderr() -> Iterator[None]:
    with Path(os.devnull).open("w") as nowhere, os.fdopen(os.dup(2), "w") as kept:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept.fileno(), 2)
