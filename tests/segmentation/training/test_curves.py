import numpy as np
import pytest

from slickscope.segmentation.training.curves import PrecisionRecallCurves


@pytest.fixture
def curves():
    confidences = np.array([0.7, 0.9, 0.8])
    is_true_positive = np.array([True, True, False])
    return PrecisionRecallCurves.from_detections(confidences, is_true_positive, slick_count=4)


def test_from_detections_sorts_by_descending_confidence(curves):
    assert curves.precision == pytest.approx([1, 1 / 2, 2 / 3])
    assert curves.recall == pytest.approx([1 / 4, 1 / 4, 2 / 4])


def test_average_precision_integrates_envelope(curves):
    assert curves.average_precision == pytest.approx(1 / 4 + 1 / 4 * 2 / 3)


def test_get_best_f1_scores_returns_point_of_maximum_f1(curves):
    assert curves.get_best_f1_scores() == {"precision": 0.6667, "recall": 0.5, "f1": 0.5714}
