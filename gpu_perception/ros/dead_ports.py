"""Keeps Fast DDS off the shared-memory ports that killed processes have left.

A new process takes the lowest free port, and replaces a dead one's file. But writers notice a dead reader
only if it died waiting or processing. If it died in between, they write to the old file for good, and
whoever has that port's number hears nothing from them. So such ports are made to look taken.
"""

import contextlib
import fcntl
import os
import re
from pathlib import Path

_FOLDER = Path("/dev/shm")
_PORT = re.compile(r"/dev/shm/((?:fastrtps|fastdds)_port(\d+))\b")
_FIRST_PORT, _PORTS_A_DOMAIN = 7400, 250
_RECENT = 20  # Fast DDS tries 100 ports, so older ones that nobody is seen to write to are used again


def avoid_dead_ports() -> None:
    """Before the first node is made. The locks last as long as the process."""
    dead: dict[str, float] = {}
    for lock in _FOLDER.glob("fast*_port*_el"):
        name = lock.name.removesuffix("_el")
        with contextlib.suppress(OSError):
            # Fast DDS logs an error for each lock that it finds taken without a port beside it.
            if _is_ours(name) and (_FOLDER / name).exists():
                dead[name] = lock.stat().st_mtime
    # Writers in another container are not seen, and a third process may have cleared the lock file away.
    for name in {*sorted(dead, key=dead.__getitem__)[-_RECENT:], *_ports_in_use()}:
        _lock_unless_alive(name)


def _ports_in_use() -> set[str]:
    """The ports that some process writes to or reads, also those whose files are gone."""
    names = set()
    for maps in Path("/proc").glob("[0-9]*/maps"):
        with contextlib.suppress(OSError):
            names |= {port[1] for port in _PORT.finditer(maps.read_text(errors="replace"))}
    return set(filter(_is_ours, names))


def _is_ours(name: str) -> bool:
    """Whether it is a single reader's port in our domain. The first ten are shared."""
    domain, port = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0", name.rpartition("_port")[2]
    if not (domain.isdecimal() and port.isdecimal()):
        return False
    return 10 <= int(port) - _FIRST_PORT - _PORTS_A_DOMAIN * int(domain) < _PORTS_A_DOMAIN


def _lock_unless_alive(name: str) -> None:
    with contextlib.suppress(OSError):
        descriptor = os.open(_FOLDER / f"{name}_el", os.O_RDONLY | os.O_CREAT, 0o644)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:  # its reader lives
            os.close(descriptor)
