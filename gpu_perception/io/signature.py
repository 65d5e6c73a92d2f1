"""Says in a PCD or PNG file which command wrote it, since several give their files the same names."""

import contextlib
import re
import struct
import zlib
from pathlib import Path

from ..frames.compressed import PNG

_PNG_HEAD = 33  # bytes, up to the end of its first chunk


def signed(content: bytes, command: str) -> bytes:
    text = f"gpu-perception {command}".encode()
    if not content.startswith(PNG):
        return b"# " + text + b"\n" + content
    chunk = b"tEXtSoftware\0" + text + b"\n"
    whole = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return content[:_PNG_HEAD] + whole + content[_PNG_HEAD:]


def signer_of(path: Path) -> str | None:
    with contextlib.suppress(OSError), path.open("rb") as file:
        found = re.search(rb"(?:^# |Software\0)gpu-perception (\w+)\n", file.read(128))
        return found[1].decode() if found else None
    return None
