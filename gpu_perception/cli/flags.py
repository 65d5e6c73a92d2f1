"""Command-line flags from the declarations of settings."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from ..core.errors import SettingError
from ..core.settings import Setting, Settings, declarations

EXISTING_PATH = click.Path(exists=True, path_type=Path)

_METAVARS = {int: "N", float: "X", str: "TEXT"}


def flags_for(classes: Iterable[type[Settings]], without: Collection[str] = ()) -> list[click.Parameter]:
    """A flag that is not given has the value None."""
    return list(map(flag_for, declarations(classes, without).values()))


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def flag_for(setting: Setting) -> click.Option:
    def check(_context: click.Context, _flag: click.Parameter, value: Any) -> Any:
        try:
            checked = None if value is None else setting.check(value)
        except SettingError as error:
            raise click.BadParameter(str(error).removeprefix(f"{setting.name} ")) from None
        return value if checked is None else checked  # "unset" stays apart from a flag that is not given

    name = setting.name.replace("_", "-")
    default = ",".join(map(str, setting.default)) if setting.is_list else setting.default
    text = setting.description + ("" if default in (None, "") else f"  [default: {str(default).lower()}]")
    if setting.kind is bool:
        return click.Option([f"--{name}/--no-{name}"], default=None, help=text)
    metavar = "|".join(setting.choices) or _METAVARS[setting.kind]
    if setting.is_list:
        metavar += ",…"
    return click.Option([f"--{name}"], metavar=metavar, callback=check, help=text)
