"""The common style of all plots, their rendering to PNG, and the plot of pooled scores."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from slickscope.core.metrics import SceneMetrics, compute_metrics

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PRIMARY_COLOR = "#d9700a"
SECONDARY_COLOR = "#7f93a8"
DPI = 100
DICE_BIN_COUNT = 20


def create_figure(
    panels: int, rows: int = 1, width: float = 4.2, height: float = 3.8
) -> tuple[Figure, list[Axes]]:
    """Create a figure with `panels` axes in `rows` rows, each `width` by `height` inches."""
    from matplotlib.figure import Figure

    columns = math.ceil(panels / rows)
    figure = Figure((width * columns, height * rows), layout="constrained")
    all_axes = [figure.add_subplot(rows, columns, index + 1) for index in range(panels)]
    for axes in all_axes:
        axes.grid(alpha=0.25)
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, all_axes


def render_png(figure: Figure) -> bytes:
    """Render `figure` as PNG. All text is literal, since users' names can contain dollar signs."""
    from matplotlib.text import Text

    for text in figure.findobj(Text):
        text.set_parse_math(False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=DPI, metadata={"Software": None})
    return buffer.getvalue()


def plot_scores(scores: Mapping[str, Any], scenes: Sequence[SceneMetrics]) -> bytes:
    """Plot the output of `compute_pooled_scores` beside a histogram of Dice per scene."""
    figure, (pooled_axes, histogram_axes) = create_figure(2)
    _plot_pooled_metrics(pooled_axes, scores)
    _plot_dice_histogram(histogram_axes, scenes)
    return render_png(figure)


def _plot_pooled_metrics(axes: Axes, scores: Mapping[str, Any]) -> None:
    labels = []
    for row, (name, interval) in enumerate(scores["intervals"].items()):
        labels.append(name.capitalize().replace("_", " ").replace("Iou", "IoU"))
        if interval:
            axes.plot(interval, (row, row), color=PRIMARY_COLOR, alpha=0.4, linewidth=7)
        value = scores[name]
        if value is not None:
            axes.plot(value, row, "o", color=PRIMARY_COLOR)
            axes.annotate(f"{value:.3f}", (value, row - 0.2), ha="center")
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlim=(-0.06, 1.06), ylim=(4.5, -0.7), title="Pooled, with 95% intervals")


def _plot_dice_histogram(axes: Axes, scenes: Sequence[SceneMetrics]) -> None:
    dice = [compute_metrics(scene.counts)["dice"] for scene in scenes if not scene.is_oil_free]
    bin_edges = np.linspace(0, 1, DICE_BIN_COUNT + 1).tolist()
    axes.hist(dice, bin_edges, color=PRIMARY_COLOR)
    axes.locator_params(axis="y", integer=True)
    axes.set(xlabel="Dice", ylabel="Frames", xlim=(0, 1), title="Frames with oil")
