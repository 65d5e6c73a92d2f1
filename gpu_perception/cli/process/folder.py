"""The output folder. Files are drafted in a hidden folder within it, and move into place once whole."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from ...core.errors import SettingError
from ...io.bag_files import belongs_to_a_bag


class OutputFolder:
    def __init__(self, path: Path, inputs: Iterable[Path], title: str) -> None:
        """`title` names the outputs that cover the whole run."""
        self.path, self.title = path, title
        path.mkdir(parents=True, exist_ok=True)
        # KITTI's true labels lie beside its scans' folder, and have the names that ours get.
        folders = {folder for file in inputs for folder in (file.parent.resolve(), file.resolve().parent)}
        self._protected = folders | {
            folder.parent / "labels" for folder in folders if folder.name == "velodyne"
        }
        self._drafts = tempfile.TemporaryDirectory(prefix=".unfinished-", dir=path)

    def __enter__(self) -> "OutputFolder":
        return self

    def __exit__(self, *_: object) -> None:
        self._drafts.cleanup()

    def claim(self, names: Iterable[str]) -> None:
        """Before any work. Earlier results may be replaced, but nothing that lies with the inputs."""
        is_protected = self.path.resolve() in self._protected
        for path in filter(os.path.lexists, map(self.path.joinpath, names)):
            if is_protected or path.resolve() in self._protected:
                raise SettingError(f"{path} lies with the inputs and would be lost; give another -o")

    def draft(self, name: str) -> Path:
        return Path(self._drafts.name) / name

    def publish(self, name: str) -> None:
        """A folder is a bag. It replaces the files of an earlier one, in any format, and no others."""
        draft, final = self.draft(name), self.path / name
        if draft.is_dir() and final.is_dir():
            for file in list(final.iterdir()):
                if belongs_to_a_bag(file) and file.name.startswith(name):
                    file.unlink()
            for file in draft.iterdir():
                file.replace(final / file.name)
        else:
            draft.replace(final)

    def write(self, name: str, content: bytes) -> None:
        self.draft(name).write_bytes(content)
        self.publish(name)
