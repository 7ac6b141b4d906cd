"""The callback through which the pipeline reports its intermediate images."""

from collections.abc import Callable

from slickscope.core.arrays import AnyArray

# Receives the name and the output image of each stage.
type StageCallback = Callable[[str, AnyArray], None]


def ignore_stage(stage_name: str, image: AnyArray) -> None:
    """Discard the image. This is the default `StageCallback`."""
