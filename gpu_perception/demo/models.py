"""The camera models that the demo takes unless it is given others."""

import os
from pathlib import Path

from ..core.errors import ModelError
from ..inference import find_model
from .options import DEFAULTS


def find_default(argument: str) -> str:
    """From the hub, or else from the folder GPU_PERCEPTION_ASSETS. Empty if there is none."""
    default, flag = DEFAULTS[argument], f"--{argument.replace('_', '-')}"
    print(f"Fetching {default.address}, which is under Apache-2.0.", flush=True)
    try:
        return str(find_model(default.address))
    except ModelError as error:
        print(error)
    folder = Path(os.environ.get("GPU_PERCEPTION_ASSETS", "../shared"), "models").absolute()
    found = next((folder / name for name in default.files if (folder / name).is_file()), None)
    print(f"Taking {found}." if found else f"Running without it. To give one: scripts/demo {flag} FILE.onnx")
    return str(found or "")
