"""How large the things are that detectors commonly name, and that the lidar tells apart, in metres."""

import functools
from typing import NamedTuple

_ANY = 1e6


class Limits(NamedTuple):
    """As in matching.cu. Heights are those of a thing's top above the ground."""

    lowest: float
    usual: float
    """A lower one needs a surer detection."""
    highest: float
    widest: float
    longest: float
    fills: float = 1
    """The share of its cluster that it may be: a bicycle's has the rider too."""


class Kind(NamedTuple):
    limits: Limits
    trust: float = 1
    """Below 1 where common things have such a shape: posts that of people, and walls that of trains."""
    whole: tuple[float, ...] = ()
    """A vehicle's length and width, which most exceed."""


PERSON = Kind(Limits(0.6, 1.4, 2.1, 1.2, 2.2), trust=0.8)
BICYCLE = Kind(Limits(0.5, 0.8, 2.1, 1.5, 2.5, fills=0.5))
MOTORCYCLE = Kind(Limits(0.6, 0.9, 2.1, 1.5, 2.8, fills=0.5))
CAR = Kind(Limits(0.8, 1.3, 2.6, 2.6, 6.5), whole=(4.1, 1.7))
LORRY = Kind(Limits(1.3, 1.7, 4.2, 3, 19), whole=(4.8, 1.9))
CHAIR = Kind(Limits(0.3, 0.5, 1.4, 0.8, 0.9))
UNKNOWN = Kind(Limits(-_ANY, 0, _ANY, _ANY, _ANY), trust=0.8)

PARTED = PERSON, CHAIR
"""Those that a camera cuts out of what they touch."""

RUNNING_SPEED = 2.5  # metres a second

RIDERS = {BICYCLE: "cyclist", MOTORCYCLE: "motorcyclist"}

_KINDS = {
    "person pedestrian people human": PERSON,
    "bicycle bike": BICYCLE,
    "motorcycle motorbike": MOTORCYCLE,
    "cyclist bicyclist motorcyclist rider": Kind(Limits(0.8, 1.4, 2.2, 1.5, 2.8)),
    "chair stool": CHAIR,
    "car van": CAR,
    "truck lorry": LORRY,
    "bus": Kind(Limits(1.7, 2.2, 4.2, 3, 19), trust=0.6, whole=(6, 2.2)),
    "train tram": Kind(Limits(2, 2.8, 5, 3.5, _ANY), trust=0.25),
}
_BY_NAME = {name: kind for names, kind in _KINDS.items() for name in names.split()}


@functools.lru_cache(maxsize=1024)
def kind_of(name: str) -> Kind:
    return _BY_NAME.get(name.strip().casefold(), UNKNOWN)
