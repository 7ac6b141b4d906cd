"""Instance-level precision and recall curves, as the radar and photo papers plot them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from slickscope.core.arrays import AnyArray, Float64Array
from slickscope.core.regions import Region
from slickscope.core.visualization.plots import (
    PRIMARY_COLOR,
    SECONDARY_COLOR,
    create_figure,
    render_png,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MATCH_IOU = 0.5  # a detection above this IoU with a slick is a true positive
MIN_F1_DENOMINATOR = 1e-9
CURVE_PANEL_COUNT = 4
RUN_COLORS = (SECONDARY_COLOR, "#1f5fa8", "#3d9a6a", PRIMARY_COLOR)  # the last run has the last
LOSS_WINDOWS_PER_RUN = 20  # sets the length of the loss curve's moving average


@dataclass(frozen=True, eq=False)
class PrecisionRecallCurves:
    """One point per detection, by descending confidence (the radar paper's section 2.5)."""

    confidence: Float64Array
    precision: Float64Array
    recall: Float64Array

    @classmethod
    def from_detections(
        cls, confidences: Float64Array, is_true_positive: AnyArray, slick_count: int
    ) -> PrecisionRecallCurves:
        """Build the curves of detections in data that contains `slick_count` labelled slicks."""
        order = np.argsort(-confidences, kind="stable")
        true_positive_counts = np.cumsum(is_true_positive[order])
        return cls(
            confidence=confidences[order],
            precision=true_positive_counts / np.arange(1, len(order) + 1),
            recall=true_positive_counts / max(slick_count, 1),
        )

    @property
    def f1(self) -> Float64Array:
        """The F1 score at each point."""
        denominator = np.maximum(self.precision + self.recall, MIN_F1_DENOMINATOR)
        return 2 * self.precision * self.recall / denominator

    @property
    def average_precision(self) -> float:
        """The area under the monotone envelope of the precision-recall curve."""
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float(np.diff(self.recall, prepend=0) @ envelope)

    def get_best_f1_scores(self) -> dict[str, float]:
        """Return precision, recall and F1 at the point of maximum F1, as Ultralytics does."""
        curves = {"precision": self.precision, "recall": self.recall, "f1": self.f1}
        if not len(self.precision):
            return dict.fromkeys(curves, 0.0)
        best_index = self.f1.argmax()
        return {name: round(float(values[best_index]), 4) for name, values in curves.items()}


def compute_best_ious(
    regions: Sequence[Region], slicks: Sequence[Region], shape: tuple[int, ...]
) -> Float64Array:
    """Return the highest IoU of each predicted region with any of the labelled `slicks`.

    Regions are disjoint, so at most one of them exceeds an IoU of 0.5 with a slick.
    """
    slick_numbers = np.zeros(shape, np.int32)
    for slick_number, slick in enumerate(slicks, 1):
        slick_numbers[slick.box][slick.mask] = slick_number
    slick_areas = np.array([slick.area_px for slick in slicks])
    best_ious = np.zeros(len(regions))
    for index, region in enumerate(regions):
        intersections = np.bincount(region.get_values(slick_numbers), minlength=len(slicks) + 1)[1:]
        unions = slick_areas + region.area_px - intersections
        best_ious[index] = (intersections / unions).max(initial=0)
    return best_ious


def plot_training_runs(
    runs: Mapping[str, tuple[PrecisionRecallCurves, Sequence[float]]], data_description: str
) -> bytes:
    """Return a PNG of each named run's curves and, if it has any, its loss per step."""
    has_losses = any(len(losses) for _, losses in runs.values())
    panel_count = CURVE_PANEL_COUNT + 1 if has_losses else CURVE_PANEL_COUNT
    figure, panels = create_figure(panel_count, rows=2)
    for index, (name, (curves, losses)) in enumerate(runs.items()):
        color = RUN_COLORS[(index - len(runs)) % len(RUN_COLORS)]
        label = f"{name} mAP {curves.average_precision:.3f}".strip()
        _plot_curves(panels[:CURVE_PANEL_COUNT], curves, color, label)
        if len(losses):
            _plot_losses(panels[-1], losses, color)
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(runs))
    figure.suptitle(f"Slick instances in {data_description}, at IoU {MATCH_IOU}")
    return render_png(figure)


def _plot_curves(
    panels: Sequence[Axes], curves: PrecisionRecallCurves, color: str, label: str
) -> None:
    series = (
        ("Confidence", curves.confidence, "Precision", curves.precision),
        ("Confidence", curves.confidence, "Recall", curves.recall),
        ("Confidence", curves.confidence, "F1", curves.f1),
        ("Recall", curves.recall, "Precision", curves.precision),
    )
    for panel, (x_label, x_values, y_label, y_values) in zip(panels, series, strict=True):
        panel.plot(x_values, y_values, color=color, label=label)
        panel.set(xlabel=x_label, ylabel=y_label, xlim=(0, 1.01), ylim=(0, 1.02))


def _plot_losses(panel: Axes, losses: Sequence[float], color: str) -> None:
    window_length = max(len(losses) // LOSS_WINDOWS_PER_RUN, 1)
    moving_average = np.convolve(losses, np.full(window_length, 1 / window_length), "valid")
    panel.plot(np.arange(len(moving_average)) + window_length, moving_average, color=color)
    panel.set(xlabel="Step", ylabel="Training loss")
