"""Lends a publisher's thread to the nodes that read it. Waking theirs takes as long as a stage on the GPU."""

from .bus import Delivery, Reader


class Loan:
    """Its readers run one after another. Side by side, they would fight for the interpreter."""

    def __init__(self, is_open: bool) -> None:
        self._is_open = is_open
        self._waiting: list[tuple[Reader, Delivery]] = []

    def deliver(self, reader: Reader, delivery: Delivery) -> None:
        if self._is_open and reader.on_lent_thread:
            self._waiting.append((reader, delivery))
        else:
            reader.deliver(delivery)

    def call_off(self) -> None:
        """The readers go to their own threads, since this one has slow work to do."""
        waiting, self._waiting, self._is_open = self._waiting, [], False
        for reader, delivery in waiting:
            reader.deliver(delivery)

    def run(self) -> None:
        """Once all outputs are out. The quickest reader goes first, so a map does not wait for cameras."""
        for reader, delivery in sorted(self._waiting, key=lambda one: one[0].latency()):
            assert reader.on_lent_thread
            reader.on_lent_thread(delivery)
