"""Converts a photo's oil regions to a `Detection`, with areas and Bonn Agreement volumes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from slickscope.core.arrays import UInt8Array
from slickscope.core.detection import Detection, RasterLayers, Slick
from slickscope.core.errors import UsageError
from slickscope.core.masks import compose_mask
from slickscope.core.regions import Region, regions_to_mask
from slickscope.photo.pipeline.geometry import PhotoGeometry
from slickscope.photo.settings import APPEARANCES, MeasurementSettings
from slickscope.photo.structures.camera import MIN_DEPRESSION_DEG
from slickscope.photo.structures.photo import SENSOR, swap_red_blue

# The Bonn Agreement's thickness range for each appearance code. The last has no upper bound.
THICKNESS_RANGES_UM = ((0.04, 0.3), (0.3, 5.0), (5.0, 50.0), (50.0, 200.0), (200.0, None))
METERS_PER_MICROMETER = 1e-6
HORIZON_WARNING = (
    f"oil extends to within {MIN_DEPRESSION_DEG:g} degrees of the horizon, so it has no area. "
    "Fly higher, or point the camera further down."
)

type VolumeRange = tuple[float, float | None]


@dataclass(frozen=True, kw_only=True)
class PhotoSlick(Slick):
    """A slick in a photo. The field names are keys in the result files."""

    # The area of the measurable part, if the slick extends too close to the horizon.
    least_area_m2: float | None = None
    appearance: str | None = None
    volume_m3: VolumeRange | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class PhotoDetection(Detection):
    """The result of `detect` or `outline` for one photo."""

    slicks: tuple[PhotoSlick, ...]

    @property
    def oil_volume_m3(self) -> VolumeRange | None:
        """The minimum and maximum total volume, or None unless every slick has a volume."""
        volumes = [slick.volume_m3 for slick in self.slicks if slick.volume_m3]
        if not volumes or len(volumes) < len(self.slicks):
            return None
        minima, maxima = zip(*volumes, strict=True)
        return _round_volume(sum(minima)), None if None in maxima else _round_volume(sum(maxima))

    def get_summary(self) -> dict[str, Any]:
        """Return the fields of `result.json` that describe the detection."""
        return {**super().get_summary(), "oil_volume_m3": self.oil_volume_m3}

    def format_summary(self) -> str:
        """Return a one-line description."""
        if self.oil_volume_m3 is None:
            return super().format_summary()
        minimum, maximum = self.oil_volume_m3
        volume = f"over {minimum:g}" if maximum is None else f"{minimum:g} to {maximum:g}"
        return f"{super().format_summary()}, {volume} m3"


def build_detection(
    geometry: PhotoGeometry,
    regions_by_class: Mapping[str, Sequence[Region]],
    oil_scores: UInt8Array,
    settings: MeasurementSettings,
    reason: str | None = None,
) -> PhotoDetection:
    """Measure the regions. With a `reason` why the photo cannot be assessed, it is unobserved."""
    photo = geometry.photo
    time = settings.time or photo.time
    oil_mask = regions_to_mask(geometry.shape, chain.from_iterable(regions_by_class.values()))
    observed_mask = np.zeros(geometry.shape, bool) if reason else geometry.observed_mask
    mask = compose_mask(oil_mask, observed_mask)
    layers = RasterLayers(swap_red_blue(photo.pixels), mask, oil_scores, photo.georeference)
    slicks = [
        replace(slick, kind=class_name)
        for class_name, regions in regions_by_class.items()
        for slick in PhotoSlick.from_regions(regions, layers, time)
    ]

    projection = geometry.projection
    plan_view = None
    warnings = geometry.warnings
    if projection and projection.camera.altitude_m:
        slicks = [
            replace(slick, **projection.measure_outline(slick.outline_px)) for slick in slicks
        ]
        layers = replace(layers, georeference=projection.compute_nadir_georeference())
        plan_view = projection.render_plan_view(mask, oil_scores)
        if any(slick.area_m2 is None for slick in slicks):
            warnings += (HORIZON_WARNING,)

    slicks.sort(key=lambda slick: -slick.area_px)
    return PhotoDetection(
        sensor=SENSOR,
        slicks=tuple(_estimate_volume(slick, settings.appearance or {}) for slick in slicks),
        observed_fraction=0.0 if reason else geometry.observed_fraction,
        reason=reason,
        warnings=warnings,
        time=time,
        mask=mask,
        chart=layers,
        plan_view=plan_view,
        inputs=(photo.input_file,) if photo.input_file else (),
        settings=settings.serialize(),
        acquisition={"camera": asdict(projection.camera) if projection else None},
    )


def validate_appearance(settings: MeasurementSettings, class_names: Sequence[str]) -> None:
    """Raise `UsageError` if `appearance` names a class that is not in `class_names`."""
    unknown_names = set(settings.appearance or ()) - {name.casefold() for name in class_names}
    if unknown_names:
        raise UsageError(
            f"`appearance`: there is no class {min(unknown_names)!r}. Expected one of "
            f"{', '.join(class_names)}."
        )


def _estimate_volume(slick: PhotoSlick, appearance_codes: Mapping[str, int]) -> PhotoSlick:
    code = appearance_codes.get(slick.kind.casefold())
    if code is None:
        return slick
    slick = replace(slick, appearance=APPEARANCES[code - 1])
    if slick.area_m2 is None:
        return slick
    min_thickness_um, max_thickness_um = THICKNESS_RANGES_UM[code - 1]
    min_volume_m3 = _round_volume(slick.area_m2 * min_thickness_um * METERS_PER_MICROMETER)
    max_volume_m3 = None
    if max_thickness_um is not None:
        max_volume_m3 = _round_volume(slick.area_m2 * max_thickness_um * METERS_PER_MICROMETER)
    return replace(slick, volume_m3=(min_volume_m3, max_volume_m3))


def _round_volume(volume_m3: float) -> float:
    return float(f"{volume_m3:.3g}")
