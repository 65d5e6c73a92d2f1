"""Runs the kernels of a .cu file as one captured graph.

The file declares two structs. `Job` holds all that may differ between frames: sizes, thresholds and
every pointer. `Counters` starts at zero and is read back at the end. Kernels take both from device
memory and loop over their work in a grid sized by the GPU, so nothing about a frame is frozen into
the graph: it is captured once, whatever sizes come and however the buffers grow.
"""

import copy
import ctypes
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import cupy
import numpy as np

from . import source
from .arrays import Array, address, empty, wait

THREADS = 256


class Module:
    """A compiled .cu file."""

    def __init__(self, name: str, **defines: float | str) -> None:
        module = cupy.RawModule(code=source.full_text(name, defines), options=source.OPTIONS)
        module.compile()
        self._kernel = functools.cache(module.get_function)
        gpu = cupy.cuda.Device().attributes
        self.blocks = gpu["MultiProcessorCount"] * gpu["MaxThreadsPerMultiProcessor"] // THREADS
        """Of a grid that fills the GPU."""

    def launch(self, kernel: str, *args: Any, blocks: int | None = None) -> None:
        """Queue a kernel on the current stream; by default with a grid that fills the GPU."""
        self._kernel(kernel)((blocks or self.blocks,), (THREADS,), tuple(map(_argument, args)))

    def run(self, kernel: str, *args: Any, blocks: int | None = None) -> None:
        """Launch a kernel and wait for it."""
        self.launch(kernel, *args, blocks=blocks)
        wait()


def _argument(value: Any) -> Any:
    if isinstance(value, ctypes.Structure):
        return np.frombuffer(value, f"V{ctypes.sizeof(value)}")  # CuPy passes one-item arrays by value
    return np.int32(value) if isinstance(value, int) else value


@dataclass(frozen=True)
class Kernel:
    """A step that calls `name(job, counters, *args)`."""

    name: str
    args: tuple[int, ...] = ()
    blocks: int | None = None


@dataclass(frozen=True)
class SideBySide:
    """Two runs of kernels that do not need each other's results, and are too small to fill the GPU."""

    one: Sequence[Kernel]
    other: Sequence[Kernel]
    capturable = True


class ForeignStep(Protocol):
    """A step that another library carries out: a network."""

    capturable: bool

    def enqueue(self) -> None: ...


Step: TypeAlias = Kernel | SideBySide | ForeignStep


class Program:
    """Fill in `job`, `reserve` scratch memory, `run`, and read `counters`."""

    def __init__(self, name: str, steps: Sequence[Step], **defines: float | str) -> None:
        self._module = Module(name, **defines)
        self.blocks = self._module.blocks
        self._scratch: dict[str, Array] = {}
        self._capacities: dict[str, int] = {}

        structs = source.structs(name)
        self._job_size = _whole_words(structs["Job"])
        self._counters_size = _whole_words(structs["Counters"])
        self._on_host = empty((self._job_size + self._counters_size,), np.uint8, device=False)
        self._on_host.fill(0)
        self._on_device = cupy.empty(self._on_host.size, np.uint8)
        self.job = structs["Job"].from_buffer(self._on_host)
        self.counters = structs["Counters"].from_buffer(self._on_host, self._job_size)

        self._use(steps)

    def with_steps(self, steps: Sequence[Step]) -> "Program":
        """Other steps on the same job, counters and scratch memory."""
        other = copy.copy(self)
        other._use(steps)
        return other

    def _use(self, steps: Sequence[Step]) -> None:
        self._steps = steps
        capturable = all(isinstance(step, Kernel) or step.capturable for step in steps)
        self._graph = self._capture() if capturable else None

    def reserve(self, **counts: int) -> None:
        """Point each named member of the job at scratch memory for at least that many items."""
        for member, count in counts.items():
            if count > self._capacities.get(member, -1):
                capacity = count + count // 4 + 1  # spares a reallocation for each slightly longer scan
                self._scratch[member] = cupy.empty(capacity * self.job.item_sizes[member], np.uint8)
                self._capacities[member] = capacity
                setattr(self.job, member, address(self._scratch[member]))

    def swap(self, one: str, other: str) -> None:
        """Exchange their scratch memory, so that the next frame reads what this one wrote."""
        self._capacities[one], self._capacities[other] = self._capacities[other], self._capacities[one]
        self._scratch[one], self._scratch[other] = self._scratch[other], self._scratch[one]
        for member in one, other:
            setattr(self.job, member, address(self._scratch[member]))

    def clear(self, *members: str) -> None:
        """Fill their scratch memory with zeros."""
        for member in members:
            self._scratch[member].fill(0)

    def output(self, member: str, shape: tuple[int, ...], dtype: Any, device: bool) -> Array:
        """Point a member at a new array, the caller's to keep. Kernels write to the host directly."""
        array = empty(shape, dtype, device)
        setattr(self.job, member, address(array))
        return array

    def run(self, meanwhile: Callable[[], Any] | None = None) -> Any:
        """Run one frame on the current stream, and wait for it. Returns what `meanwhile` returns."""
        stream = cupy.cuda.get_current_stream()
        try:
            self._launch(stream)
            return meanwhile() if meanwhile else None
        finally:
            stream.synchronize()

    def run_beside(self, work: Callable[[], Any]) -> Any:
        """As `run`, but on a stream of its own, so that the kernels of `work` run at the same time."""
        stream, inputs_ready = self._own_stream
        inputs_ready.record()
        stream.wait_event(inputs_ready)
        try:
            self._launch(stream)
            return work()
        finally:
            stream.synchronize()

    @functools.cached_property
    def _own_stream(self) -> tuple[Any, Any]:
        return cupy.cuda.Stream(non_blocking=True), cupy.cuda.Event(disable_timing=True)

    def _launch(self, stream: Any) -> None:
        if self._graph:
            self._graph.launch(stream)
        else:
            with stream:
                self._enqueue()

    def _capture(self) -> Any:
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            try:
                self._enqueue()
            finally:
                graph = stream.end_capture()
        return graph

    def _enqueue(self) -> None:
        # Job and counters travel by kernel: a copy node would make the graph switch engines twice.
        host, job = np.uint64(address(self._on_host)), np.uint64(address(self._on_device))
        host_counters, counters = (base + np.uint64(self._job_size) for base in (host, job))
        job_words, counter_words = self._job_size // 8, self._counters_size // 8
        self._module.launch("copy_words", job, host, job_words, counter_words, blocks=1)
        self._enqueue_steps(self._steps, job, counters)
        self._module.launch("copy_words", host_counters, counters, counter_words, 0, blocks=1)

    def _enqueue_steps(self, steps: Sequence[Step], job: np.uint64, counters: np.uint64) -> None:
        for step in steps:
            if isinstance(step, Kernel):
                self._module.launch(step.name, job, counters, *step.args, blocks=step.blocks)
            elif isinstance(step, SideBySide):
                main, (side, event) = cupy.cuda.get_current_stream(), self._own_stream
                side.wait_event(main.record(event))
                self._enqueue_steps(step.one, job, counters)
                with side:
                    self._enqueue_steps(step.other, job, counters)
                main.wait_event(side.record(event))
            else:
                step.enqueue()


def _whole_words(struct: Any) -> int:
    return -(-ctypes.sizeof(struct) // 8) * 8
