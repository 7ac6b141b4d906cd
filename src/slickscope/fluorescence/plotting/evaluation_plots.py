"""The plots that an evaluation writes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from slickscope.core.arrays import AnyArray
from slickscope.core.visualization.plots import PRIMARY_COLOR, create_figure, render_png
from slickscope.fluorescence.models.twodpca import TwoDPCA
from slickscope.fluorescence.plotting.overlays import (
    STEP_FORMATS,
    compute_wavelength_limits,
    select_evenly_spaced,
)
from slickscope.fluorescence.preprocessing.views import (
    View,
    find_views,
    normalize_matrices,
    smooth_spectra,
)
from slickscope.fluorescence.structures import Spectra

MAX_CLASS_COUNT = 12
MAX_LINES_PER_PANEL = 12
MAX_LEGEND_ROWS = 7
DARK_CELL_FRACTION = 0.6  # above it, a confusion matrix cell requires white text
SINGLE_SPECTRUM_VIEW = View("spectrum", np.full((1, 3), np.nan), 0)  # for data without a series
# The columns of Table 2 that figure 13 shows: co-training of KNN on each view, KNN alone on the
# first view, and the coupling.
FIGURE_13_COLUMNS = (4, 5, 2, 6)


@dataclass(frozen=True)
class _LabelledMatrices:
    view: View
    matrices: AnyArray  # (measurements, steps, bands)
    labels: AnyArray

    @classmethod
    def from_spectra(cls, spectra: Spectra, view: View) -> Self:
        """Build the matrices of the measurements that have the most steps of `view`."""
        if view is SINGLE_SPECTRUM_VIEW:
            return cls(view, smooth_spectra(spectra)[:, None], spectra.label)
        matrices, step_masks = view.build_matrices(spectra)
        step_counts = step_masks.sum(axis=1)
        is_complete = step_counts == step_counts.max()
        labels = spectra.label[spectra.first_row_indices]
        return cls(view, matrices[is_complete], labels[is_complete])


def render_evaluation_plots(spectra: Spectra, scores: Mapping[str, Any]) -> dict[str, bytes]:
    """Render the paper's figures 4 and 5 (spectra), 8 (saturation), 11 and 12 (features) and 13."""
    spectra = spectra[np.isin(spectra.label, np.unique(spectra.label)[:MAX_CLASS_COUNT])]
    views = find_views(spectra) or [SINGLE_SPECTRUM_VIEW]
    datasets = [_LabelledMatrices.from_spectra(spectra, view) for view in views]
    images = {
        "scores.png": _plot_table2(scores) if "table2" in scores else _plot_scores(scores),
        "spectra.png": _plot_mean_spectra(spectra.wavelength_nm, datasets),
        "features.png": _plot_features(datasets),
    }
    if views[0].name == "thickness":
        images["saturation.png"] = _plot_saturation(datasets[0])
    return images


def _plot_mean_spectra(wavelength_nm: AnyArray, datasets: list[_LabelledMatrices]) -> bytes:
    """Plot a panel per view and class, with a line per step."""
    classes = np.unique(np.concatenate([dataset.labels for dataset in datasets]))
    column_count = min(len(classes), 3 if len(classes) % 3 == 0 else 4)
    rows_per_view = math.ceil(len(classes) / column_count)
    panels_per_view = column_count * rows_per_view
    figure, panels = create_figure(
        panels_per_view * len(datasets), rows_per_view * len(datasets), height=2.7
    )
    for index, dataset in enumerate(datasets):
        view_panels = panels[index * panels_per_view : (index + 1) * panels_per_view]
        steps = select_evenly_spaced(len(dataset.view.steps), MAX_LINES_PER_PANEL)
        for panel, label in zip(view_panels, classes, strict=False):
            _draw_class_spectra(panel, wavelength_nm, dataset, label, steps)
        view_panels[0].set_ylabel("Mean intensity")
        if len(steps) > 1:
            view_panels[0].legend(
                fontsize=7, frameon=False, ncols=1 + len(steps) // MAX_LEGEND_ROWS
            )
        for unused_panel in view_panels[len(classes) :]:
            unused_panel.set_visible(False)
    return render_png(figure)


def _draw_class_spectra(
    panel: Axes, wavelength_nm: AnyArray, dataset: _LabelledMatrices, label: str, steps: AnyArray
) -> None:
    view = dataset.view
    if label in dataset.labels:
        colors = colormaps["viridis"](np.linspace(0, 0.9, len(steps)))
        for step, color in zip(steps, colors, strict=True):
            step_name = STEP_FORMATS[view.axis].format(view.steps[step, view.axis])
            mean = dataset.matrices[dataset.labels == label, step].mean(axis=0)
            panel.plot(wavelength_nm, mean, color=color, linewidth=1.2, label=step_name)
    panel.set(
        title=label if view is SINGLE_SPECTRUM_VIEW else f"{label}, by {view.name}",
        xlabel="Wavelength (nm)",
        xlim=compute_wavelength_limits(wavelength_nm, dataset.matrices),
    )


def _plot_saturation(dataset: _LabelledMatrices) -> bytes:
    figure, (panel,) = create_figure(1, width=7)
    thickness_um = dataset.view.steps[:, dataset.view.axis]
    for label in np.unique(dataset.labels):
        peak_intensities = dataset.matrices[dataset.labels == label].mean(axis=0).max(axis=1)
        panel.semilogx(thickness_um, peak_intensities, "o-", label=label)
    panel.set(xlabel="Thickness (µm)", ylabel="Peak intensity", title="Saturation", ylim=0)
    panel.xaxis.set_major_formatter("{x:g}")
    figure.legend(loc="outside right upper", frameon=False)
    return render_png(figure)


def _plot_features(datasets: list[_LabelledMatrices]) -> bytes:
    """Plot, per view, the mean 2DPCA features of each class and a scatter plot of all features."""
    figure, panels = create_figure(2 * len(datasets), len(datasets), width=5.5)
    for dataset, heatmap_panel, scatter_panel in zip(
        datasets, panels[::2], panels[1::2], strict=True
    ):
        features = TwoDPCA().fit_transform(normalize_matrices(dataset.matrices))
        _draw_feature_heatmap(heatmap_panel, dataset, features)
        # The padding supplies a second coordinate if there is only one component.
        points = np.pad(TwoDPCA(2).fit_transform(features), ((0, 0), (0, 1)))
        for label in np.unique(dataset.labels):
            scatter_panel.plot(*points[dataset.labels == label, :2].T, ".", alpha=0.7, label=label)
        scatter_panel.set(
            xlabel="First principal axis", ylabel="Second principal axis", title="2DPCA features"
        )
    figure.legend(*panels[1].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return render_png(figure)


def _draw_feature_heatmap(panel: Axes, dataset: _LabelledMatrices, features: AnyArray) -> None:
    classes = np.unique(dataset.labels)
    step_count = dataset.matrices.shape[1]
    means = np.array([features[dataset.labels == label].mean(axis=0) for label in classes])
    means = means.reshape(len(classes) * step_count, -1)
    scaled_means = means / (np.abs(means).max(axis=0) + 1e-12)
    left = 0.5
    right = means.shape[1] + 0.5
    extent = (left, right, len(classes) - 0.5, -0.5)
    panel.imshow(
        scaled_means, "RdBu_r", aspect="auto", extent=extent, vmin=-1, vmax=1, interpolation="none"
    )
    panel.hlines(np.arange(len(classes) - 1) + 0.5, left, right, "k", linewidth=0.6)
    panel.set_yticks(range(len(classes)), classes)
    panel.set(xlabel="Component", title=f"2DPCA by {dataset.view.name}, one row per step")
    panel.grid(visible=False)


def _plot_table2(scores: Mapping[str, Any]) -> bytes:
    figure, panels = create_figure(len(FIGURE_13_COLUMNS), 2, width=5.6, height=4.8)
    for panel, index in zip(panels, FIGURE_13_COLUMNS, strict=True):
        column = scores["table2"][index]
        title = f"{column['model']}, {column['data']}: {column['accuracy']:.1%}"
        _draw_confusion_matrix(panel, column["confusion"], scores["classes"], title)
    return render_png(figure)


def _plot_scores(scores: Mapping[str, Any]) -> bytes:
    figure, (confusion_panel, calibration_panel) = create_figure(2, width=5.2, height=4.6)
    title = f"Accuracy {scores['accuracy']:.1%}"
    _draw_confusion_matrix(confusion_panel, scores["confusion"], scores["classes"], title)
    calibration_panel.plot((0, 1), (0, 1), color="0.7", linewidth=1)
    calibration_panel.plot(*np.transpose(scores["calibration"]), "o-", color=PRIMARY_COLOR)
    calibration_panel.set(xlabel="Confidence", ylabel="Accuracy", title="Calibration by quintile")
    return render_png(figure)


def _draw_confusion_matrix(
    panel: Axes, counts: list[list[int]], classes: list[str], title: str
) -> None:
    fractions = np.array(counts) / np.maximum(np.sum(counts, axis=1, keepdims=True), 1)
    panel.imshow(fractions, "Oranges", vmin=0, vmax=1)
    if len(classes) <= MAX_CLASS_COUNT:
        for (row, column), fraction in np.ndenumerate(fractions):
            color = "w" if fraction > DARK_CELL_FRACTION else "k"
            panel.text(
                column, row, _format_percentage(fraction), ha="center", va="center", color=color
            )
    panel.set_xticks(range(len(classes)), classes, rotation=35, ha="right")
    panel.set_yticks(range(len(classes)), classes)
    panel.set(xlabel="Predicted class (% of the true class)", ylabel="True class")
    panel.set_title(title, fontsize=11)
    panel.grid(visible=False)


def _format_percentage(fraction: float) -> str:
    if not fraction:
        return ""
    return f"{100 * fraction:.3g}" if fraction >= 0.01 else f"{100 * fraction:.1g}"
