import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from slickscope.fluorescence import TwoDPCA


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_scikit_learn_estimator_checks():
    results = check_estimator(TwoDPCA(), on_fail=None)
    assert len(results) > 30
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_projects_onto_eigenvectors_of_image_covariance(rng):
    matrices = rng.normal(size=(30, 4, 12)) * np.linspace(5, 1, 12)
    centered = matrices - matrices.mean(axis=0)
    image_covariance = np.mean([matrix.T @ matrix for matrix in centered], axis=0)
    leading_axes = np.linalg.eigh(image_covariance).eigenvectors[:, ::-1][:, :3]

    features = TwoDPCA(3).fit_transform(matrices)

    assert np.abs(features) == pytest.approx(np.abs(centered @ leading_axes).reshape(30, -1))
    assert TwoDPCA(3, n_steps=4).fit_transform(matrices.reshape(30, -1)) == pytest.approx(features)
