import cv2
import numpy as np
import pytest
import rasterio
from label_builders import write_file
from photo_builders import encode_image, make_sea_image, make_spill_image
from PIL import Image

from slickscope import photo
from slickscope.core.errors import InputError

DNG_VERSION_TAG = 50706


def write_geotiff(path, pixels, nodata=None):
    """Write an RGB image with half-meter pixels, in UTM zone 31N."""
    rows, columns, band_count = pixels.shape
    with rasterio.open(
        path,
        "w",
        driver="GTiff",
        width=columns,
        height=rows,
        count=band_count,
        dtype=pixels.dtype,
        nodata=nodata,
        crs="EPSG:32631",
        transform=rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 6e6),
    ) as file:
        file.write(pixels.transpose(2, 0, 1))
    return path


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_geotiff_gives_area_position_and_nodata(tmp_path, detector, dtype):
    pixels, mask = make_spill_image()
    pixels = pixels.astype(dtype).clip(1) * (np.iinfo(dtype).max // 255)
    pixels[:, :30] = 0

    detection = photo.detect(write_geotiff(tmp_path / "a.tif", pixels, nodata=0), model=detector)

    assert detection.oil_area_m2 == pytest.approx(mask.sum() / 4, rel=0.02)
    assert detection.slicks[0].centroid[0] == pytest.approx(3.001, abs=0.001)
    assert (detection.mask[:, :30] == 128).all()


def test_12_bit_geotiff_with_hot_pixel_and_undeclared_border(tmp_path, detector):
    pixels = (make_sea_image() * (4095 / 255)).round().astype(np.uint16)
    pixels[100, 100] = 65535
    pixels[:, :30] = 0
    path = write_geotiff(tmp_path / "a.tif", pixels)

    assert np.array_equal(photo.read(path).pixels[:90, 30:], make_sea_image()[:90, 30:])
    assert photo.detect(path, model=detector).observed_fraction == pytest.approx(290 / 320)


@pytest.mark.parametrize("mode", ["CMYK", "P", "RGBA", "I;16"])
def test_pixel_modes_convert_to_rgb(tmp_path, mode):
    grayscale = make_spill_image()[0][..., 0]
    if mode == "I;16":
        image = Image.fromarray(grayscale * np.uint16(257))
    else:
        image = Image.fromarray(grayscale).convert(mode)
    image.save(tmp_path / "a.tif")

    result = photo.read(tmp_path / "a.tif")

    assert result.alpha is None
    assert np.array_equal(result.pixels, np.dstack([grayscale] * 3))
    assert np.array_equal(photo.Photo.from_image(image).pixels, result.pixels)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(encode_image("eps"), "Export", id="postscript"),
        pytest.param(b"", "empty", id="empty"),
        pytest.param(b"\0\0\0\x18ftypheic" + bytes(50), "HEIC", id="heic"),
        pytest.param(
            encode_image("tiff", tiffinfo={DNG_VERSION_TAG: b"\1\4\0\0"}), "raw", id="dng"
        ),
    ],
)
def test_unsupported_format_is_identified(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"a\.jpg: .*{cause}"):
        photo.read(write_file(tmp_path / "a.jpg", content))


def test_real_photos_in_unusual_encodings(shared_directory):
    directory = shared_directory / "data/photo/oddities"
    upright, *rotated = (photo.read(path).pixels for path in sorted(directory.glob("exif/*.jpg")))
    assert len(rotated) == 4
    assert all(cv2.absdiff(upright, pixels).mean() < 5 for pixels in rotated)

    for name in ("webp_named_jpg/NAFTA-844.jpg", "pillow/pil_sample_cmyk.jpg"):
        expected = cv2.imread(str(directory / name), cv2.IMREAD_COLOR_RGB)
        assert cv2.absdiff(photo.read(directory / name).pixels, expected).max() <= 2

    palette_alpha = photo.read(directory / "pillow/pil123p.png").alpha
    rgba_alpha = photo.read(directory / "pillow/pil123rgba.png").alpha
    assert cv2.absdiff(palette_alpha, rgba_alpha).mean() < 5
