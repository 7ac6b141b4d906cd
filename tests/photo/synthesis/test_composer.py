import numpy as np
import pytest
from photo_builders import (
    MAGENTA,
    SKY_COLOR,
    YELLOW,
    compute_iou,
    make_cutout,
    make_sea_image,
    make_spill_image,
    save_image,
    select_color,
    write_dataset,
)

HORIZON_FRACTION = 0.35  # of the `backgrounds` fixture


def stack_images(images):
    """Return all the pixels and all the class maps of a dataset, as two arrays."""
    pixels, class_maps = zip(*images, strict=True)
    assert len(pixels) == len(images)
    return np.stack(pixels), np.stack(class_maps)


def count_oil_pixels_in_sky(images):
    pixel_count = 0
    for index in range(len(images)):
        image = images.render_image(index)
        _, top, _, height = image.metadata["view"]
        horizon_row = max(int((HORIZON_FRACTION - top) / height * len(image.class_map)), 0)
        pixel_count += np.count_nonzero(image.class_map[:horizon_row])
    return pixel_count


@pytest.mark.parametrize(
    "settings", [{"waves": "no", "recolour": "no", "fade": "no"}, {"stirred": "yes"}]
)
def test_labels_match_pixels_in_default_method(make_synthetic_set, settings):
    images = make_synthetic_set(backgrounds=[make_sea_image(1)], clean="no", **settings)
    pixels, class_maps = stack_images(images)
    assert compute_iou(select_color(pixels, MAGENTA), class_maps > 0) > 0.97


def test_labels_match_pixels_after_random_crop(make_synthetic_set, unaugmented_paper_settings):
    images = make_synthetic_set(
        backgrounds=[make_sea_image(1)],
        crop_width="200,300",
        crop_height=200,
        spills=3,
        **unaugmented_paper_settings,
    )
    pixels, class_maps = stack_images(images)
    assert compute_iou(select_color(pixels, MAGENTA), class_maps > 0) > 0.97


def test_topmost_cutout_sets_label(tmp_path, make_synthetic_set, unaugmented_paper_settings):
    for class_name, color in (("sheen", MAGENTA), ("rainbow", YELLOW)):
        rgba = make_cutout(color=color)
        rgba[rgba[..., 3] == 0] = 0
        save_image(tmp_path / class_name / "a.png", rgba)

    images = make_synthetic_set(
        tmp_path, [make_sea_image(1)], spills=4, scale=0.8, crop="no", **unaugmented_paper_settings
    )

    pixels, class_maps = stack_images(images)
    assert images.classes == ("rainbow", "sheen")
    assert compute_iou(select_color(pixels, YELLOW), class_maps == 1) > 0.97
    assert compute_iou(select_color(pixels, MAGENTA), class_maps == 2) > 0.97


def test_classes_within_one_photo_stay_separate(tmp_path, make_synthetic_set):
    source_pixels, mask = make_spill_image()
    left_mask = mask & (np.arange(320) < 140)
    source_pixels[left_mask] = YELLOW
    write_dataset(tmp_path, [(source_pixels, np.where(left_mask, 2, mask).astype(np.uint8))])

    images = make_synthetic_set(tmp_path, [make_sea_image(1)], waves=0, recolour=0, fade=0)

    pixels, class_maps = stack_images(images)
    assert compute_iou(select_color(pixels, YELLOW), class_maps == 2) > 0.95


def test_only_default_method_keeps_oil_below_horizon(make_synthetic_set):
    assert count_oil_pixels_in_sky(make_synthetic_set(count=40)) == 0
    assert count_oil_pixels_in_sky(make_synthetic_set(count=40, method="paper", crop="no")) > 1000


def test_hard_negatives_change_only_water_and_have_no_label(make_synthetic_set):
    pixels, class_maps = stack_images(make_synthetic_set(clean="yes", recolour="no", decoys="yes"))
    baseline_pixels, _ = stack_images(make_synthetic_set(clean="yes", recolour="no", decoys="no"))

    assert not class_maps.any()
    assert np.count_nonzero((pixels != baseline_pixels).any(axis=(1, 2, 3))) > 12
    assert np.array_equal(
        (pixels == SKY_COLOR).all(axis=-1), (baseline_pixels == SKY_COLOR).all(axis=-1)
    )


def test_constants_are_applied_and_ranges_are_sampled(make_synthetic_set):
    images = make_synthetic_set(
        method="paper", x=30, y=50, rotation=0, scale=0.5, crop="no", blur="2,4"
    )
    sigmas_px = []
    for index in range(len(images)):
        image = images.render_image(index)
        rows, columns = np.nonzero(image.class_map)
        assert (columns.min(), rows.min(), columns.max()) == pytest.approx((30, 50, 189), abs=1)
        sigmas_px.append(image.metadata["blur"])
    assert 2 <= min(sigmas_px) < 2.7
    assert 3.3 < max(sigmas_px) <= 4
