"""Runs sslearn's co-training of 3-NN, and prints [accuracy, seconds] per split as JSON.

Usage: cotrain.py SPLITS.npz
"""

import json
import sys
import time

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sslearn.wrapper import CoTraining

NEIGHBOR_COUNT = 3


def main() -> None:
    data = np.load(sys.argv[1])
    features = data["features"]
    labels = data["labels"]
    view_boundary = int(data["view_boundary"])
    views = [list(range(view_boundary)), list(range(view_boundary, features.shape[1]))]
    splits = zip(data["row_orders"], data["train_labels"], strict=True)

    results = []
    for seed, (row_order, train_labels) in enumerate(splits):
        train_rows, test_rows = np.split(row_order, [len(train_labels)])
        start_time = time.perf_counter()
        classifier = CoTraining(KNeighborsClassifier(NEIGHBOR_COUNT), random_state=seed)
        classifier.fit(features[train_rows], train_labels, features=views)
        accuracy = (classifier.predict(features[test_rows]) == labels[test_rows]).mean()
        results.append([accuracy, time.perf_counter() - start_time])
    print(json.dumps(results))


if __name__ == "__main__":
    main()
