"""Synthesize labelled training images, as files or on demand."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from enum import Enum
from pathlib import Path
from typing import Any, Self

from slickscope.core.execution.progress import (
    ProgressCallback,
    WarningCallback,
    emit_warning,
    ignore_progress,
)
from slickscope.core.io.paths import PathLike
from slickscope.core.validation import validate_arguments
from slickscope.photo.io.datasets import DatasetLike
from slickscope.photo.synthesis.dataset import SyntheticDataset
from slickscope.photo.synthesis.export import SynthesisJob, export_dataset
from slickscope.photo.synthesis.settings import ProbabilityLike, RangeLike, SynthesisSettings


class Unchanged(Enum):
    """The type of the default of `with_settings`, where None selects the preset's value."""

    UNCHANGED = "unchanged"


UNCHANGED = Unchanged.UNCHANGED


@validate_arguments
def synthesize(
    dataset: DatasetLike,
    output_directory: PathLike,
    *,
    backgrounds: DatasetLike | None = None,
    count: int = SynthesisSettings.count,
    split: Sequence[float] | str = SynthesisSettings.split,
    classes: Sequence[str] | str | None = SynthesisSettings.classes,
    method: str = SynthesisSettings.method,
    size: Sequence[int] | str = SynthesisSettings.size,
    spills: RangeLike | None = SynthesisSettings.spills,
    scale: RangeLike | None = SynthesisSettings.scale,
    rotation: RangeLike | None = SynthesisSettings.rotation,
    flip: ProbabilityLike | None = SynthesisSettings.flip,
    x: RangeLike | None = SynthesisSettings.x,
    y: RangeLike | None = SynthesisSettings.y,
    on_water: ProbabilityLike | None = SynthesisSettings.on_water,
    fade: ProbabilityLike | None = SynthesisSettings.fade,
    blend: str | None = SynthesisSettings.blend,
    waves: ProbabilityLike | None = SynthesisSettings.waves,
    clean: ProbabilityLike | None = SynthesisSettings.clean,
    decoys: ProbabilityLike | None = SynthesisSettings.decoys,
    recolour: ProbabilityLike | None = SynthesisSettings.recolour,
    stirred: ProbabilityLike | None = SynthesisSettings.stirred,
    fog: ProbabilityLike | None = SynthesisSettings.fog,
    rain: ProbabilityLike | None = SynthesisSettings.rain,
    low_light: ProbabilityLike | None = SynthesisSettings.low_light,
    glint: ProbabilityLike | None = SynthesisSettings.glint,
    noise: RangeLike | None = SynthesisSettings.noise,
    blur: RangeLike | None = SynthesisSettings.blur,
    sharpness: RangeLike | None = SynthesisSettings.sharpness,
    contrast: RangeLike | None = SynthesisSettings.contrast,
    white_balance: ProbabilityLike | None = SynthesisSettings.white_balance,
    equalize: ProbabilityLike | None = SynthesisSettings.equalize,
    crop: ProbabilityLike | None = SynthesisSettings.crop,
    crop_width: RangeLike | None = SynthesisSettings.crop_width,
    crop_height: RangeLike | None = SynthesisSettings.crop_height,
    seed: int = SynthesisSettings.seed,
    overwrite: bool = False,
    resume: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: ProgressCallback = ignore_progress,
    warn: WarningCallback = emit_warning,
) -> dict[str, Any]:
    """Write a synthetic dataset in the YOLO and COCO formats, atomically.

    A range is a constant, or a (low, high) pair from which a value is drawn for each image.
    A probability is a number from 0 to 1, a boolean, "yes" or "no".

    Parameters
    ----------
    dataset
        The path of a labelled dataset, or a list of paths, (image, mask) pairs or RGBA cutouts.
    output_directory
        The directory to write.
    backgrounds
        Oil-free photos: a path, or a list of paths or images. Defaults to simulated ones.
    count
        The number of images in all splits.
    split
        The relative sizes of the training, validation and test splits.
    classes
        The label classes that are oil, if their names are ambiguous.
    method
        The preset that supplies the unspecified ranges and probabilities: "default" or "paper".
    size
        The width and height of each image.
    spills
        Range of the number of cutouts in an image.
    scale
        Range of a cutout's longer side, as a fraction of the image's.
    rotation
        Range of a cutout's counterclockwise rotation, in degrees.
    flip
        Probability of flipping a cutout, on each axis.
    x
        Range of a cutout's left edge, in pixels. By default it is anywhere.
    y
        Range of a cutout's top edge, in pixels. By default it is anywhere.
    on_water
        Probability of restricting the oil to water.
    fade
        Probability of feathering a cutout's outline and its truncated edges.
    blend
        The compositing method: "alpha" or "pyramid".
    waves
        Probability of showing the background's waves and color through thin oil.
    clean
        The fraction of the images that are oil-free.
    decoys
        Probability of pasting water in the shape of a spill, as a hard negative.
    recolour
        Probability of recoloring the background to match the water around a spill.
    stirred
        Probability of deforming an entire photo elastically instead of pasting.
    fog
        Probability of fog.
    rain
        Probability of rain.
    low_light
        Probability of low light.
    glint
        Probability of sun glint.
    noise
        Range of the standard deviation of Gaussian noise, in gray levels.
    blur
        Range of the sigma of Gaussian blur, in pixels.
    sharpness
        Range of the sharpness factor, where 1 is unchanged.
    contrast
        Range of the contrast factor, where 1 is unchanged.
    white_balance
        Probability of gray-world white balance.
    equalize
        Probability of histogram equalization.
    crop
        Probability of a random crop, which is resized to `size`.
    crop_width
        Range of that crop's width, in pixels.
    crop_height
        Range of that crop's height, in pixels.
    seed
        The seed of all random number generators.
    overwrite
        Whether to replace an existing, unmodified dataset.
    resume
        Whether to continue an interrupted run. It must have had the same inputs and settings.
    workers
        The number of threads. Defaults to the CPU count.
    scheduler
        The address of a Dask cluster that shares the file system.
    progress
        Called with the name of a stage and its completed fraction.
    warn
        Called with the text of each warning.

    Returns
    -------
    dict
        `images` has the count of each split, `clean` the oil-free count, and `classes` the names.
    """
    settings = SynthesisSettings.from_arguments(locals())
    job = SynthesisJob(
        dataset=dataset,
        backgrounds=backgrounds,
        settings=settings,
        output_directory=Path(output_directory),
        overwrite=overwrite,
        resume=resume,
        workers=workers,
        scheduler=scheduler,
    )
    return export_dataset(job, progress, warn)


class SyntheticSet(SyntheticDataset):
    """A map-style dataset of (RGB image, class map) pairs, for PyTorch's `DataLoader`.

    It renders on demand the images that `synthesize` would write with the same arguments.
    `part` returns one split, and `set_epoch` selects new images from the same sources.

    Parameters
    ----------
    dataset, backgrounds
        The sources, as in `synthesize`.
    count, split, classes, method, size, seed
        The dataset's settings, as in `synthesize`.
    spills, scale, rotation, flip, x, y, on_water, fade, blend, waves
        The placement and blending of cutouts, as in `synthesize`.
    clean, decoys, recolour, stirred, fog, rain, low_light, glint
        The scene's content and weather, as in `synthesize`.
    noise, blur, sharpness, contrast, white_balance, equalize, crop, crop_width, crop_height
        The photometric transforms and the crop, as in `synthesize`.
    workers
        The number of threads that index the sources. Defaults to the CPU count.
    warn
        Called with the text of each warning.
    """

    @validate_arguments
    def __init__(
        self,
        dataset: DatasetLike,
        backgrounds: DatasetLike | None = None,
        *,
        count: int = SynthesisSettings.count,
        split: Sequence[float] | str = SynthesisSettings.split,
        classes: Sequence[str] | str | None = SynthesisSettings.classes,
        method: str = SynthesisSettings.method,
        size: Sequence[int] | str = SynthesisSettings.size,
        spills: RangeLike | None = SynthesisSettings.spills,
        scale: RangeLike | None = SynthesisSettings.scale,
        rotation: RangeLike | None = SynthesisSettings.rotation,
        flip: ProbabilityLike | None = SynthesisSettings.flip,
        x: RangeLike | None = SynthesisSettings.x,
        y: RangeLike | None = SynthesisSettings.y,
        on_water: ProbabilityLike | None = SynthesisSettings.on_water,
        fade: ProbabilityLike | None = SynthesisSettings.fade,
        blend: str | None = SynthesisSettings.blend,
        waves: ProbabilityLike | None = SynthesisSettings.waves,
        clean: ProbabilityLike | None = SynthesisSettings.clean,
        decoys: ProbabilityLike | None = SynthesisSettings.decoys,
        recolour: ProbabilityLike | None = SynthesisSettings.recolour,
        stirred: ProbabilityLike | None = SynthesisSettings.stirred,
        fog: ProbabilityLike | None = SynthesisSettings.fog,
        rain: ProbabilityLike | None = SynthesisSettings.rain,
        low_light: ProbabilityLike | None = SynthesisSettings.low_light,
        glint: ProbabilityLike | None = SynthesisSettings.glint,
        noise: RangeLike | None = SynthesisSettings.noise,
        blur: RangeLike | None = SynthesisSettings.blur,
        sharpness: RangeLike | None = SynthesisSettings.sharpness,
        contrast: RangeLike | None = SynthesisSettings.contrast,
        white_balance: ProbabilityLike | None = SynthesisSettings.white_balance,
        equalize: ProbabilityLike | None = SynthesisSettings.equalize,
        crop: ProbabilityLike | None = SynthesisSettings.crop,
        crop_width: RangeLike | None = SynthesisSettings.crop_width,
        crop_height: RangeLike | None = SynthesisSettings.crop_height,
        seed: int = SynthesisSettings.seed,
        workers: int | None = None,
        warn: WarningCallback = emit_warning,
    ) -> None:
        """Index the sources and assign them to the splits."""
        # The unresolved arguments are stored, so that a change of `method` applies its preset.
        self._arguments = _select_settings(locals())
        settings = SynthesisSettings.from_arguments(self._arguments)
        super().__init__(dataset, backgrounds, settings, warn, workers)

    @validate_arguments
    def with_settings(
        self,
        *,
        count: int | Unchanged = UNCHANGED,
        split: Sequence[float] | str | Unchanged = UNCHANGED,
        classes: Sequence[str] | str | Unchanged | None = UNCHANGED,
        method: str | Unchanged = UNCHANGED,
        size: Sequence[int] | str | Unchanged = UNCHANGED,
        spills: RangeLike | Unchanged | None = UNCHANGED,
        scale: RangeLike | Unchanged | None = UNCHANGED,
        rotation: RangeLike | Unchanged | None = UNCHANGED,
        flip: ProbabilityLike | Unchanged | None = UNCHANGED,
        x: RangeLike | Unchanged | None = UNCHANGED,
        y: RangeLike | Unchanged | None = UNCHANGED,
        on_water: ProbabilityLike | Unchanged | None = UNCHANGED,
        fade: ProbabilityLike | Unchanged | None = UNCHANGED,
        blend: str | Unchanged | None = UNCHANGED,
        waves: ProbabilityLike | Unchanged | None = UNCHANGED,
        clean: ProbabilityLike | Unchanged | None = UNCHANGED,
        decoys: ProbabilityLike | Unchanged | None = UNCHANGED,
        recolour: ProbabilityLike | Unchanged | None = UNCHANGED,
        stirred: ProbabilityLike | Unchanged | None = UNCHANGED,
        fog: ProbabilityLike | Unchanged | None = UNCHANGED,
        rain: ProbabilityLike | Unchanged | None = UNCHANGED,
        low_light: ProbabilityLike | Unchanged | None = UNCHANGED,
        glint: ProbabilityLike | Unchanged | None = UNCHANGED,
        noise: RangeLike | Unchanged | None = UNCHANGED,
        blur: RangeLike | Unchanged | None = UNCHANGED,
        sharpness: RangeLike | Unchanged | None = UNCHANGED,
        contrast: RangeLike | Unchanged | None = UNCHANGED,
        white_balance: ProbabilityLike | Unchanged | None = UNCHANGED,
        equalize: ProbabilityLike | Unchanged | None = UNCHANGED,
        crop: ProbabilityLike | Unchanged | None = UNCHANGED,
        crop_width: RangeLike | Unchanged | None = UNCHANGED,
        crop_height: RangeLike | Unchanged | None = UNCHANGED,
        seed: int | Unchanged = UNCHANGED,
        workers: int | None = None,
        warn: WarningCallback = emit_warning,
    ) -> Self:
        """Return a copy with the specified settings changed, without reading the sources again.

        Parameters
        ----------
        count, split, classes, method, size, seed
            The dataset's settings, as in `synthesize`.
        spills, scale, rotation, flip, x, y, on_water, fade, blend, waves
            The placement and blending of cutouts, as in `synthesize`.
        clean, decoys, recolour, stirred, fog, rain, low_light, glint
            The scene's content and weather, as in `synthesize`.
        noise, blur, sharpness, contrast, white_balance, equalize, crop, crop_width, crop_height
            The photometric transforms and the crop, as in `synthesize`.
        workers
            The number of threads that index the sources. Defaults to the CPU count.
        warn
            Called with the text of each warning.
        """
        arguments = self._arguments | _select_settings(locals())
        images = self._copy_with(SynthesisSettings.from_arguments(arguments), warn, workers)
        images._arguments = arguments
        return images


def _select_settings(arguments: Mapping[str, object]) -> dict[str, object]:
    names = [setting.name for setting in fields(SynthesisSettings)]
    return {name: arguments[name] for name in names if arguments[name] is not UNCHANGED}
