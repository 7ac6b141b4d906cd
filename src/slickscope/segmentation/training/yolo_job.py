"""The interface between a YOLO training run and its child process: parameters and file names."""

import json
from dataclasses import asdict, dataclass

BATCH_SIZE = 16
CROP_PX = 256

# Files in the working directory of the child process.
DATASET_FILE = "data.yaml"
PROGRESS_FILE = "progress.txt"  # one line per step, with the completed fraction of the run
GRAPH_FILE = "network.onnx"
LOSSES_FILE = "losses.json"


@dataclass(frozen=True, kw_only=True)
class YoloJob:
    """The parameters of one training run."""

    network: str = "yolo11n-seg"
    weights: str | None = None  # a file, or the name of Ultralytics weights to download
    class_count: int = 1
    side_px: int = CROP_PX  # of the network's input
    augment: bool = False  # apply Ultralytics' augmentations, which are designed for photos
    step_count: int | None = None  # None trains until the deadline
    device: str = "auto"
    seed: int

    @classmethod
    def from_json(cls, text: str) -> YoloJob:
        return cls(**json.loads(text))

    def to_json(self) -> str:
        return json.dumps(asdict(self))
