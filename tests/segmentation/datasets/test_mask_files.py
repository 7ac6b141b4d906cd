import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from label_builders import OIL, SHAPE, read_oil_mask, write_file
from PIL import Image

from slickscope.segmentation.datasets.class_masks import UNLABELLED
from slickscope.segmentation.datasets.discovery import compose_target_mask
from slickscope.segmentation.datasets.mask_files import parse_mask

MASK_ENCODINGS = {
    "one_bit": OIL,
    "class_numbers": OIL.astype(np.uint8),
    "eight_bit": OIL * np.uint8(255),
    "sixteen_bit": OIL * np.uint16(65535),
    "red_on_black": OIL[..., None] * np.uint8([200, 0, 0]),
    "white_on_transparent": OIL[..., None] * np.uint8([255, 255, 255, 255]),
    "black_on_transparent": OIL[..., None] * np.uint8([0, 0, 0, 255]),
    "noisy_background": np.where(OIL, 250, np.arange(60)).astype(np.uint8),
}


@pytest.mark.parametrize("pixels", MASK_ENCODINGS.values(), ids=MASK_ENCODINGS)
def test_mask_encodings_produce_same_oil_mask(tmp_path, pixels):
    write_file(tmp_path / "Images/a b.jpg", np.zeros(SHAPE, np.uint8))
    write_file(tmp_path / "masks/a b.png", pixels)
    assert np.array_equal(read_oil_mask(tmp_path), OIL)


def test_parse_mask_reads_mid_gray_as_unobserved():
    class_masks = parse_mask(Image.fromarray(np.uint8([[0, 128, 255]])), (1, 3))
    assert compose_target_mask(class_masks, {"oil"}, (1, 3)).tolist() == [[0, 128, 255]]


def test_parse_mask_keeps_255_as_separate_class_among_class_numbers():
    class_masks = parse_mask(Image.fromarray(np.uint8([[0, 1, 255]])), (1, 3))
    assert set(class_masks) == {"1", "255"}


@pytest.mark.parametrize(("oil_value", "dtype"), [(255, "uint8"), (100, "uint8"), (1, "float32")])
def test_parse_mask_thresholds_antialiased_edges(oil_value, dtype):
    supersampled = np.zeros((80, 120), np.float32)
    supersampled[21:41, 31:91] = oil_value
    antialiased = supersampled.reshape(40, 2, 60, 2).mean(axis=(1, 3))
    if dtype == "uint8":
        antialiased = antialiased.round().astype(dtype)
    class_masks = parse_mask(Image.fromarray(antialiased), SHAPE)
    assert list(class_masks) == ["oil"]
    assert np.count_nonzero(class_masks["oil"]) == pytest.approx(np.count_nonzero(OIL), rel=0.15)


def test_parse_mask_reads_first_palette_entry_as_background_if_none_is_black():
    palette_indices = OIL.astype(np.uint8)
    palette_indices[:5, 50:] = 255
    palette = np.zeros((256, 3), np.uint8)
    palette[0] = 0, 90, 255
    palette[1] = 255, 0, 0
    palette[255] = 224, 224, 192  # Pascal VOC's void color
    image = Image.fromarray(palette_indices)
    image.putpalette(palette.tobytes())

    class_masks = parse_mask(image, SHAPE)
    assert set(class_masks) == {"#ff0000", UNLABELLED}
    assert np.array_equal(class_masks["#ff0000"], OIL)


@given(
    st.sampled_from(["1", "L", "P", "LA", "RGB", "RGBA", "CMYK", "I;16", "I", "F"]),
    st.lists(st.binary(min_size=4, max_size=4), min_size=1, max_size=12),
)
def test_parse_mask_returns_disjoint_masks_for_any_image(mode, pixel_bytes):
    image = Image.frombytes(mode, (4, 3), b"".join(pixel_bytes * 12))
    masks = list(parse_mask(image, (3, 4)).values())
    assert np.all(np.count_nonzero(masks, axis=0) <= 1)
