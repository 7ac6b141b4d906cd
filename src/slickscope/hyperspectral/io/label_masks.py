"""Labels from a mask: an image, an array or an ENVI classification."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from slickscope.core import limits
from slickscope.core.arrays import AnyArray, UInt8Array
from slickscope.core.errors import InputError
from slickscope.core.geo.georeference import Georeference
from slickscope.core.io.images import IMAGE_SUFFIXES, open_image
from slickscope.core.io.npy import load_npy
from slickscope.core.masks import NOT_OBSERVED
from slickscope.hyperspectral.io import envi, envi_metadata, matlab, tiff
from slickscope.hyperspectral.structures import MIN_BAND_COUNT, Cube
from slickscope.segmentation.datasets.class_masks import UNLABELLED, ClassMasks, check_label_size
from slickscope.segmentation.datasets.classes import select_oil_classes
from slickscope.segmentation.datasets.discovery import compose_target_mask
from slickscope.segmentation.datasets.mask_files import parse_mask

# In order of priority. "mask" is last, because it may mark only nodata.
MAT_LABEL_VARIABLES = ("map", "gt", "labels", "mask")
MAX_ALIGNMENT_ERROR_PX = 2


@dataclass(frozen=True, eq=False)
class LabelMask:
    pixels: AnyArray | Image.Image  # NaN and negative values are unlabelled
    georeference: Georeference | None = None
    class_names: Mapping[str, str] = field(default_factory=dict)  # by class number

    def get_shape(self) -> tuple[int, ...]:
        """Return (rows, columns), or raise if the array is not a mask."""
        if isinstance(self.pixels, Image.Image):
            return self.pixels.size[::-1]
        shape = self.pixels.shape
        is_single_band = len(shape) >= 2 and shape[2:] in ((), (1,))
        if not is_single_band or 0 in shape or self.pixels.dtype.kind not in "biuf":
            raise InputError(
                "expected a mask of shape (rows, columns), "
                f"got {self.pixels.dtype} of shape {shape}."
            )
        return shape[:2]

    def compute_class_masks(self) -> ClassMasks:
        shape = self.get_shape()
        image = self.pixels
        is_unlabelled = np.zeros(shape, bool)
        if not isinstance(image, Image.Image):
            values = np.ma.filled(image.astype(np.float32), np.nan).reshape(shape)
            is_unlabelled = np.isnan(values) | (values < 0)
            # Rounding thresholds a probability map at 0.5.
            image = Image.fromarray(np.nan_to_num(values).clip(0).round())
        class_masks: ClassMasks = {}
        for class_number, class_mask in parse_mask(image, shape).items():
            name = self.class_names.get(class_number, class_number)
            class_masks[name] = class_mask | class_masks.get(name, False)
        if is_unlabelled.any():
            class_masks[UNLABELLED] = is_unlabelled | class_masks.get(UNLABELLED, False)
        return class_masks


def read_mask_labels(
    source: AnyArray | Path, cube: Cube, classes: Sequence[str] | None
) -> UInt8Array:
    """Return the target mask of `cube`, with the values `OIL`, `WATER` and `NOT_OBSERVED`."""
    label_mask = read_label_mask(source)
    shape = cube.shape[:2]
    check_label_size(label_mask.get_shape(), shape)
    if label_mask.georeference and cube.georeference:
        _check_alignment(label_mask.georeference, cube.georeference, shape)
    class_masks = label_mask.compute_class_masks()
    oil_classes = select_scene_oil_classes(class_masks, classes)
    target_mask = compose_target_mask(class_masks, oil_classes, shape)

    # If water has a class of its own, ENVI's unclassified pixels are not known to be water.
    has_unclassified = label_mask.class_names.get("0", "").lower() == "unclassified"
    non_oil_classes = class_masks.keys() - oil_classes - {UNLABELLED}
    if has_unclassified and non_oil_classes:
        target_mask[~np.any(list(class_masks.values()), axis=0)] = NOT_OBSERVED
    return target_mask


def select_scene_oil_classes(
    class_names: Collection[str], requested_classes: Sequence[str] | None
) -> set[str]:
    """Return which of a scene's classes are oil. An oil-free scene may lack the requested ones."""
    scene_classes = set(class_names) - {UNLABELLED}
    if scene_classes == {"oil"}:  # a binary mask must not silently become water
        return select_oil_classes(scene_classes, requested_classes)
    return select_oil_classes([*scene_classes, *(requested_classes or ())], requested_classes)


def read_label_mask(source: AnyArray | Path) -> LabelMask:
    if not isinstance(source, Path):
        return LabelMask(source)
    source.stat()  # raises FileNotFoundError, which is clearer than a format error
    suffix = source.suffix.lower()
    if suffix == ".mat":
        return LabelMask(_read_mat_mask(source))
    if suffix == ".npy":
        return LabelMask(load_npy(source, limits.RASTER_PIXELS))
    if suffix in tiff.SUFFIXES:
        return _read_tiff_mask(source)
    if suffix in IMAGE_SUFFIXES:
        return LabelMask(_read_image_mask(source))
    if envi.find_header_file(source):
        return _read_envi_mask(source)
    raise InputError(
        f"unsupported label format {suffix!r}. Export polygons as GeoJSON, or a mask as PNG, "
        "GeoTIFF, MAT, .npy or ENVI with its .hdr."
    )


def _read_mat_mask(path: Path) -> AnyArray:
    """Return the label variable of highest priority, or else the largest variable."""
    variables = matlab.read_variables(path, MAT_LABEL_VARIABLES)
    label_arrays = {name.lower(): array for name, array in variables.items()}
    if label_arrays:
        return label_arrays[min(label_arrays, key=MAT_LABEL_VARIABLES.index)]
    return max(matlab.read_variables(path).values(), key=np.size, default=np.zeros(0))


def _read_tiff_mask(path: Path) -> LabelMask:
    from slickscope.core.io.geotiff import open_raster

    with open_raster(path) as raster:
        bands = raster.read_band_metadata()
        georeference = raster.georeference
        band_count = len(bands.descriptions)
        if band_count >= MIN_BAND_COUNT:
            raise _make_band_count_error(band_count)
        if band_count == 1 and bands.nodata:
            values = raster.read_rows(slice(0, raster.shape[0]))[0]
            return LabelMask(_replace_nodata(values, bands.nodata), georeference)
    return LabelMask(_read_image_mask(path), georeference)


def _read_envi_mask(path: Path) -> LabelMask:
    data_path, header = envi.open_file_pair(path)
    if data_path.suffix.lower() in tiff.SUFFIXES:
        return _read_tiff_mask(data_path)
    raw_file = envi.open_raw_file(data_path, header)
    band_count = raw_file.shape[2]
    if band_count > 1:
        raise _make_band_count_error(band_count)
    class_names = header.parse_names("class names")
    return LabelMask(
        _replace_nodata(raw_file.read_rows(slice(None)), envi_metadata.parse_nodata(header)),
        envi_metadata.parse_georeference(header),
        {str(number): name for number, name in enumerate(class_names)},
    )


def _read_image_mask(path: Path) -> AnyArray | Image.Image:
    """Return a floating-point image as an array, so that NaN is treated as unlabelled."""
    image = open_image(path)
    return np.asarray(image) if image.mode == "F" else image


def _replace_nodata(values: AnyArray, nodata: float | None) -> AnyArray:
    """Replace `nodata` with NaN, unless it is 0, which is the background of a mask."""
    return np.where(values == nodata, np.nan, values) if nodata else values


def _make_band_count_error(band_count: int) -> InputError:
    return InputError(f"the mask has {band_count} bands, expected 1.")


def _check_alignment(
    mask_georeference: Georeference, cube_georeference: Georeference, shape: tuple[int, int]
) -> None:
    if not (mask_georeference.crs and cube_georeference.crs):
        return
    row_count, column_count = shape
    corners = np.array([[0, 0], [0, row_count], [column_count, 0]], float)
    corners_in_cube = cube_georeference.from_lonlat(mask_georeference.to_lonlat(corners))
    error_px = np.abs(corners_in_cube - corners).max()
    if np.isnan(error_px) or error_px > MAX_ALIGNMENT_ERROR_PX:
        raise InputError(
            f"the mask is misaligned with the scene by {error_px:.0f} px, expected at most "
            f"{MAX_ALIGNMENT_ERROR_PX}. Use this scene's mask, on the scene's pixel grid."
        )
