"""Builders of detections and result directories with known slicks, and readers of reports."""

import csv
import json
import re
from datetime import UTC, datetime, timedelta
from html import unescape

import numpy as np

from slickscope.core.detection import Detection, RasterLayers, Slick
from slickscope.core.geo.georeference import Georeference
from slickscope.core.io.results import write
from slickscope.core.masks import compose_mask
from slickscope.core.regions import find_regions

# Latitude and longitude.
NORTH_SEA = (56.5, 3.2)
ANTIMERIDIAN = (-17.0, 180.0)
ARCTIC_ANTIMERIDIAN = (84.0, -179.999)
NEAR_NORTH_POLE = (89.98, 40.0)

START_TIME = datetime(2026, 6, 1, 12, tzinfo=UTC)
SCENE_SIZE_PX = 100
PIXEL_M = 10
OIL_SCORE = 200
WATER_INTENSITY = 220

# The offset of each pixel's center from the scene's center.
_AXIS_M = (np.arange(SCENE_SIZE_PX) + 0.5 - SCENE_SIZE_PX / 2) * PIXEL_M
EAST_M, NORTH_M = np.meshgrid(_AXIS_M, -_AXIS_M)


def make_square_mask(east_m=0, north_m=0, side_m=200):
    return np.maximum(abs(EAST_M - east_m), abs(NORTH_M - north_m)) < side_m / 2


def make_detection(
    oil_mask=None,
    *,
    sensor="radar",
    position=NORTH_SEA,
    pixel_m=PIXEL_M,
    minutes=0,
    observed_mask=None,
    class_name="oil",
    **detection_fields,
):
    """Return the detection of a 1 km square scene, `minutes` after `START_TIME`.

    With `position=None` it has no georeference and no scale, and with `minutes=None` no time.
    """
    if oil_mask is None:
        oil_mask = np.zeros((SCENE_SIZE_PX, SCENE_SIZE_PX), bool)
    center_px = (SCENE_SIZE_PX / 2, SCENE_SIZE_PX / 2)
    georeference = Georeference.from_position(position, center_px, pixel_m) if position else None
    time = None if minutes is None else START_TIME + timedelta(minutes=minutes)
    score = np.where(oil_mask, OIL_SCORE, 0).astype(np.uint8)
    mask = compose_mask(oil_mask, observed_mask)
    layers = RasterLayers(WATER_INTENSITY - score, mask, score, georeference)
    regions = find_regions(oil_mask)
    return Detection(
        sensor=sensor,
        slicks=Slick.from_regions(regions, layers, time, lambda *_: {"kind": class_name}),
        observed_fraction=1.0 if observed_mask is None else float(observed_mask.mean()),
        time=time,
        mask=mask,
        chart=layers,
        **detection_fields,
    )


def write_detection(directory, oil_mask=None, **detection_arguments):
    """Write the result of `make_detection` and return its directory."""
    write(make_detection(oil_mask, **detection_arguments), directory)
    return directory


def write_findings(directory, target, *findings):
    """Write a fluorescence result. Each finding is a tuple of sample, verdict and candidate."""
    entries = []
    for number, (sample, verdict, candidate) in enumerate(findings, start=1):
        entry = {
            "measurement": f"m{number}",
            "sample": sample,
            "verdict": verdict,
            "reason": "test reason",
        }
        if target == "class":
            entry |= {"label": candidate, "confidence": 0.95}
        else:
            entry |= {"suspects": [{"sample": candidate, "false_match_rate": 0.004}]}
        entries.append(entry)
    manifest = {
        "format": 1,
        "sensor": "fluorescence",
        "names": target,
        "identifications" if target == "class" else "matches": entries,
        "settings": {},
        "version": "0",
    }
    directory.mkdir(parents=True)
    (directory / "result.json").write_text(json.dumps(manifest))


def update_manifest(directory, **changes):
    """Replace top-level keys of a result's `result.json`."""
    path = directory / "result.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def read_page_text(page_path):
    """Return the visible text of an HTML page, with normalized whitespace."""
    html = re.sub(r"<style>.*?</style>", "", page_path.read_text("utf-8"), flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def read_csv_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
