"""The settings that only nodes have."""

from dataclasses import dataclass

from ..outputs.settings import TargetSettings
from ..settings import Settings, setting


@dataclass(frozen=True)
class NodeSettings(Settings):
    autostart: bool = setting(True, "Configure and activate at once, without a lifecycle manager.")
    reliability: str = setting(
        "auto", "Of the input; auto follows the publishers.", choices=("auto", "reliable", "best_effort")
    )
    queue_size: int = setting(1, "Frames that may wait; with 1 the newest wins.", between=(1, 100_000))
    input_timeout: float = setting(
        3.0, "Seconds without input after which the node warns.", between=(0.1, 1e6), live=True
    )


@dataclass(frozen=True)
class CameraSettings(Settings):
    transport: str = setting(
        "raw", "compressed reads JPEG or PNG from image/compressed.", choices=("raw", "compressed")
    )


@dataclass(frozen=True)
class NamingSettings(Settings):
    label_model: str = setting(
        "", "The model folder whose data_cfg.yaml names the labels; empty: SemanticKITTI."
    )


@dataclass(frozen=True)
class FrameSettings(TargetSettings):
    tf_timeout: float = setting(
        0.1, "Seconds that a cloud waits for its transforms.", between=(0, 10), live=True
    )
