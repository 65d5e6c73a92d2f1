"""How detections are told apart: by their tracks if there are any, else by their order."""

from ...frames.labels import PALETTE
from ...tracking import Tracks

_COLOURS: list[int] = PALETTE.tolist()


class Identities:
    def __init__(self, count: int, tracks: Tracks | None) -> None:
        ids = tracks.ids.tolist() if tracks else range(count)
        self.numbers = [identity if identity >= 0 else ~place for place, identity in enumerate(ids)]
        """All different: what is beyond `max_tracks` gets a number below 0."""
        self.texts = [str(identity) if identity >= 0 else "" for identity in ids] if tracks else [""] * count
        self.colours = [_COLOURS[identity % len(_COLOURS)] for identity in ids]
