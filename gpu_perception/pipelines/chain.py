"""Runs several steps in one call. Nodes do the same by topics."""

from collections.abc import Sequence

from ..core.settings import Settings
from .matcher import Match, Matcher
from .outputs import Outputs
from .parts import Parts
from .pipeline import Pipeline
from .steps import Step


class Chain(Pipeline):
    """Each step reads the one before."""

    def __init__(self, parts: Parts, steps: Sequence[Step]) -> None:
        for step in steps:
            parts.update(step.inherited(parts.values.raw, [parts.values.raw]))
            parts.update({f"{name}_topic": name if one in steps else "" for name, one in step.links.items()})
            parts.update(
                {
                    name: value
                    for name, value in step.asks(parts.values).items()
                    if name not in parts.values.raw
                }
            )
        self._pipelines = [step.pipeline(parts) for step in steps]
        first, last = self._pipelines[0], self._pipelines[-1]
        self.parts, self.outputs = parts, outputs_of(steps)
        self.tf_frames = last.tf_frames if first.tf_frames else ()  # a merger looks up its own
        self.cameras, self.unused_outputs = last.cameras, last.unused_outputs
        self.reads_tf = any(pipeline.reads_tf for pipeline in self._pipelines)
        self.always_runs = any(pipeline.always_runs for pipeline in self._pipelines)

    @property
    def named_frames(self) -> tuple[str, ...]:
        others = (frame for pipeline in self._pipelines for frame in pipeline.named_frames[1:])
        return self._pipelines[0].named_frames[0], *others

    def process(self, match: Match) -> Outputs:
        *earlier, last = self._pipelines
        outputs: Outputs = {}
        for pipeline, reader in zip(earlier, self._pipelines[1:], strict=True):
            outputs |= pipeline.process(match)
            for name, source in last.linked.items():
                if source and name in pipeline.outputs:
                    match.matcher.add(source, (outputs[name].header, outputs[name].value()))
            points = outputs.pop("points")
            frame = points.source if isinstance(points.source, reader.INPUT.takes) else points.value()
            transforms = match.transforms or match.matcher.transforms(last.tf_frames, points.header)
            match = match._replace(header=points.header, frame=frame, transforms=transforms)
        if last.always_runs or any(map(match.is_wanted, last.outputs)):
            outputs |= last.process(match)
        return {name: output for name, output in outputs.items() if name in self.outputs}

    def catch_up(self, matcher: Matcher) -> Outputs:
        return self._pipelines[-1].catch_up(matcher)


def set_up(steps: Sequence[Step], parts: Parts) -> Pipeline:
    return Chain(parts, steps) if len(steps) > 1 else steps[0].pipeline(parts)


def outputs_of(steps: Sequence[Step]) -> dict[str, str]:
    """The last step's, and those that the others publish beside them as lidar/NAME."""
    outputs = dict(steps[-1].pipeline.OUTPUTS)
    if steps[-1].lidar_topics:
        outputs |= {name: step.pipeline.OUTPUTS[name] for step in steps for name in step.lidar_topics}
    return outputs


def settings_of(steps: Sequence[Step]) -> tuple[type[Settings], ...]:
    return tuple(dict.fromkeys(settings for step in steps for settings in step.pipeline.SETTINGS))
