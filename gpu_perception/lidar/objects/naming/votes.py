"""Gathers each track's votes for names. A match counts for its name, and a picture without it against."""

import math

from ....gpu.arrays import HostArray
from ...classes import PERSON, RIDERS, kind_of
from .types import Evidence

_BAR = 0.2  # weaker evidence counts against a name
_AGAINST = 0.15  # for each picture that shows the object and does not call it that
_SURE, _MOST = 1.0, 3.0
_FADING_UNSURE, _FADING_SURE = 0.5, 0.02  # a second; so a stray vote lasts a moment, and a name for minutes
_RIDING = 0.1  # the evidence for a person and a two-wheeler in one picture that makes a rider
_FORGOTTEN_AFTER = 60.0  # seconds, the longest for which a track can coast


class Votes:
    def __init__(self) -> None:
        self._votes: dict[int, dict[str, float]] = {}
        self._counted_at: dict[int, float] = {}

    def count(
        self, ids: list[int], evidence: Evidence, visible: HostArray | None, time: float
    ) -> dict[int, tuple[str, float]]:
        """The name and score by row, for those that have one. An id below 0 has no past."""
        rows = dict(zip(ids, range(len(ids)), strict=True))
        named = {}
        for row in {*evidence, *(rows[track] for track in rows.keys() & self._votes.keys())}:
            track, shown = ids[row], visible.item(row) if visible is not None and row < len(visible) else 0
            elapsed = abs(time - self._counted_at.pop(track, time))
            if votes := _updated(self._votes.pop(track, {}), evidence.get(row, {}), shown, elapsed):
                named[row] = _winner(votes)
                if track >= 0:
                    self._votes[track], self._counted_at[track] = votes, time
        self._forget(time)
        return named

    def _forget(self, time: float) -> None:
        """The oldest comes first, since counting moves a track to the end."""
        while (
            self._votes and abs(time - self._counted_at[track := next(iter(self._votes))]) > _FORGOTTEN_AFTER
        ):
            del self._votes[track], self._counted_at[track]


def _updated(old: dict[str, float], new: dict[str, float], shown: float, elapsed: float) -> dict[str, float]:
    votes = {
        name: vote - _AGAINST * shown - elapsed * (_FADING_SURE if vote >= _SURE else _FADING_UNSURE)
        for name, vote in old.items()
    }
    for name, weight in (_with_riders(new) if len(new) > 1 else new).items():
        votes[name] = min(old.get(name, 0) + weight - _BAR, _MOST)
    return {name: vote for name, vote in votes.items() if vote > 0}


def _with_riders(evidence: dict[str, float]) -> dict[str, float]:
    """A person and a two-wheeler in one place speak for each other."""
    clear = [name for name, weight in evidence.items() if weight > _RIDING]
    people = [name for name in clear if kind_of(name) is PERSON]
    mounts = [name for name in clear if kind_of(name) in RIDERS]
    if not (people and mounts):
        return evidence
    person, mount = (max(names, key=evidence.__getitem__) for names in (people, mounts))
    return evidence | dict.fromkeys((person, mount), 1 - (1 - evidence[person]) * (1 - evidence[mount]))


def _winner(votes: dict[str, float]) -> tuple[str, float]:
    best, *others = sorted(votes, key=votes.__getitem__, reverse=True)
    name, kind = best, kind_of(best)
    for other in map(kind_of, others):
        if rider := RIDERS.get(other if kind is PERSON else kind) if PERSON in (kind, other) else None:
            name = rider
            break
    return name, math.tanh(votes[best] + _BAR)
