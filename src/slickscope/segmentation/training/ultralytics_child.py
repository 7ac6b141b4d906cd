"""The only module that imports Ultralytics. It runs as a child process in a dataset directory.

Importing Ultralytics changes thread counts and patches Pillow, which must not affect the caller.
The command-line arguments are a `YoloJob` as JSON and the deadline as a `time.monotonic()` value.
"""

import json
import os
import sys
from pathlib import Path
from typing import override

import torch
from torch import Tensor, nn
from ultralytics.models.yolo.segment import SegmentationTrainer
from ultralytics.nn.tasks import SegmentationModel

from slickscope.segmentation.networks.onnx_export import export_onnx
from slickscope.segmentation.networks.torch_adapter import autocast_bfloat16, select_torch_device
from slickscope.segmentation.training.optimization import MuonAdamW
from slickscope.segmentation.training.schedule import TrainingSchedule, compute_learning_rate_factor
from slickscope.segmentation.training.yolo_job import (
    BATCH_SIZE,
    DATASET_FILE,
    GRAPH_FILE,
    LOSSES_FILE,
    PROGRESS_FILE,
    YoloJob,
)

# Empirical peak learning rates.
LEARNING_RATE = 3e-3
FINE_TUNING_LEARNING_RATE = 5e-4

BASE_OVERRIDES = {
    "data": DATASET_FILE,
    "batch": BATCH_SIZE,
    "nbs": BATCH_SIZE,  # the nominal batch size; equal to "batch", so no gradients accumulate
    "epochs": 10**6,  # never reached: `TrainingSchedule` ends the run and sets the learning rate
    "warmup_epochs": 0,
    "close_mosaic": 0,
    "amp": False,
    "plots": False,
    "save": False,
    "val": False,
}
# For crops that already have the augmentations of their sensor.
NO_AUGMENTATION_OVERRIDES = dict.fromkeys(
    ("mosaic", "hsv_h", "hsv_s", "hsv_v", "fliplr", "translate", "scale"), 0
)


class ScheduledTrainer(SegmentationTrainer):  # type: ignore[misc]
    """Trains for `job.step_count` steps or until `deadline`. The parent process validates."""

    def __init__(self, job: YoloJob, deadline: float) -> None:
        super().__init__(overrides=_build_overrides(job))
        torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
        self.schedule = TrainingSchedule(job.step_count, deadline)
        self.peak_learning_rate = FINE_TUNING_LEARNING_RATE if job.weights else LEARNING_RATE
        self.learning_rate = 0.0
        self.losses: list[float] = []
        self.add_callback("on_train_start", lambda _: _enable_mixed_precision(self.model))
        self.add_callback("on_train_batch_end", lambda _: self.advance_schedule())

    def advance_schedule(self) -> None:
        """Record the completed step, and set the next learning rate or end the run."""
        self.losses.append(self.loss.item() / BATCH_SIZE)
        completed_fraction = self.schedule.compute_progress(len(self.losses))
        learning_rate_factor = compute_learning_rate_factor(completed_fraction)
        self.learning_rate = self.peak_learning_rate * learning_rate_factor
        self.stop = completed_fraction >= 1
        with Path(PROGRESS_FILE).open("a") as progress_file:
            progress_file.write(f"{completed_fraction}\n")

    @override
    def optimizer_step(self) -> None:
        self.optimizer.param_groups[0]["lr"] = self.learning_rate
        super().optimizer_step()

    @override
    def build_optimizer(self, model: SegmentationModel, *_: object, **__: object) -> MuonAdamW:
        return MuonAdamW(model.to(memory_format=torch.channels_last).parameters(), LEARNING_RATE)

    @override
    def validate(self) -> tuple[dict[str, float], None]:
        return {}, None

    @override
    def final_eval(self) -> None:
        """Skip the evaluation of the best checkpoint, since none is saved."""


class ExportWrapper(nn.Module):
    """The exported network, which takes pixel values in [0, 255] like the U-Net."""

    def __init__(self, model: SegmentationModel) -> None:
        super().__init__()
        self.model = model.fuse(verbose=False)
        head = self.model.model[-1]
        head.export = True
        head.dynamic = True
        head.format = "onnx"

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        outputs: tuple[Tensor, Tensor] = self.model(images / 255)
        return outputs


def _build_overrides(job: YoloJob) -> dict[str, object]:
    return {
        **BASE_OVERRIDES,
        **({} if job.augment else NO_AUGMENTATION_OVERRIDES),
        "imgsz": job.side_px,
        "seed": job.seed,
        "project": str(Path.cwd()),
        "device": str(select_torch_device(job.device)),
        "model": f"{job.network}.yaml",
        "pretrained": job.weights or False,
    }


def _enable_mixed_precision(model: SegmentationModel) -> None:
    """Run the forward pass in bfloat16. Ultralytics offers mixed precision only on a GPU."""
    predict = model.predict

    def predict_with_autocast(*args: object, **kwargs: object) -> object:
        with autocast_bfloat16(next(model.parameters()).device):
            outputs = predict(*args, **kwargs)
        return torch.utils._pytree.tree_map_only(Tensor, Tensor.float, outputs)

    model.predict = predict_with_autocast


def run_job(job: YoloJob, deadline: float) -> None:
    """Train, and write `GRAPH_FILE` and `LOSSES_FILE` to the working directory."""
    trainer = ScheduledTrainer(job, deadline)
    trainer.train()
    network = ExportWrapper(trainer.ema.ema.to(memory_format=torch.contiguous_format))
    graph = export_onnx(network, trainer.data["channels"], ["candidates", "prototypes"])
    Path(GRAPH_FILE).write_bytes(graph)
    Path(LOSSES_FILE).write_text(json.dumps(trainer.losses))


if __name__ == "__main__":
    run_job(YoloJob.from_json(sys.argv[1]), float(sys.argv[2]))
