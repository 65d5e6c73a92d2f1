"""The output folder. Files are drafted in a hidden folder within it, and move into place once whole."""

import contextlib
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from ...core.errors import SettingError
from ...io.bag_files import belongs_to_a_bag
from ...io.signature import signed, signer_of

_RESERVE = 2**19  # bytes that are kept back, so that files can be closed when the disk is full


class OutputFolder:
    def __init__(self, path: Path, inputs: Iterable[Path], title: str, command: str) -> None:
        """`title` names the outputs that cover the whole run."""
        self.path, self.title, self._command = path, title, command
        path.mkdir(parents=True, exist_ok=True)
        # KITTI's true labels lie beside its scans' folder, and have the names that ours get.
        folders = {folder for file in inputs for folder in (file.parent.resolve(), file.resolve().parent)}
        self.holds_inputs = path.resolve() in folders
        self._protected = folders | {
            folder.parent / "labels" for folder in folders if folder.name == "velodyne"
        }
        self._drafts = tempfile.TemporaryDirectory(prefix=".unfinished-", dir=path)
        self._is_partial = False
        self.published: list[str] = []
        """The outputs that cover the run."""
        try:
            self.draft(".reserve").write_bytes(os.urandom(_RESERVE))
        except OSError:
            self.draft(".reserve").unlink(missing_ok=True)

    def __enter__(self) -> "OutputFolder":
        return self

    def __exit__(self, *_: object) -> None:
        self._drafts.cleanup()

    def claim(self, names: Iterable[str]) -> None:
        """Before any work. Only this command's earlier results may be replaced, and none among the inputs."""
        is_protected = self.path.resolve() in self._protected
        for path in filter(os.path.lexists, map(self.path.joinpath, names)):
            if is_protected or path.resolve() in self._protected:
                raise SettingError(f"{path} lies with the inputs and would be lost; give another -o")
            if (signer := signer_of(path)) not in (None, self._command):
                raise SettingError(f"{path} is a result of {signer} and would be lost; give another -o")

    def draft(self, name: str) -> Path:
        return Path(self._drafts.name) / name

    def end(self, is_partial: bool) -> None:
        """Before the last outputs are published. Partial ones get names of their own."""
        self._is_partial = is_partial
        self.draft(".reserve").unlink(missing_ok=True)

    def publish(self, name: str, drafted_as: str | None = None) -> None:
        """A folder is a bag. It replaces the files of an earlier one, in any format, and no others."""
        draft = self.draft(drafted_as or name)
        if self._is_partial:
            suffix = "" if draft.is_dir() else draft.suffix
            name = f"{name.removesuffix(suffix)}.partial{suffix}"
        final = self.path / name
        if draft.is_dir() and final.is_dir():
            for file in list(final.iterdir()):
                if belongs_to_a_bag(file) and file.name.startswith((draft.name, self.title)):
                    file.unlink()
            for file in draft.iterdir():
                file.replace(final / file.name)
        else:
            draft.replace(final)
        self.published.append(name)

    def write(self, name: str, content: bytes) -> None:
        try:
            self.draft(name).write_bytes(
                signed(content, self._command) if name.endswith((".pcd", ".png")) else content
            )
            self.draft(name).replace(self.path / name)
        finally:
            with contextlib.suppress(OSError):
                self.draft(name).unlink()
