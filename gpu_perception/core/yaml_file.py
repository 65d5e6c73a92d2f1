"""Reads the YAML files that users edit."""

import contextlib
import itertools
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import CollectionNode, MappingNode

from .errors import PerceptionError

_MOST_VALUES = 200_000


class _TooLargeError(YAMLError):
    pass


def read_mapping(path: Path, error: type[PerceptionError]) -> dict[Any, Any]:
    """The file's top-level mapping, or `error`."""
    if not isinstance(content := read_yaml(path, error), dict):
        raise error(f"{path} is empty" if content is None else f"{path} must hold 'name: value' lines")
    return content


def read_yaml(path: Path, error: type[PerceptionError]) -> Any:
    """YAML 1.2: 1e-3 is a number and a repeated key is refused."""
    try:
        return _load(path.read_bytes(), "safe")
    except OSError as cause:
        raise error(f"cannot read {path}: {cause.strerror}") from None
    except YAMLError as cause:
        raise error(_complaint(path, cause)) from None


def refuse_repeated_keys(path: Path, error: type[PerceptionError]) -> None:
    """For a file that another parser reads, and whose other faults are that parser's to find."""
    with contextlib.suppress(OSError, YAMLError):
        try:
            _load(path.read_bytes(), "base")
        except (DuplicateKeyError, _TooLargeError) as cause:
            raise error(_complaint(path, cause)) from None


def _load(text: bytes, kind: str) -> Any:
    try:
        _count_values(YAML(typ=kind, pure=True).compose(text), {})
        return YAML(typ=kind, pure=True).load(text)
    except RecursionError:
        raise _TooLargeError("it is nested too deeply, or an anchor holds itself") from None
    except (ValueError, TypeError, LookupError, OverflowError, AssertionError) as cause:
        # ruamel lets Python's own errors through for a bad tag, escape, date or version.
        raise YAMLError(f"a value cannot be read ({cause!r})") from None


def _count_values(node: Any, counted: dict[int, int]) -> int:
    """With every alias spelt out, which a few lines can make billions."""
    if not isinstance(node, CollectionNode):
        return 1
    if id(node) not in counted:
        children = itertools.chain(*node.value) if isinstance(node, MappingNode) else node.value
        counted[id(node)] = 1 + sum(_count_values(child, counted) for child in children)
    if counted[id(node)] > _MOST_VALUES:
        raise _TooLargeError(f"with its anchors spelt out, it has over {_MOST_VALUES:,} values")
    return counted[id(node)]


def _complaint(path: Path, cause: Exception) -> str:
    first_paragraph = str(cause).split("\n\n")[0]
    return f"{path} is not valid YAML: {' '.join(first_paragraph.split())}"
