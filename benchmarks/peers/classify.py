"""A scikit-learn baseline: PCA and LDA, tuned and calibrated by grouped cross-validation.

Usage: classify.py train|identify TABLE MODEL
"""

import sys

import joblib
import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline

METADATA_COLUMN_COUNT = 4  # measurement, sample, label and excitation
FOLD_COUNT = 5
COMPONENT_COUNTS = [10, 20, 40, 80]


def load_measurements(table_path: str) -> tuple[np.ndarray, pd.DataFrame]:
    """Return each measurement's concatenated spectra, and its first row."""
    rows = pd.read_csv(table_path).sort_values(["measurement", "excitation_nm"])
    first_rows = rows.drop_duplicates("measurement")
    features = rows.iloc[:, METADATA_COLUMN_COUNT:].to_numpy().reshape(len(first_rows), -1)
    return features, first_rows


def train_classifier(features: np.ndarray, metadata: pd.DataFrame) -> CalibratedClassifierCV:
    labels = metadata["label"]
    folds = list(StratifiedGroupKFold(FOLD_COUNT).split(features, labels, metadata["sample"]))
    pipeline = make_pipeline(PCA(), LinearDiscriminantAnalysis())
    search = GridSearchCV(pipeline, {"pca__n_components": COMPONENT_COUNTS}, cv=folds)
    best_pipeline = search.fit(features, labels).best_estimator_
    return CalibratedClassifierCV(best_pipeline, cv=folds, ensemble=False).fit(features, labels)


def main() -> None:
    command, table_path, model_path = sys.argv[1:]
    features, metadata = load_measurements(table_path)
    if command == "train":
        joblib.dump(train_classifier(features, metadata), model_path)
    else:
        pd.DataFrame(joblib.load(model_path).predict_proba(features)).to_csv(sys.stdout)


if __name__ == "__main__":
    main()
