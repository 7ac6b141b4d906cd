import numpy as np
from photo_builders import make_ring_mask, make_smooth_spill

from slickscope.photo.structures.image_record import Scene
from slickscope.photo.synthesis.cutouts import LABEL_ALPHA_THRESHOLD, extract_cutout


def extract_alpha(mask, *, feather):
    scene = Scene(make_smooth_spill(), mask.astype(np.uint8))
    return extract_cutout(scene, feather=feather).rgba[..., 3]


def measure_straight_top_edge_px(alpha):
    """Return the largest number of columns whose first labelled pixel is in the same row."""
    oil_mask = alpha >= LABEL_ALPHA_THRESHOLD
    first_rows = oil_mask.argmax(axis=0)[oil_mask.any(axis=0)]
    return np.bincount(first_rows).max()


def test_feathering_makes_truncated_edge_irregular():
    mask = np.zeros((240, 320), bool)
    mask[:150, 60:260] = True
    assert measure_straight_top_edge_px(extract_alpha(mask, feather=False)) == 200
    assert measure_straight_top_edge_px(extract_alpha(mask, feather=True)) < 70


def test_feathering_preserves_labelled_area():
    hard_alpha = extract_alpha(make_ring_mask(), feather=False)
    soft_alpha = extract_alpha(make_ring_mask(), feather=True)
    assert np.count_nonzero(soft_alpha >= LABEL_ALPHA_THRESHOLD) == np.count_nonzero(hard_alpha)
    assert len(np.unique(soft_alpha)) > 10
