"""Perception stages that run on the GPU, or on the CPU with the same results."""

import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    # On first use, so that a node handles signals while NumPy, OpenCV and SciPy load.
    if name == "__all__" or not (name.startswith("_") or importlib.util.find_spec(f".{name}", __name__)):
        return getattr(importlib.import_module(".api", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
