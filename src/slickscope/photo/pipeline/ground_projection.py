"""Projects a drone photo onto the water: outlines in meters, and a north-up plan view."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import contourpy
import cv2
import numpy as np
import shapely
import shapely.affinity
from affine import Affine

from slickscope.core.arrays import BoolArray, Float32Array, UInt8Array
from slickscope.core.detection import RasterLayers
from slickscope.core.formatting import round_quantity
from slickscope.core.geo.geometry import project_to_lonlat
from slickscope.core.geo.georeference import Georeference
from slickscope.core.masks import NOT_OBSERVED
from slickscope.photo.structures.camera import MIN_DEPRESSION_DEG, Camera

CONTOUR_GRID_SIDE = 65  # nodes per axis at which the depression angle is computed
MAX_PLAN_SIDE_PX = 1280
MAX_NADIR_PITCH_DEG = -85.0  # at or below this pitch, one affine transform fits the entire photo
FULL_COVERAGE_FRACTION = 0.9999
CONTAINMENT_TOLERANCE_PX = 0.01
SEGMENTS_PER_SIDE = 50  # outlines are densified, because lens distortion bends straight lines
MAX_REMAP_COORDINATE_PX = 30_000  # `cv2.remap` uses 16-bit coordinates
SUBPIXEL_BITS = 4
COORDINATE_DECIMALS = 7


@dataclass(frozen=True, eq=False)
class GroundProjection:
    """The projection by `camera` of an image of `shape` (rows, columns)."""

    camera: Camera
    shape: tuple[int, int]

    @cached_property
    def measurable_region_px(self) -> shapely.Geometry:
        """The part of the image that is at least `MIN_DEPRESSION_DEG` below the horizon."""
        return self._trace_region_below(MIN_DEPRESSION_DEG)

    def compute_sea_mask(self) -> BoolArray | None:
        """Return the pixels below the horizon, or None if all are."""
        region_px = self._trace_region_below(0)
        if region_px.area > FULL_COVERAGE_FRACTION * np.prod(self.shape):
            return None
        return _rasterize_region(region_px, self.shape)

    def measure_outline(self, outline_px: shapely.Geometry) -> dict[str, Any]:
        """Return the ground fields of a `PhotoSlick`.

        A slick that extends beyond the measurable region gets only a lower bound of its area.
        """
        region_px = self.measurable_region_px
        is_measurable = region_px.buffer(CONTAINMENT_TOLERANCE_PX).contains(outline_px)
        if not is_measurable:
            outline_px = shapely.make_valid(outline_px) & region_px
        if not outline_px.area:
            return {}
        polygons = [part for part in shapely.get_parts(outline_px) if part.area]
        outline_m = self._project_geometry(shapely.MultiPolygon(polygons))
        fields: dict[str, Any] = {}
        if is_measurable:
            fields["area_m2"] = round_quantity(outline_m.area)
            fields["length_m"] = round_quantity(_compute_diameter(outline_m))
        else:
            fields["least_area_m2"] = round_quantity(outline_m.area)
        if self.camera.position:
            local_frame = self._create_georeference(Affine.identity())
            centroid = local_frame.to_lonlat(shapely.get_coordinates(outline_m.centroid))[0]
            fields["centroid"] = tuple(centroid.round(COORDINATE_DECIMALS).tolist())
            fields["geometry"] = project_to_lonlat(outline_m, local_frame)
        return fields

    def compute_nadir_georeference(self) -> Georeference | None:
        """Return the georeference of the photo itself, or None if the view is oblique."""
        if self.camera.pitch_deg > MAX_NADIR_PITCH_DEG:
            return None
        center_px = np.array(self.camera.centre_px)
        points_m = self.camera.project_to_ground(center_px + np.array([(0, 0), (1, 0), (0, 1)]))
        jacobian = (points_m[1:] - points_m[0]).T
        matrix = np.column_stack([jacobian, points_m[0] - jacobian @ center_px])
        return self._create_georeference(Affine(*matrix.ravel().tolist()))

    def render_plan_view(self, mask: UInt8Array, scores: UInt8Array) -> RasterLayers | None:
        """Resample the measurable region to a north-up raster. Return None if it is empty."""
        if not self.measurable_region_px.area:
            return None
        footprint_m = self._project_geometry(self.measurable_region_px)
        west, south, east, north = footprint_m.bounds
        cell_m = max(east - west, north - south) / min(MAX_PLAN_SIDE_PX, max(self.shape))
        width = max(round((east - west) / cell_m), 2)
        height = max(round((north - south) / cell_m), 2)
        pixel_to_ground = Affine.translation(west, north) @ Affine.scale(cell_m, -cell_m)

        coordinate_map = self._compute_coordinate_map(pixel_to_ground, (height, width))
        plan_mask = _sample_nearest(mask, coordinate_map)
        plan_scores = _sample_nearest(scores, coordinate_map)
        footprint_px = shapely.affinity.affine_transform(
            footprint_m, (~pixel_to_ground).to_shapely()
        )
        is_outside = ~_rasterize_region(footprint_px, plan_mask.shape)
        plan_mask[is_outside] = NOT_OBSERVED
        plan_scores[is_outside] = 0
        nadir_px = (-west / cell_m, north / cell_m)
        georeference = Georeference.from_position(self.camera.position, nadir_px, cell_m)
        return RasterLayers(plan_scores, plan_mask, plan_scores, georeference)

    def _compute_coordinate_map(
        self, pixel_to_ground: Affine, shape: tuple[int, int]
    ) -> Float32Array:
        """Return the photo coordinates of each pixel of a north-up raster, for `cv2.remap`."""
        # The transform has no rotation, so each axis is independent of the other.
        east_m = [(pixel_to_ground @ (column + 0.5, 0))[0] for column in range(shape[1])]
        north_m = [(pixel_to_ground @ (0, row + 0.5))[1] for row in range(shape[0])]
        points_m = np.stack(np.meshgrid(east_m, north_m), axis=-1).reshape(-1, 2)
        indices = (self.camera.project_to_image(points_m) - 0.5).clip(-1, MAX_REMAP_COORDINATE_PX)
        return indices.astype(np.float32).reshape(*shape, 2)

    def _create_georeference(self, transform: Affine) -> Georeference:
        """Combine `transform` with the projection whose origin is the camera's nadir."""
        return Georeference(
            transform, Georeference.from_position(self.camera.position, (0, 0), 1).crs
        )

    def _project_geometry(self, geometry_px: shapely.Geometry) -> shapely.Geometry:
        densified = shapely.segmentize(geometry_px, max(self.shape) / SEGMENTS_PER_SIDE)
        return shapely.transform(densified, self.camera.project_to_ground)

    def _trace_region_below(self, depression_deg: float) -> shapely.Geometry:
        rows, columns = self.shape
        x, y = np.meshgrid(
            np.linspace(0, columns, CONTOUR_GRID_SIDE), np.linspace(0, rows, CONTOUR_GRID_SIDE)
        )
        rays = self.camera.compute_rays(np.column_stack([x.ravel(), y.ravel()]))
        depression_sines = -rays[:, 2].reshape(x.shape)
        contours = contourpy.contour_generator(x, y, depression_sines, fill_type="OuterCode")
        rings = contours.filled(float(np.sin(np.radians(depression_deg))), 2)[0]
        return shapely.union_all([shapely.make_valid(shapely.Polygon(ring)) for ring in rings])


def _compute_diameter(geometry: shapely.Geometry) -> float:
    """Return the largest distance between two points of `geometry`."""
    vertices = shapely.get_coordinates(geometry.convex_hull) @ (1, 1j)  # as complex numbers
    return float(np.abs(vertices[:, None] - vertices).max())


def _sample_nearest(image: UInt8Array, coordinate_map: Float32Array) -> UInt8Array:
    sampled: UInt8Array = cv2.remap(
        image, coordinate_map, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    )
    return sampled


def _rasterize_region(region_px: shapely.Geometry, shape: tuple[int, ...]) -> BoolArray:
    mask = np.zeros(shape, np.uint8)
    for polygon in shapely.get_parts(region_px):
        vertices = (shapely.get_coordinates(polygon) - 0.5) * 2**SUBPIXEL_BITS
        cv2.fillPoly(mask, [vertices.round().astype(np.int32)], 1, shift=SUBPIXEL_BITS)
    return mask.view(bool)
