"""The result types of the imaging sensors: `Detection`, its `Slick`s and its raster layers."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import shapely

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array, UInt8Array
from slickscope.core.formatting import format_area, round_quantity
from slickscope.core.geo.geometry import DEGREE_DECIMALS, project_to_lonlat
from slickscope.core.geo.georeference import Georeference
from slickscope.core.io.input_files import InputFile
from slickscope.core.io.text import to_json
from slickscope.core.regions import Region, trace_outlines

type Verdict = Literal["oil", "clear", "cannot_assess"]
# Returns the values of a `Slick` subclass's own fields, from a region and its area in m².
type ExtraFieldsFunction = Callable[[Region, float | None], Mapping[str, Any]]

# The score of a pixel whose oil probability is 1.
MAX_SCORE = 255


@dataclass(frozen=True, eq=False)
class RasterLayers:
    """The rasters of a detection, which have the same rows and columns.

    Attributes
    ----------
    scene
        A grayscale or BGR rendering of the input, for display.
    mask
        0 for water, 255 for oil and 128 for unobserved pixels.
    score
        The oil probability, scaled to the range 0 to 255.
    georeference
        The scale and position of the rasters, if known.
    sensor_px
        The (column, row) of the sensor, if it is inside the scene.
    emulsion
        True for thick emulsion, if the sensor can distinguish it.
    """

    scene: UInt8Array
    mask: UInt8Array
    score: UInt8Array
    georeference: Georeference | None = None
    sensor_px: tuple[float, float] | None = None
    emulsion: BoolArray | None = None

    def __post_init__(self) -> None:
        """Check that the shapes agree."""
        if not self.scene.shape[:2] == self.mask.shape == self.score.shape:
            raise ValueError(
                "scene, mask and score must have the same rows and columns, got shapes "
                f"{self.scene.shape}, {self.mask.shape} and {self.score.shape}"
            )


@dataclass(frozen=True, kw_only=True)
class Slick:
    """One connected region of oil. Each sensor can add attributes in a subclass.

    Attributes
    ----------
    area_m2
        The ground area, or None without a scale.
    length_m
        The distance between its two farthest points, or None without a scale.
    centroid
        The (longitude, latitude) of its centroid, or None without a geographic position.
    confidence
        The mean oil score of its pixels, from 0 to 1.
    kind
        Its class, which result files store under the key `class`.
    time
        The acquisition time, if known.
    area_px
        Its pixel count in `Detection.chart`.
    centroid_px
        The (column, row) of its centroid, from the top left corner of `Detection.chart`.
    outline_px
        Its Shapely polygon in the same pixel coordinates.
    geometry
        Its Shapely polygon in longitude and latitude, or None without a geographic position.
    """

    area_m2: float | None
    length_m: float | None
    centroid: tuple[float, float] | None
    confidence: float
    kind: str = "oil"
    time: datetime | None
    area_px: int
    centroid_px: tuple[float, float]
    outline_px: shapely.Geometry = field(repr=False)
    geometry: shapely.Geometry | None = field(repr=False)

    @classmethod
    def from_region(
        cls, region: Region, layers: RasterLayers, time: datetime | None, **extra_fields: object
    ) -> Self:
        """Measure one region of `layers`. `extra_fields` are the fields of a subclass."""
        (slick,) = cls.from_regions([region], layers, time, lambda *_: extra_fields)
        return slick

    @classmethod
    def from_regions(
        cls,
        regions: Sequence[Region],
        layers: RasterLayers,
        time: datetime | None,
        get_extra_fields: ExtraFieldsFunction | None = None,
    ) -> tuple[Self, ...]:
        """Measure `regions` of `layers` together, which is faster than one at a time."""
        if not regions:
            return ()
        outlines_px = trace_outlines(regions)
        sizes = _measure_sizes(regions, outlines_px, layers.georeference)
        locations = _locate_regions(regions, outlines_px, layers.georeference)

        slicks = []
        for region, outline_px, size, location in zip(
            regions, outlines_px, sizes, locations, strict=True
        ):
            mean_score = float(region.get_values(layers.score).sum()) / region.area_px
            column, row = region.centroid_px
            extra_fields = get_extra_fields(region, size.area_m2) if get_extra_fields else {}
            slick = cls(
                area_m2=size.area_m2,
                length_m=size.length_m,
                centroid=location.centroid,
                confidence=round(mean_score / MAX_SCORE, 3),
                time=time,
                area_px=region.area_px,
                centroid_px=(round(column, 1), round(row, 1)),
                outline_px=outline_px,
                geometry=location.geometry,
                **extra_fields,
            )
            slicks.append(slick)
        return tuple(slicks)

    def get_properties(self) -> dict[str, Any]:
        """Return all attributes except the polygons, under their keys in result files."""
        names = [attribute.name for attribute in fields(self) if attribute.repr]
        return {"class" if name == "kind" else name: getattr(self, name) for name in names}

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """The slick as a GeoJSON feature, whose geometry is None without a geographic position."""
        return {
            "type": "Feature",
            "geometry": None if self.geometry is None else self.geometry.__geo_interface__,
            "properties": json.loads(to_json(self.get_properties())),
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class Detection:
    """The oil in one image, cube or window of radar scans.

    GeoPandas and other libraries that support `__geo_interface__` accept it as a collection of
    its slicks.

    Attributes
    ----------
    sensor
        "radar", "hyperspectral" or "photo".
    slicks
        The slicks, largest first.
    observed_fraction
        The fraction of the scene that was searched for oil, from 0 to 1.
    reason
        Why the absence of slicks does not show that the scene is clear, or None if it does.
    warnings
        Reasons why the result may be unreliable.
    time
        The acquisition time, if known.
    mask
        0 for water, 255 for oil and 128 for unobserved pixels. It has the pixels of the input,
        which are usually those of `chart`.
    chart
        The scene, mask and score in which the slicks were measured.
    plan_view
        The same layers projected onto the ground, if `chart` is an oblique view.
    cutout
        The oil pixels as an RGBA image, from `photo.outline`.
    inputs
        The name, size and digest of each input file.
    settings
        The settings of the detection.
    model
        The name, method and digest of the model.
    acquisition
        Sensor-specific metadata of the input.
    """

    sensor: str
    slicks: tuple[Slick, ...]
    observed_fraction: float
    reason: str | None = None
    warnings: tuple[str, ...] = ()
    time: datetime | None = None
    mask: UInt8Array = field(repr=False)
    chart: RasterLayers = field(repr=False)
    plan_view: RasterLayers | None = field(default=None, repr=False)
    cutout: UInt8Array | None = field(default=None, repr=False)
    inputs: tuple[InputFile, ...] = field(default=(), repr=False)
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    model: Mapping[str, Any] | None = field(default=None, repr=False)
    acquisition: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @property
    def verdict(self) -> Verdict:
        """The verdict: "oil" with slicks, else "cannot_assess" with a `reason`, else "clear"."""
        if self.slicks:
            return "oil"
        return "cannot_assess" if self.reason else "clear"

    @property
    def oil_area_m2(self) -> float | None:
        """The ground area of all slicks, or None if the verdict or any area is unknown."""
        if self.map_layers.georeference is None or self.verdict == "cannot_assess":
            return None
        total_m2 = _sum_areas_m2(self.slicks)
        return None if total_m2 is None else round_quantity(total_m2)

    @property
    def map_layers(self) -> RasterLayers:
        """The layers from which areas and maps are derived: `plan_view`, or else `chart`."""
        return self.plan_view or self.chart

    @property
    def last(self) -> Self:
        """The detection itself, so that callers can treat it as a `Series` of one window."""
        return self

    @property
    def is_georeferenced(self) -> bool:
        """Whether the geographic position is known, and not only the scale."""
        georeference = self.map_layers.georeference
        return bool(georeference and georeference.crs)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """The slicks as a GeoJSON feature collection."""
        features = [slick.__geo_interface__ for slick in self.slicks]
        return {"type": "FeatureCollection", "features": features}

    def get_summary(self) -> dict[str, Any]:
        """Return the verdict and the slicks, under their keys in `result.json`."""
        return {
            "sensor": self.sensor,
            "verdict": self.verdict,
            "reason": self.reason,
            "warnings": list(self.warnings),
            "oil_area_m2": self.oil_area_m2,
            "observed_fraction": round(self.observed_fraction, 4),
            "slicks": [slick.get_properties() for slick in self.slicks],
            "time": self.time,
        }

    def format_summary(self) -> str:
        """Describe the verdict in one line."""
        if self.verdict == "cannot_assess":
            return f"cannot assess: {self.reason}"
        coverage = f"{self.observed_fraction:.0%} observed"
        if self.verdict == "clear":
            return f"clear ({coverage})"
        noun = "slick" if len(self.slicks) == 1 else "slicks"
        return f"oil: {len(self.slicks)} {noun}, {format_total_area(self.slicks)} ({coverage})"


def format_total_area(slicks: Sequence[Slick]) -> str:
    """Format the total area of `slicks`, in pixels if any has no ground area."""
    total_m2 = _sum_areas_m2(slicks)
    if total_m2 is None:
        return f"{sum(slick.area_px for slick in slicks):,} px with no scale"
    # Some terminals and the font of the overview image have no superscript two.
    return format_area(total_m2, squared="2")


def _sum_areas_m2(slicks: Sequence[Slick]) -> float | None:
    """Return the total ground area, or None if any slick has none."""
    areas_m2 = [slick.area_m2 for slick in slicks if slick.area_m2 is not None]
    return sum(areas_m2, 0.0) if len(areas_m2) == len(slicks) else None


class _Size(NamedTuple):
    """The fields of a slick that require a scale."""

    area_m2: float | None = None
    length_m: float | None = None


class _Location(NamedTuple):
    """The fields of a slick that require a geographic position."""

    centroid: tuple[float, float] | None = None
    geometry: shapely.Geometry | None = None


def _measure_sizes(
    regions: Sequence[Region], outlines_px: AnyArray, georeference: Georeference | None
) -> list[_Size]:
    """Measure each region with the pixel scale at its centroid."""
    if georeference is None:
        return [_Size()] * len(regions)
    centroids_px = np.array([region.centroid_px for region in regions])
    jacobians_m = georeference.compute_pixel_scale_m(*centroids_px.T)
    pixel_areas_m2 = np.abs(np.linalg.det(jacobians_m)).tolist()

    hulls_px = shapely.convex_hull(outlines_px)
    vertices_px, region_indices = shapely.get_coordinates(hulls_px, return_index=True)
    vertices_m = np.einsum("nij,nj->ni", jacobians_m[region_indices], vertices_px)
    hulls_m = np.split(vertices_m, np.flatnonzero(np.diff(region_indices)) + 1)

    return [
        _Size(
            area_m2=round_quantity(region.area_px * pixel_area_m2),
            length_m=round_quantity(_compute_diameter(hull_m)),
        )
        for region, pixel_area_m2, hull_m in zip(regions, pixel_areas_m2, hulls_m, strict=True)
    ]


def _compute_diameter(points: Float64Array) -> float:
    """Return the largest distance between any two of the (n, 2) `points`."""
    x, y = points.T
    return float(np.hypot(x[:, None] - x, y[:, None] - y).max())


def _locate_regions(
    regions: Sequence[Region], outlines_px: AnyArray, georeference: Georeference | None
) -> list[_Location]:
    if georeference is None or not georeference.crs:
        return [_Location()] * len(regions)
    centroids_px = np.array([region.centroid_px for region in regions])
    centroids = georeference.to_lonlat(centroids_px).round(DEGREE_DECIMALS).tolist()
    geometries = project_to_lonlat(outlines_px, georeference)
    return [
        _Location((longitude, latitude), geometry)
        for (longitude, latitude), geometry in zip(centroids, geometries, strict=True)
    ]
