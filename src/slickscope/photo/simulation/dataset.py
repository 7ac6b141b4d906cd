"""Writes simulated drone photos with labels, DJI tags and true areas, and oil-free backgrounds."""

from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

from slickscope.core.execution.progress import ProgressCallback
from slickscope.core.simulation import SceneSpec, simulate_scenes, write_simulated_dataset
from slickscope.photo.io.label_writers import write_data_yaml, write_labels
from slickscope.photo.settings import SimulateSettings
from slickscope.photo.simulation.renderer import CLASS_NAMES, RenderedPhoto, render_random_photo
from slickscope.photo.structures.photo import JPEG_QUALITY, SENSOR

START_TIME = datetime(2026, 6, 1, 10, tzinfo=UTC)
MAX_SLICK_COUNT = 2
XMP_TEMPLATE = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" {attributes}/>'
    "</rdf:RDF></x:xmpmeta>"
)


def write_dataset(
    output_directory: Path,
    settings: SimulateSettings,
    progress: ProgressCallback,
    *,
    overwrite: bool,
) -> list[dict[str, Any]]:
    """Write a labelled dataset with backgrounds in `seas/`, and return its ground truth."""

    def write_content(directory: Path) -> dict[str, Any]:
        for subdirectory in ("images", "labels", "masks", "seas"):
            (directory / subdirectory).mkdir()
        write_data_yaml(directory, CLASS_NAMES, {"train": "images"})
        write_scene = partial(_write_scene, directory, settings)
        scene_count = settings.count + settings.seas
        scenes = simulate_scenes(write_scene, scene_count, settings.seed, progress)
        return {"scenes": scenes[: settings.count]}

    ground_truth = write_simulated_dataset(
        output_directory, write_content, SENSOR, settings.serialize(), overwrite=overwrite
    )
    return list(ground_truth["scenes"])


def _write_scene(directory: Path, settings: SimulateSettings, spec: SceneSpec) -> dict[str, Any]:
    is_labelled = spec.index < settings.count  # the remaining scenes are backgrounds
    slick_count = 0
    if is_labelled and spec.has_oil:
        slick_count = int(spec.rng.integers(1, MAX_SLICK_COUNT + 1))
    photo = render_random_photo(spec.rng, settings.size, slick_count)
    path = directory / ("images" if is_labelled else "seas") / f"{spec.name}.jpg"
    write_rendered_photo(path, photo, START_TIME + timedelta(minutes=spec.index))
    if is_labelled:
        write_labels(directory, spec.name, photo.class_map, len(CLASS_NAMES))
    return {"oil": bool(photo.class_map.any()), "oil_area_m2": photo.oil_area_m2}


def write_rendered_photo(path: Path, photo: RenderedPhoto, time: datetime) -> None:
    """Write a JPEG with the tags of a DJI drone, from which `read` recovers the camera."""
    camera = photo.camera
    assert camera.position
    exif = Image.Exif()
    exif[Base.ImageDescription] = "Simulated by Slickscope"
    exif.get_ifd(IFD.Exif).update(
        {Base.DateTimeOriginal: f"{time:%Y:%m:%d %H:%M:%S}", Base.OffsetTimeOriginal: "+00:00"}
    )
    tags = {
        "GpsLatitude": camera.position[0],
        "GpsLongitude": camera.position[1],
        "RelativeAltitude": camera.altitude_m,
        "GimbalPitchDegree": camera.pitch_deg,
        "GimbalYawDegree": camera.yaw_deg,
        "GimbalRollDegree": camera.roll_deg,
        "CalibratedFocalLength": camera.focal_px,
        "CalibratedOpticalCenterX": camera.centre_px[0],
        "CalibratedOpticalCenterY": camera.centre_px[1],
    }
    attributes = " ".join(f'drone-dji:{name}="{value}"' for name, value in tags.items())
    xmp = XMP_TEMPLATE.format(attributes=attributes).encode()
    Image.fromarray(photo.pixels).save(path, quality=JPEG_QUALITY, exif=exif, xmp=xmp)
