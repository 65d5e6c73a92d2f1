"""The tracker's numbers as its kernels get them, so that each stands once."""

from ...frames import labels
from ...gpu import source
from ...tracking import model
from .. import classes
from ..clustering.whole.constants import SHADOW_SECTORS
from . import bodies, motion, shape
from .measure import constants as c
from .scan import FARTHEST_BOX


def _defines() -> dict[str, float | str]:
    names = vars(model) | vars(motion) | vars(bodies) | vars(shape) | vars(labels)
    numbers = {name: value for name, value in source.defines(names).items() if isinstance(value, int | float)}
    numbers |= {f"{name.upper()}_LABEL": label for name, label in labels.MOVER_LABELS.items()}
    kinds = {name: kind for name, kind in names.items() if isinstance(kind, classes.Kind)}
    limits = {
        name: f"(Limits{{{str((*kind.limits[:5], *kind.whole))[1:-1]}}})" for name, kind in kinds.items()
    }
    return {
        **numbers,
        **limits,
        **c.CONSTANTS,
        "SHADOW_SECTORS": SHADOW_SECTORS,
        "FARTHEST_BOX": f"{FARTHEST_BOX}f",
    }


CONSTANTS = _defines()
