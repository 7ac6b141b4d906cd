import cv2
import numpy as np
import pytest
from photo_builders import (
    make_ring_mask,
    make_sea_image,
    make_spill_image,
    write_dataset,
)

from slickscope import photo


def make_watermarked_pair(seed):
    pixels = make_sea_image(seed)
    cv2.putText(pixels, "STOCK PHOTO", (20, 130), cv2.FONT_HERSHEY_SIMPLEX, 1.4, (255,) * 3, 2)
    return pixels, make_ring_mask()


def crop_and_flip(image):
    return np.flipud(image[30:220, 60:300])


def resize_to_square(image):
    return cv2.resize(image, (256, 256), interpolation=cv2.INTER_NEAREST)


@pytest.mark.parametrize("transform", [np.fliplr, np.rot90, crop_and_flip, resize_to_square])
def test_transformed_copy_is_duplicate_and_common_watermark_is_not(tmp_path, transform):
    pixels, mask = (
        np.ascontiguousarray(transform(array.astype(np.uint8))) for array in make_spill_image()
    )
    retouched_pixels = cv2.convertScaleAbs(pixels, alpha=0.8, beta=20)
    write_dataset(
        tmp_path, [make_spill_image(), make_watermarked_pair(1), make_watermarked_pair(2)], "train"
    )
    write_dataset(tmp_path, [(retouched_pixels, mask), make_watermarked_pair(3)], "val")

    summary = photo.audit(tmp_path).summary

    assert summary["duplicates"] == [
        [
            {"image": "images/train/0.png", "split": "train"},
            {"image": "images/val/0.png", "split": "val"},
        ]
    ]
    assert summary["copies_of_training_photos"] == {"val": 1}
