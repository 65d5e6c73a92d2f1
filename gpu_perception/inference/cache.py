"""Keeps built engines on disk. The cache is disposable: whatever is missing or damaged is built again."""

import hashlib
import os
import tempfile
from pathlib import Path

from ..core.log import logger

_DIGEST_SIZE = hashlib.sha256().digest_size


def cache_key(content: bytes, *circumstances: str) -> str:
    return hashlib.sha256(hashlib.sha256(content).digest() + repr(circumstances).encode()).hexdigest()[:32]


class Cache:
    """Each file ends in its content's SHA-256, because TensorRT may crash on a damaged engine."""

    def __init__(self, folder: str = "") -> None:
        default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "gpu_perception"
        self.folder = Path(folder or default).expanduser()

    def read(self, name: str) -> bytes | None:
        try:
            stored = (self.folder / name).read_bytes()
        except OSError:
            return None
        content = stored[:-_DIGEST_SIZE]
        if hashlib.sha256(content).digest() != stored[-_DIGEST_SIZE:]:
            logger.warning("%s is damaged and will be made again", self.folder / name)
            return None
        return content

    def write(self, name: str, content: bytes) -> None:
        """Other processes see the whole file or none of it. A cache that cannot be written is no error."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                draft = Path(scratch) / name
                draft.write_bytes(content + hashlib.sha256(content).digest())
                draft.replace(self.folder / name)
        except OSError as error:
            logger.warning(
                "cannot write to the engine cache %s (%s), so the next start will be slow too; set cache_dir",
                self.folder,
                error.strerror,
            )
