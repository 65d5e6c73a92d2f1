"""Finds a model on disk or on the Hugging Face hub."""

import contextlib
import functools
import os
import posixpath
import re
from pathlib import Path
from urllib.parse import unquote

from ..core.errors import ModelError
from .progress import wait_for

_HUB = re.compile(r"hf://(?P<repo>[^/@]+/[^/@]+)(?:@(?P<revision>[^/]+))?(?:/(?P<path>.*))?")


def find_model(model: str, member: str = "") -> Path:
    """The file that `model` names or, with `member`, that file of the folder that it names."""
    if model.startswith("hf://"):
        return _download(model, member)
    path = Path(os.path.expanduser(model))  # noqa: PTH111 - Path.expanduser raises on an unknown user
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a forbidden folder
        raise ModelError(f"the model {path.absolute()} does not exist")
    if member and not path.is_dir():
        raise ModelError(f"the model {path} must be a folder that holds {member}")
    if not (path / member).is_file():
        raise ModelError(
            f"the model folder {path} has no {member}" if member else f"the model {path} is no file"
        )
    return path / member


def find_companion(model: str, name: str) -> Path | None:
    """A file such as config.json: beside the model or, as on the hub, above its folder onnx/."""
    folder = posixpath.dirname(model)
    places = [posixpath.dirname(folder), folder] if posixpath.basename(folder) == "onnx" else [folder]
    for place in places:
        with contextlib.suppress(ModelError):
            return find_model(place or ".", name)
    return None


def _download(model: str, member: str) -> Path:
    parts = _HUB.fullmatch(model)
    name = f"{parts['path'] or ''}/{member}".replace("//", "/").strip("/") if parts else ""
    if not parts or not name:
        raise ModelError(f"{model} must have the form hf://owner/repo[@revision]/file")
    try:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        revision = unquote(parts["revision"] or "main")
        # The hub is not asked for a newer one: in the field, that would take half a minute to fail.
        if isinstance(cached := try_to_load_from_cache(parts["repo"], name, revision=revision), str):
            return Path(cached)
        if cached:
            raise FileNotFoundError("the hub had no such file when it was last asked")
        fetch = functools.partial(hf_hub_download, parts["repo"], name, revision=revision)
        # The hub draws its progress bar only on a terminal, which a launched node has not.
        return Path(wait_for(fetch, f"downloading {model}"))
    except Exception as error:  # the hub's errors have no common base
        raise ModelError(f"cannot download {name} of {model}: {' '.join(str(error).split())}") from None
