"""Reads a ROS parameter file into its sections."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import SettingError
from ...core.yaml_file import read_mapping


class Section(NamedTuple):
    pattern: str
    values: dict[str, Any]

    @property
    def is_wildcard(self) -> bool:
        return self.pattern.endswith("*")

    def applies_to(self, node: str, namespace: str) -> bool:
        """As in ROS, except that a bare node name holds in every namespace."""
        parts = [
            "(/[^/]+)*" if part == "**" else "/[^/]+" if part == "*" else re.escape(f"/{part}")
            for part in self.pattern.split("/")
        ]
        return self.pattern == node or bool(
            re.fullmatch("".join(parts), re.sub("/+", "/", f"/{namespace}/{node}"))
        )


def read_sections(path: Path) -> list[Section]:
    """Wildcards first, since a node's own section overrides them."""
    return sorted(
        _sections(read_mapping(path, SettingError), "", path), key=lambda section: not section.is_wildcard
    )


def _sections(tree: dict[Any, Any], prefix: str, path: Path) -> Iterator[Section]:
    for key, content in tree.items():
        if key == "ros__parameters" and prefix and isinstance(content, dict | None):
            yield Section(prefix, dict(_flatten(content or {}, "", path)))
        elif isinstance(content, dict) and key != "ros__parameters":
            yield from _sections(content, f"{prefix}/{str(key).strip('/')}".strip("/"), path)
        else:
            raise SettingError(
                f"{path}: {key!r} is out of place; settings go under a node's name and then "
                "'ros__parameters:', with two underscores, each level indented further"
            )


def _flatten(tree: dict[Any, Any], prefix: str, path: Path) -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if value is None:
            raise SettingError(f"{path}: {prefix}{key} has no value")
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.", path)
        else:
            yield f"{prefix}{key}", value
