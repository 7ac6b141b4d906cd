from functools import partial

import numpy as np
import pytest
import rasterio
from affine import Affine
from PIL import Image

from slickscope import photo, radar
from slickscope.core.errors import InputError
from slickscope.core.io.images import open_image, open_undecoded_image
from slickscope.core.limits import IMAGE_PIXELS

SIZE = (90, 60)
BLUE_IMAGE = Image.new("RGB", SIZE, (0, 0, 128))
BLACK_IMAGE = Image.new("RGB", SIZE)


def make_pgm_header(width, height):
    return f"P5 {width} {height} 255\n".encode()


@pytest.mark.parametrize("big_tiff", [False, True])
@pytest.mark.parametrize("page_size", [SIZE, (30, 40), (180, 120)])
@pytest.mark.parametrize("mode", ["RGB", "F"])
def test_readers_reject_multipage_tiff(tmp_path, page_size, big_tiff, mode):
    path = tmp_path / "a.tif"
    thumbnail = BLUE_IMAGE.resize((15, 10))
    second_page = BLACK_IMAGE.resize(page_size)
    BLUE_IMAGE.convert(mode).save(
        path, save_all=True, append_images=[thumbnail, second_page], big_tiff=big_tiff
    )
    for read_file in (photo.read, radar.read, partial(radar.read, geometry="map")):
        with pytest.raises(InputError, match=r"a\.tif: .*pages"):
            read_file(path)


@pytest.mark.parametrize(
    ("name", "image_format", "size"), [("a.tif", "TIFF", (16, 11)), ("a.jpg", "MPO", SIZE)]
)
def test_thumbnail_or_second_mpo_frame_is_ignored(tmp_path, name, image_format, size):
    path = tmp_path / name
    BLUE_IMAGE.save(path, image_format, save_all=True, append_images=[BLACK_IMAGE.resize(size)])
    assert photo.read(path).pixels[59, 89, 2] == pytest.approx(128, abs=3)


def test_tiff_overviews_and_masks_are_not_pages(tmp_path):
    path = tmp_path / "a.tif"
    transform = Affine.scale(5, -5)
    with rasterio.open(path, "w", "GTiff", *SIZE, 1, dtype="uint8", transform=transform) as dataset:
        dataset.write(np.full((1, 60, 90), 7, np.uint8))
        dataset.write_mask(np.ones((60, 90), bool))
        dataset.build_overviews([2, 4])
    assert open_image(path).getpixel((89, 59)) == 7
    detection = radar.detect(radar.read(path, geometry="map"))
    assert detection.mask.shape == (60, 90)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("image_format", ["BMP", "GIF", "JPEG", "PNG", "TIFF", "WEBP"])
def test_open_image_ignores_and_preserves_pillow_limit(tmp_path, monkeypatch, image_format):
    path = tmp_path / "image"
    BLUE_IMAGE.save(path, image_format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert open_image(path).size == SIZE
    assert Image.MAX_IMAGE_PIXELS == 10


@pytest.mark.filterwarnings("error")
def test_image_at_pixel_limit_opens_without_warning():
    with open_undecoded_image(make_pgm_header(15_000, 12_000)) as image:
        assert image.width * image.height == IMAGE_PIXELS.maximum


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("height", [12_001, 100_000])
def test_open_image_rejects_image_above_pixel_limit(height):
    with pytest.raises(InputError, match="limit"):
        open_image(make_pgm_header(15_000, height))
