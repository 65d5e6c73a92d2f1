"""The names of well-known keypoints, and the bones between them."""

import functools
import itertools

_SIDES = ("left", "right")
_JOINTS = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")

_NAMES = {
    17: ("nose", *(f"{side}_{joint}" for joint in _JOINTS for side in _SIDES)),
    # Left and right are the person's own, as in COCO; WIDER FACE starts at the left of the picture.
    5: ("right_eye", "left_eye", "nose", "right_mouth", "left_mouth"),
}
_CHAINS = (
    "{0}_ear {0}_eye nose {0}_mouth",
    "{0}_wrist {0}_elbow {0}_shoulder {0}_hip {0}_knee {0}_ankle",
    "left_shoulder right_shoulder",
    "left_hip right_hip",
    "left_mouth right_mouth",
)


def keypoint_names(count: int) -> tuple[str, ...]:
    return _NAMES.get(count) or tuple(f"keypoint_{i}" for i in range(count))


@functools.cache
def bones(names: tuple[str, ...]) -> list[tuple[int, int]]:
    """Pairs of keypoint numbers."""
    chains = [chain.format(side).split() for chain in _CHAINS for side in _SIDES]
    pairs = {pair for chain in chains for pair in itertools.pairwise(chain)}
    return sorted((names.index(a), names.index(b)) for a, b in pairs if a in names and b in names)
