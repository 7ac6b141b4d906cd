"""Embedding of overview images and exports in the page, as data URLs."""

import io
import math
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path
from urllib.parse import quote

from slickscope.core.errors import add_error_context
from slickscope.core.io.images import open_image
from slickscope.incident.records import IMAGING_SENSORS, Incident, Observation
from slickscope.incident.text import replace_unprintable
from slickscope.report.archives import create_zip_archive
from slickscope.report.exports import ExportFormat

# These limits keep the page small enough to be sent by email.
MAX_IMAGE_COUNT = 6
MAX_IMAGE_SIZE_PX = (800, 1600)  # width, height
JPEG_QUALITY = 78
MAX_EMBEDDED_BYTES = 1_500_000  # for each export
# Coordinates compress about fivefold at best, so a larger export is not worth compressing.
MAX_COMPRESSION_RATIO = 6

OVERVIEW_FILE_NAME = "overview.png"
ZIP_MEDIA_TYPE = "application/zip"


@dataclass(frozen=True)
class OverviewImage:
    observation: Observation
    url: str


@dataclass(frozen=True, kw_only=True)
class Download:
    export_format: ExportFormat
    file_name: str
    url: str
    size_bytes: int

    @property
    def size_kb(self) -> int:
        return math.ceil(self.size_bytes / 1000)

    @property
    def is_embedded(self) -> bool:
        return self.url.startswith("data:")


def embed_overview_images(incident: Incident) -> list[OverviewImage]:
    return [
        OverviewImage(observation, _encode_thumbnail(observation.directory / OVERVIEW_FILE_NAME))
        for observation in islice(_rank_observations(incident), MAX_IMAGE_COUNT)
    ]


def build_download(export_format: ExportFormat, file_name: str, content: bytes) -> Download:
    """Embed an export, zipped if necessary. If it is still too large, link to `file_name`."""
    display_name = replace_unprintable(file_name)
    if len(content) <= MAX_EMBEDDED_BYTES:
        url = _encode_data_url(export_format.media_type, content)
        return Download(
            export_format=export_format, file_name=display_name, url=url, size_bytes=len(content)
        )
    is_compressed = export_format.media_type == ZIP_MEDIA_TYPE
    if not is_compressed and len(content) < MAX_COMPRESSION_RATIO * MAX_EMBEDDED_BYTES:
        archive = create_zip_archive({display_name: content})
        if len(archive) <= MAX_EMBEDDED_BYTES:
            return Download(
                export_format=export_format,
                file_name=f"{display_name}.zip",
                url=_encode_data_url(ZIP_MEDIA_TYPE, archive),
                size_bytes=len(archive),
            )
    url = "./" + quote(file_name, errors="surrogateescape")
    return Download(
        export_format=export_format, file_name=display_name, url=url, size_bytes=len(content)
    )


def _rank_observations(incident: Incident) -> Iterator[Observation]:
    """Yield one observation of each recording, alternating between the sensors.

    Observations with oil have the highest priority, and then the newest.
    """
    by_ascending_priority = sorted(incident.observations, key=lambda item: item.verdict == "oil")
    best_by_recording: dict[str, Observation] = {}
    for observation in reversed(by_ascending_priority):
        if (observation.directory / OVERVIEW_FILE_NAME).exists():
            best_by_recording.setdefault(observation.recording_name, observation)
    queues = [
        [observation for observation in best_by_recording.values() if observation.sensor == sensor]
        for sensor in IMAGING_SENSORS
    ]
    return filter(None, chain.from_iterable(zip_longest(*queues)))


def _encode_thumbnail(path: Path) -> str:
    with add_error_context(path):
        image = open_image(path).convert("RGB")
    image.thumbnail(MAX_IMAGE_SIZE_PX)
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=JPEG_QUALITY)
    return _encode_data_url("image/jpeg", buffer.getvalue())


def _encode_data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"
