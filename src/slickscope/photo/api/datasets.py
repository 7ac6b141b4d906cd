"""Simulate, audit and visualize labelled datasets."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from slickscope.core.arrays import UInt8Array
from slickscope.core.errors import InputError, add_error_context
from slickscope.core.execution.progress import ProgressCallback, ignore_progress
from slickscope.core.io.images import open_image
from slickscope.core.io.paths import PathLike
from slickscope.core.validation import validate_arguments
from slickscope.photo.io.datasets import DatasetLike, ImageInput, load_image
from slickscope.photo.overlays import draw_overlay
from slickscope.photo.settings import LabelSettings, SimulateSettings

if TYPE_CHECKING:
    from slickscope.photo.evaluation.audit import Audit


@validate_arguments
def simulate(
    output_directory: PathLike,
    *,
    count: int = SimulateSettings.count,
    seas: int = SimulateSettings.seas,
    size: Sequence[int] | str = SimulateSettings.size,
    seed: int = SimulateSettings.seed,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> list[dict[str, Any]]:
    """Write a dataset of simulated drone photos, with labels and DJI tags.

    Parameters
    ----------
    output_directory
        The directory to write.
    count
        The number of labelled photos. Every fourth is oil-free.
    seas
        The number of additional oil-free backgrounds, in the subdirectory `seas`.
    size
        The width and height of each photo.
    seed
        The seed of all random number generators.
    overwrite
        Whether to replace an existing, unmodified dataset.
    progress
        Called with the name of a stage and its completed fraction.

    Returns
    -------
    list of dict
        The `name`, `oil` and `oil_area_m2` of each labelled photo.
    """
    settings = SimulateSettings.from_arguments(locals())
    from slickscope.photo.simulation.dataset import write_dataset

    return write_dataset(Path(output_directory), settings, progress, overwrite=overwrite)


@validate_arguments
def audit(
    dataset: DatasetLike,
    *,
    classes: Sequence[str] | str | None = LabelSettings.classes,
    workers: int | None = None,
) -> Audit:
    """Count a dataset's photos and classes, and find its invalid labels and near-duplicates.

    Parameters
    ----------
    dataset
        The path of a labelled dataset, or a list of paths, (image, mask) pairs or RGBA cutouts.
    classes
        The label classes that are oil, if their names are ambiguous.
    workers
        The number of threads. Defaults to the CPU count.

    Returns
    -------
    Audit
        `summary` has the findings, and `write` stores them with contact sheets.
    """
    settings = LabelSettings.from_arguments(locals())
    from slickscope.photo.evaluation.audit import audit_dataset

    return audit_dataset(dataset, settings, workers)


@validate_arguments
def overlay(pixels: ImageInput, classes: ImageInput) -> UInt8Array:
    """Tint and outline each class on a copy of an image.

    Parameters
    ----------
    pixels
        An RGB array, a Pillow image, a `Photo` or a file path.
    classes
        An array or a mask file of the same size: 0 for water, class numbers from 1, and 255 for
        unlabelled pixels, which are drawn in gray.

    Returns
    -------
    numpy.ndarray
        An RGB image.
    """
    image = load_image(pixels).pixels
    if isinstance(classes, str | os.PathLike):
        with add_error_context(classes):
            classes = open_image(Path(classes))
    class_map = np.asarray(classes)
    if class_map.shape != image.shape[:2]:
        raise InputError(f"`classes` must have the shape {image.shape[:2]}, got {class_map.shape}.")
    if not np.array_equal(class_map, class_map.clip(0, 255).round()):
        raise InputError("`classes` must contain integers from 0 to 255.")
    return draw_overlay(image, class_map.astype(np.uint8))
