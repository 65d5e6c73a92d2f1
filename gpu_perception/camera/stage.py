"""What the stages that look at pictures share."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from ..core.errors import SettingError
from ..core.settings import setting
from ..frames import Image
from ..frames.value_range import describe_sliver, find_range, in_eight_bits
from ..gpu.stage import Stage, StageSettings


@dataclass(frozen=True, kw_only=True)
class PictureSettings(StageSettings):
    value_range: tuple[float, ...] = setting(
        (),
        "The values that are black and white in a picture of over 8 bits, such as 0,4095; empty: its type's.",
        live=True,
    )
    auto_range: bool = setting(
        False, "Without value_range, take it from each such picture, as for a thermal camera.", live=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.value_range and (len(self.value_range) != 2 or len(set(self.value_range)) != 2):
            raise SettingError(f"value_range must be two different numbers, not {list(self.value_range)}")


S = TypeVar("S", bound=PictureSettings)


class PictureStage(Stage[S], Generic[S]):
    def as_seen(self, image: Image) -> Image:
        """The picture with its value range applied."""
        ends = find_range(image, self.settings.value_range, self.settings.auto_range)
        return in_eight_bits(image, *ends) if ends else image

    def _read(self, image: Image) -> Image:
        """As `as_seen`, with the checks. It may have moved to the GPU."""
        image.require_colour_or_grey()
        self._check_place(image.data)
        ends = find_range(image, self.settings.value_range, self.settings.auto_range)
        self.warnings.set("values", None if ends else describe_sliver(image))
        if not ends:
            return image
        return in_eight_bits(image.start_upload() if self.device == "cuda" else image, *ends)
