"""Runs a network with one input: TensorRT or ONNX Runtime on CUDA, ONNX Runtime on the CPU."""

from .files import find_model
from .load import NetworkSettings, load_network, missing_cuda_runtime
from .network import DeviceNetwork, HostNetwork, Network

__all__ = [
    "DeviceNetwork",
    "HostNetwork",
    "Network",
    "NetworkSettings",
    "find_model",
    "load_network",
    "missing_cuda_runtime",
]
