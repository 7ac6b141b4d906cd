import numpy as np
import pytest
from photo_builders import MAGENTA, make_cutout, make_sea_image, write_dataset

from slickscope import photo
from slickscope.core.errors import InputError

SQUARE = np.s_[40:140, 40:140]  # 10,000 px
WIDE_RECTANGLE = np.s_[40:140, 40:176]  # 13,600 px, with an IoU of 0.735 with SQUARE
EMPTY = np.s_[:0]


def make_pair(predicted_window, target_window):
    pixels = make_sea_image()
    pixels[predicted_window] = MAGENTA
    mask = np.zeros(pixels.shape[:2], bool)
    mask[target_window] = True
    return pixels, mask


OIL_PAIRS = [make_pair(SQUARE, SQUARE), make_pair(SQUARE, WIDE_RECTANGLE), make_pair(EMPTY, SQUARE)]
OIL_FREE_PAIRS = [
    make_pair(np.s_[:20, :100], EMPTY),  # 2.6% of the photo, which is a false alarm
    make_pair(np.s_[:20, :20], EMPTY),  # 0.5%
    make_pair(EMPTY, EMPTY),
]


def test_pixel_scores_match_analytic_values(detector):
    scores = photo.evaluate(OIL_PAIRS + OIL_FREE_PAIRS, model=detector).scores
    assert scores["precision"] == pytest.approx(20_000 / 22_400, abs=0.01)
    assert scores["recall"] == pytest.approx(20_000 / 33_600, abs=0.01)
    assert scores["iou"] == pytest.approx(20_000 / 36_000, abs=0.01)
    assert (scores["false_alarms"], scores["clean_frames"]) == (1, 3)


def test_average_precision_matches_analytic_values(detector):
    scores = photo.evaluate(OIL_PAIRS, model=detector).scores
    assert scores["map50"] == pytest.approx(2 / 3, abs=0.01)
    assert 0.4 < scores["map50_95"] < 0.51


def test_evaluate_rejects_cutouts(detector):
    with pytest.raises(InputError, match="cutout"):
        photo.evaluate(make_cutout(), model=detector)


@pytest.mark.parametrize("other_splits", [["train", "val"], ["val"]])
def test_evaluate_defaults_to_test_split(tmp_path, detector, spills, other_splits):
    write_dataset(tmp_path, spills[:1], "test")
    for split in other_splits:
        write_dataset(tmp_path, spills[1:3], split)
    with pytest.warns(UserWarning, match="only the test split"):
        assert photo.evaluate(tmp_path, model=detector).scores["frames"] == 1
