"""One topic's share of a frame's results."""

from collections.abc import Callable
from typing import Any, Generic, TypeAlias, TypeVar

from ...wire import Bytes, Header

T = TypeVar("T")


class Output(Generic[T]):
    """Its value is made only if somebody wants it, and encoded only if it leaves the process."""

    def __init__(
        self,
        header: Header,
        make: Callable[[], T],
        encode: Callable[[Header, T], Bytes],
        source: object = None,
    ) -> None:
        """`source` holds the stages' results that the value is made from. Reading that spares the making."""
        self.header, self.source = header, source
        self._make, self._encode = make, encode
        self._value: T | None = None

    def value(self) -> T:
        """A cloud or an image may be on the GPU, and still queued on the current stream."""
        if self._value is None:
            self._value = self._make()
        return self._value

    def message(self) -> Bytes:
        return self._encode(self.header, self.value())


Outputs: TypeAlias = dict[str, Output[Any]]
