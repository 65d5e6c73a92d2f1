"""How the first `count` detections are told apart: by their tracks if there are any, else by their order."""

import numpy as np

from ..gpu.arrays import HostArray
from ..labels import PALETTE
from ..tracking import Tracks


def colours_of(count: int, tracks: Tracks | None) -> HostArray:
    return PALETTE[(tracks.ids[:count] if tracks else np.arange(count)) % len(PALETTE)]


def id_texts(count: int, tracks: Tracks | None) -> list[str]:
    return (
        [str(identity) if identity >= 0 else "" for identity in tracks.ids[:count].tolist()]
        if tracks
        else [""] * count
    )
