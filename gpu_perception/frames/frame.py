"""What clouds and images share."""

from typing import Any, TypeVar

from ..gpu.arrays import Array, on_device, to_device, to_host

F = TypeVar("F", bound="Frame")


class Frame:
    data: Array
    """Flat bytes."""

    @property
    def on_device(self) -> bool:
        return on_device(self.data)

    def to_device(self: F) -> F:
        """The same frame on the GPU. Stages that are given it return CuPy arrays."""
        return self if on_device(self.data) else self._with(data=to_device(self.data))

    def to_host(self: F) -> F:
        return self._with(data=to_host(self.data)) if on_device(self.data) else self

    def _with(self: F, **changes: Any) -> F:
        """Unchecked. `copy.copy` would take as long as a kernel."""
        changed = object.__new__(type(self))
        changed.__dict__ = self.__dict__ | changes
        return changed
