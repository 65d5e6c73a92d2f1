"""What clouds and images share."""

import threading
from typing import Any, TypeVar

from ..gpu.arrays import Array, HostArray, on_device, start_upload, to_device, to_host

F = TypeVar("F", bound="Frame")


class Frame:
    data: Array
    """Flat bytes."""
    _shared_upload: "_SharedUpload | None" = None
    _source: HostArray | None = None  # of an upload that may still be queued

    @property
    def on_device(self) -> bool:
        return on_device(self.data)

    @property
    def is_shared(self) -> bool:
        return self._shared_upload is not None

    def to_device(self: F) -> F:
        """The same frame, uploaded to the GPU. Stages that are given it return CuPy arrays."""
        return self if on_device(self.data) else self._with(data=to_device(self.data), _shared_upload=None)

    def start_upload(self: F) -> F:
        """As `to_device`, but only queued: the data must not change until the stream is waited for."""
        if on_device(self.data):
            return self
        return self.uploaded_as(self._shared_upload.get() if self._shared_upload else start_upload(self.data))

    def uploaded_as(self: F, data: Array) -> F:
        """The same frame, whose bytes somebody has brought to the GPU."""
        return self if on_device(self.data) else self._with(data=data, _source=self.data, _shared_upload=None)

    def with_data(self: F, data: Array) -> F:
        """Other bytes in the same layout."""
        return self._with(data=data, _source=None, _shared_upload=None)

    def shared(self: F) -> F:
        """The same frame, which stages on any threads upload only once. Its data must not change."""
        return self if on_device(self.data) else self._with(_shared_upload=_SharedUpload(self.data))

    def to_host(self: F) -> F:
        return self._with(data=to_host(self.data)) if on_device(self.data) else self

    def readable(self: F) -> F:
        """On the host, without a download if `start_upload` brought it from there."""
        return self.nearest_copy().to_host()

    def nearest_copy(self: F) -> F:
        """The one on the host, if `start_upload` brought it from there."""
        return self if self._source is None else self._with(data=self._source)

    def _with(self: F, **changes: Any) -> F:
        """Unchecked. `copy.copy` would take as long as a kernel."""
        changed = object.__new__(type(self))
        changed.__dict__ = self.__dict__ | changes
        return changed


class _SharedUpload:
    def __init__(self, data: HostArray) -> None:
        self._data, self._lock = data, threading.Lock()

    def get(self) -> Array:
        with self._lock:
            self._data = to_device(self._data)
            return self._data
