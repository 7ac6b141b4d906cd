"""The result of `evaluate`, and the directory that it writes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from slickscope.core.io.atomic import write_directory
from slickscope.core.io.manifest import EVALUATION_MANIFEST, build_document, write_manifest
from slickscope.core.io.paths import PathLike
from slickscope.core.metrics import SceneMetrics, compute_pooled_scores, serialize_metrics
from slickscope.core.validation import validate_arguments
from slickscope.core.visualization.plots import plot_scores


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The scores of a model or method on labelled data."""

    sensor: str
    scene_metrics: tuple[SceneMetrics, ...] = field(repr=False)
    settings: Mapping[str, Any] = field(repr=False)
    model: Mapping[str, Any] | None
    seed: int = 0

    @cached_property
    def scores(self) -> dict[str, Any]:
        """The pooled metrics with their confidence intervals."""
        return compute_pooled_scores(self.scene_metrics, self.seed)

    def plot(self) -> bytes:
        """Return a PNG of the scores."""
        return plot_scores(self.scores, self.scene_metrics)

    def render_plots(self) -> dict[str, bytes]:
        """Return every PNG that `write` stores, by file name."""
        return {"scores.png": self.plot()}

    @validate_arguments
    def write(self, output_directory: PathLike, *, overwrite: bool = False) -> None:
        """Write `evaluation.json` and the plots atomically.

        Parameters
        ----------
        output_directory
            The directory to write.
        overwrite
            Whether to replace an existing, unmodified evaluation.
        """
        content = dict(self.scores)
        if self.scene_metrics:
            content["cases"] = [
                {"name": scene.name, "slicks": scene.slick_count, **serialize_metrics(scene.counts)}
                for scene in self.scene_metrics
            ]
        content["model"] = self.model
        document = build_document(self.sensor, content, self.settings)
        directory = Path(output_directory)
        with write_directory(directory, EVALUATION_MANIFEST, overwrite=overwrite) as staged:
            for name, png in self.render_plots().items():
                (staged / name).write_bytes(png)
            write_manifest(staged / EVALUATION_MANIFEST, document)
