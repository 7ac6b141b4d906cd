import cv2
import numpy as np
import pytest

from slickscope.segmentation.inference.tiling import predict_blended_tiles, predict_cropped_tiles


def apply_box_filter(image):
    """Stand in for a network whose receptive field has a radius of 3 pixels."""
    return cv2.blur(image, (7, 7))


@pytest.mark.parametrize("tile_px", [7, 16, 64, 200])
def test_cropped_tiles_equal_untiled_result_if_margin_covers_receptive_field(rng, tile_px):
    image = rng.integers(256, size=(70, 93), dtype=np.uint8)
    scores = predict_cropped_tiles(apply_box_filter, image, tile_px=tile_px, margin_px=3)
    assert np.array_equal(scores, apply_box_filter(image))


@pytest.mark.parametrize("grid_shape", [(1, 1), (2, 3), (4, 1)])
def test_blended_tiles_reproduce_per_pixel_prediction(rng, grid_shape):
    image = rng.integers(256, size=(50, 81, 2), dtype=np.uint8)
    tile_shapes = []

    def predict(tile):
        tile_shapes.append(tile.shape)
        return tile.transpose(2, 0, 1).astype(np.float32, order="C")

    scores = predict_blended_tiles(
        predict, image, grid_shape=grid_shape, overlap=1 / 3, output_shape=(2, 50, 81)
    )
    assert len(tile_shapes) == grid_shape[0] * grid_shape[1]
    np.testing.assert_allclose(scores, image.transpose(2, 0, 1), rtol=1e-5)


def test_blended_tiles_interpolate_across_overlap():
    tile_scores = iter([0, 1])

    def predict(tile):
        return np.full((1, 2, 2), next(tile_scores), np.float32)

    image = np.zeros((40, 300), np.uint8)
    scores = predict_blended_tiles(
        predict, image, grid_shape=(1, 2), overlap=0.5, output_shape=(1, 4, 90)
    )
    profile = scores[0, 0]
    assert profile[:29] == pytest.approx(0)
    assert profile[61:] == pytest.approx(1)
    assert np.abs(np.diff(profile)).max() < 0.05
