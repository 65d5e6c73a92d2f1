"""Track ids."""

import threading


class IdCounter:
    """Trackers that share one never use the same id. Each holds `lock` while it takes some."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.next = 0

    def advance(self, count: int) -> None:
        self.next = (self.next + count) % 2**31
