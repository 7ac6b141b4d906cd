"""Plots of a pixel's spectrum and of an evaluation."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from slickscope.core.arrays import AnyArray
from slickscope.core.visualization.plots import (
    PRIMARY_COLOR,
    SECONDARY_COLOR,
    create_figure,
    render_png,
)
from slickscope.hyperspectral.structures import Cube

if TYPE_CHECKING:
    from matplotlib.axes import Axes

METRIC_TITLES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "auc": "AUC",
}
# The first stage is drawn on the negative side of each tick, and the second on the positive side.
STAGE_STYLES = ((-1, SECONDARY_COLOR), (1, PRIMARY_COLOR))
METRIC_BAR_OFFSET = 0.19
METRIC_BAR_HEIGHT = 0.36
HISTOGRAM_BIN_CENTERS = np.linspace(0.05, 0.95, 10)
HISTOGRAM_BAR_OFFSET = 0.021
HISTOGRAM_BAR_WIDTH = 0.04

type ScoresByStage = Mapping[str, Mapping[str, Any]]


def plot_pixel_spectrum(cube: Cube, values: AnyArray, label: str) -> bytes:
    """Return a PNG of one value per band, with the scene's median spectrum."""
    positions: AnyArray = np.arange(1, cube.band_count + 1)
    x_label = "Band"
    if cube.wavelengths_nm is not None:
        positions = cube.wavelengths_nm
        x_label = "Wavelength (nm)"
    order = np.argsort(positions)  # AVIRIS's spectrometers overlap

    figure, (axes,) = create_figure(1, width=8, height=3.2)
    if cube.has_data:
        median = np.full(cube.band_count, np.nan)
        readable_bands = cube.readable_bands
        median[readable_bands] = np.nanmedian(cube.sample_spectra[:, readable_bands], axis=0)
        axes.plot(positions[order], median[order], color=SECONDARY_COLOR, label="Scene median")
    axes.plot(positions[order], values[order], color=PRIMARY_COLOR, label=label)
    axes.set_xlabel(x_label)
    axes.set_ylabel((cube.quantity or "value").capitalize())
    axes.legend(frameon=False)
    return render_png(figure)


def plot_stage_scores(stages: ScoresByStage) -> bytes:
    """Return a PNG that compares two stages, whose titles are the keys of `stages`."""
    figure, (metric_axes, histogram_axes) = create_figure(2)
    _plot_pooled_metrics(metric_axes, stages)
    _plot_tile_f1_histograms(histogram_axes, stages)
    return render_png(figure)


def _plot_pooled_metrics(axes: Axes, stages: ScoresByStage) -> None:
    positions = np.arange(len(METRIC_TITLES))
    for (direction, color), scores in zip(STAGE_STYLES, stages.values(), strict=True):
        values = [scores[name] for name in METRIC_TITLES]
        bar_positions = positions + METRIC_BAR_OFFSET * direction
        bar_lengths = [value or 0 for value in values]
        bars = axes.barh(bar_positions, bar_lengths, METRIC_BAR_HEIGHT, color=color)
        labels = ["" if value is None else f"{value:.3f}" for value in values]
        axes.bar_label(bars, labels, padding=3)
    axes.set_yticks(positions, list(METRIC_TITLES.values()))
    axes.set(xlim=(0, 1.15), ylim=(len(positions) - 0.5, -0.5), title="Pooled over pixels")


def _plot_tile_f1_histograms(axes: Axes, stages: ScoresByStage) -> None:
    for (direction, color), (title, scores) in zip(STAGE_STYLES, stages.items(), strict=True):
        positions = HISTOGRAM_BIN_CENTERS + HISTOGRAM_BAR_OFFSET * direction
        tile_counts = scores["tile_f1_histogram"]
        axes.bar(positions, tile_counts, HISTOGRAM_BAR_WIDTH, color=color, label=title)
    axes.locator_params(axis="y", integer=True)
    axes.set(xlabel="F1", ylabel="Tiles", xlim=(0, 1), title="Tiles with oil")
    axes.legend(loc="upper left")
