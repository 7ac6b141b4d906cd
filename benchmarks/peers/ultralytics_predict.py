"""Print the median duration of Ultralytics' default `predict` on the images in the arguments.

The weights are random, so there are no masks to decode. This favors Ultralytics.
"""

import statistics
import sys
import time

import cv2
from ultralytics import YOLO


def measure_median_duration_s(image_paths: list[str]) -> float:
    model = YOLO("yolo11n-seg.yaml")
    durations_s = []
    for path in image_paths:
        image = cv2.imread(path)
        start_s = time.perf_counter()
        model.predict(image, device="cpu", verbose=False)
        durations_s.append(time.perf_counter() - start_s)
    return statistics.median(durations_s)


if __name__ == "__main__":
    print(measure_median_duration_s(sys.argv[1:]))
